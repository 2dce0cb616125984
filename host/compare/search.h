/* Looks for inputs that lead a graph into a given block. */
#ifndef HOST_SEARCH_H
#define HOST_SEARCH_H

#include "compare/conditions.h"
#include "compare/lockstep.h"
#include "compare/variation.h"

typedef struct {
    input_set start;
    double budget;         /* the work that is left, counted as a lane's is */
    bool follows_elements; /* set by a search: a condition was seen to depend on the elements of an input */
} input_search;

/* Inputs that meet more of the conditions than the start does, if only just; or NULL. Scratch. */
const pf_tensor *search_inputs(pf_ctx *cx, input_search *search, const lane *in,
                               const condition_list *conditions);

#endif
