/* `passforge verify`. */
#include "cli/cli.h"
#include "compare/compare.h"
#include "request/inputs.h"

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
