/* Traces the elements of a shape tensor through the ops that slice, concatenate, cast and compute it. */
#ifndef PF_KIT_ITEMS_H
#define PF_KIT_ITEMS_H

#include <pf.h>

/* What is known of one element: that it is an integer, that it is a dynamic dimension of some value, or
 * nothing. A zeroed struct means nothing is known.
 */
typedef struct {
    bool is_number;
    int64_t number;
    pf_value source; /* if set, the element is this value's size along `axis` */
    int axis;
} list_item;

/* Element `i`, in row-major order. The search gives up after a fixed number of ops. */
list_item item_of(pf_ctx *cx, pf_value value, int64_t i);
/* The item as a dimension of a type: a number from 0 up, a symbol, or PF_UNKNOWN. */
int64_t size_of_item(pf_ctx *cx, list_item known);
/* Whether the item is known to equal the size of that axis of x. */
bool is_size_of(pf_ctx *cx, list_item known, pf_value x, int axis);
/* Reads every element of a value, if each is a number. Returns how many, or PF_UNKNOWN if one is not known or
 * they exceed the capacity. */
int numbers_of(pf_ctx *cx, pf_value value, int64_t *numbers, int capacity);

#endif
