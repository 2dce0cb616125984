/* Looks for inputs that lead a graph into a given block. */
#ifndef COMPARE_SEARCH_H
#define COMPARE_SEARCH_H

#include "conditions.h"
#include "lockstep.h"
#include "variation.h"

typedef struct {
    input_set start;
    double budget; /* the work that is left, counted as by work_of */
    bool
        depends_on_elements; /* set by a search: a condition was seen to depend on the elements of an input */
} input_search;

/* Inputs that narrowly meet more of the conditions than the start does, or NULL. Scratch. */
const pf_tensor *search_inputs(pf_ctx *cx, input_search *search, const runner *run,
                               const condition_list *conditions);

#endif
