/* Runs two graphs on the same inputs, and compares their outputs and the inner values that they share. */
#ifndef HOST_COMPARE_H
#define HOST_COMPARE_H

#include "cli/cli.h"

typedef enum { AGREE = EXIT_DONE, DIFFER = EXIT_FAILED, INCONCLUSIVE = EXIT_INCONCLUSIVE } verdict;

typedef struct {
    verdict outcome;
    const char *reason; /* scratch */
    const char *inputs; /* the sizes that were tried; scratch */
    size_t outputs, inner_values;
    double worst; /* the largest error, as a share of its bound */
} comparison;

/* `expected` runs on the reference kernels, and `actual` as `options` say. `may_override` lets --input files
 * override declared sizes, which is wrong where a pass may have relied on them. */
comparison compare_graphs(pf_ctx *cx, const request *asked, pf_graph expected, pf_graph actual,
                          pf_run_options options, bool may_override);

/* verify.c */
void print_comparison(const comparison *result);
json_t *json_of_comparison(const comparison *result);

#endif
