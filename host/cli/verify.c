/* `passforge verify`. */
#include "cli/compare.h"
#include "cli/inputs.h"

#include <math.h>

static const char *verdict_name(verdict outcome)
{
    return outcome == AGREE ? "agree" : outcome == DIFFER ? "differ" : "inconclusive";
}

void print_comparison(const comparison *result)
{
    if (result->outcome == AGREE)
        pf_say(
            stderr,
            "verify: agree on %s\n        %zu output%s and %zu inner value%s; the worst error is %.2g%% of "
            "its bound",
            result->inputs, result->outputs, result->outputs == 1 ? "" : "s", result->inner_values,
            result->inner_values == 1 ? "" : "s", 100 * result->worst);
    else
        pf_say(stderr, "verify: %s on %s\n        %s", verdict_name(result->outcome), result->inputs,
               result->reason);
}

json_t *json_of_comparison(const comparison *result)
{
    return json_pack("{s:s, s:o, s:o*, s:o, s:i, s:i, s:o}", "verdict", verdict_name(result->outcome),
                     "reason", pf_json_text(result->reason), "value",
                     result->value ? pf_json_text(result->value) : NULL, "inputs",
                     pf_json_text(result->inputs), "outputs", (int)result->outputs, "inner_values",
                     (int)result->inner_values, "worst_share_of_bound",
                     isfinite(result->worst) ? json_real(result->worst) : json_null());
}

static int verify(pf_ctx *cx, const request *asked)
{
    request second = *asked;
    second.params = NULL;
    pf_graph expected = load_model(cx, asked, asked->models[0]),
             actual = load_model(cx, &second, asked->models[1]);
    if (pf_check(cx))
        return PF_EXIT_FAILED;
    pf_run_options options = run_options_of(asked);
    options.reference |= !asked->device && !asked->pipeline;
    comparison result = compare_graphs(cx, asked, (contest){expected, actual, options, true, NULL});
    if (pf_check(cx))
        return PF_EXIT_FAILED;
    print_comparison(&result);
    if (asked->json)
        pf_print_json(cx, json_of_comparison(&result));
    return (int)result.outcome;
}

const command VERIFY_COMMAND = {
    "verify",
    VERIFY,
    2,
    "A B",
    "Check that two models compute the same",
    "Compares the outputs, and the inner values that share a name. Both run as stored, on the plain "
    "kernels;\n"
    "with --device or --pipeline, B runs as `run` would run it. --params is for A.\n"
    "Exit status: 0 agree, 1 differ, 3 inconclusive (the comparison could not have failed).\n\n"
    "  passforge verify det out/det.pdmodel --input x=page.npy",
    verify};
