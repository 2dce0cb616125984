/* `passforge verify`. */
#include "cli/cli.h"
#include "compare/compare.h"
#include "request/input_shapes.h"

static int verify(pf_ctx *cx, const request *asked)
{
    request second = *asked;
    second.params = NULL;
    pf_graph expected = load_model(cx, asked, asked->models[0]),
             actual = load_model(cx, &second, asked->models[1]);
    if (pf_check(cx))
        return PF_EXIT_FAILED;
    contest between = {expected, actual, run_options_of(asked), .may_override = true,
                       .optimised = (asked->device || asked->pipeline) && !asked->reference};
    comparison result = compare_graphs(cx, asked, between);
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
    "Compares the outputs, and the inner values that share a name. Both run as stored, with no pass,\n"
    "and the plain kernels settle any disagreement. With --device or --pipeline, B runs as `run` would\n"
    "run it, and A on the plain kernels. --params is for A.\n"
    "Exit status: 0 agree, 1 differ, 3 inconclusive (the comparison could not have failed).\n\n"
    "  passforge verify det out/det.pdmodel --input x=page.npy",
    verify};
