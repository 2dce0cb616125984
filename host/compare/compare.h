/* Runs two graphs on the same inputs, and compares their outputs and the inner values that they share. */
#ifndef HOST_COMPARE_H
#define HOST_COMPARE_H

#include "request/request.h"

typedef enum { AGREE = PF_EXIT_DONE, DIFFER = PF_EXIT_FAILED, INCONCLUSIVE = PF_EXIT_INCONCLUSIVE } verdict;

/* All that it points at is scratch. */
typedef struct {
    verdict outcome;
    const char *reason;
    const char *inputs;       /* the sizes that were tried */
    const char *value;        /* the first that differs, or NULL */
    const pf_tensor *witness; /* the inputs on which the graphs differ, or NULL */
    size_t outputs, inner_values;
    double worst; /* the largest error, as a share of its bound */
} comparison;

typedef struct {
    pf_graph expected, actual;
    pf_run_options
        options; /* for `actual`; with `reference`, both graphs run on the reference kernels alone */
    /* Lets --input files override declared sizes, and `actual` take fewer: both are wrong for a pass's
     * result. */
    bool may_override;
    const pf_tensor *inputs; /* the only ones to try; NULL for those that the request asks for */
    bool optimised; /* `actual` goes through its device's passes, where otherwise it runs as stored */
} contest;

/* Leaves the current graph as it was. */
comparison compare_graphs(pf_ctx *cx, const request *asked, contest between);

/* report.c */
void print_comparison(const comparison *result);
json_t *json_of_comparison(const comparison *result);

#endif
