/* `passforge verify`. */
#include "cli/cli.h"
#include "request/ports.h"

#include <math.h>
#include <pf_compare.h>

static int verify(pf_ctx *cx, const request *asked)
{
    request second = *asked;
    second.params = NULL;
    pf_graph expected = load_model(cx, asked, asked->models[0]),
             actual = load_model(cx, &second, asked->models[1]);
    if (pf_check(cx))
        return PF_EXIT_FAILED;
    pf_compare_options options = {asked->inputs, asked->lods, asked->seed,
                                  isnan(asked->tolerance) ? NULL : &asked->tolerance, true};
    pf_run_options run = run_options_of(asked);
    const pf_comparison *result = pf_compare_graphs(cx, expected, actual, &options, &run);
    if (!result)
        return PF_EXIT_FAILED;
    pf_print_comparison(cx, result);
    if (asked->json)
        pf_print_json(cx, json_loads(pf_comparison_json(cx, result), 0, NULL));
    return (int)result->verdict;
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
