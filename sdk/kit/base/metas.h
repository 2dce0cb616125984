/* A meta is GraphNet's metadata for a tensor: its statistics, original name and example. It is stored on the
 * value, with pf_set_note.
 *
 * A reader whose format has metas sets them on inputs and weights. Before saving a part, `decompose` keeps
 * those, and sets them on every other input and weight. A writer whose format has metas reads them. */
#ifndef PF_KIT_METAS_H
#define PF_KIT_METAS_H

#include <pf.h>

/* The most elements that a meta lists by default, as GraphNet has it. */
enum { MOST_LISTED_ELEMENTS = 64 };

typedef struct {
    double min, max, mean, std; /* NAN where one is not known */
} statistics;

typedef struct {
    const char *original_name; /* in the model that it first came from, or NULL */
    statistics stats;
    bool listed; /* the elements themselves are to be written out, and not drawn from the statistics */
    /* An input's exact sizes, or no dtype. With elements, it is what commands feed an input that is not
     * given: a drawn or a captured tensor. Unused for a weight, which has its own. */
    pf_tensor example;
} tensor_meta;

pf_status set_meta(pf_ctx *cx, pf_value value, const tensor_meta *meta);
/* False if none was set; `meta` then says that nothing is known. What it points at lives as long as the
 * graph. */
bool get_meta(pf_ctx *cx, pf_value value, tensor_meta *meta);

/* Of the finite elements of an integer or float tensor. */
statistics statistics_of(pf_ctx *cx, const pf_tensor *tensor);

/* For readers: the position of this op in its file, as --split-positions counts them. That is from 0,
 * with constants, combines and splits, and without inputs, outputs and weights. An op that is given none,
 * such as a constant made of an attribute, goes with the next that has one. */
pf_status set_position(pf_ctx *cx, pf_op op, size_t position);
/* PF_UNKNOWN if it was given none. */
int64_t position_of(pf_ctx *cx, pf_op op);

#endif
