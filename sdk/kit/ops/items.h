/* Follows the elements of a shape through the ops that cut, join, convert and compute it. */
#ifndef PF_KIT_ITEMS_H
#define PF_KIT_ITEMS_H

#include <pf.h>

/* What is known of one element: a whole number, or the open size of an axis, or nothing. Zeroed is nothing.
 */
typedef struct {
    bool is_number;
    int64_t number;
    pf_value measured; /* none, unless it is the size of this value's `axis` */
    int axis;
} list_item;

/* Element `i`, in row-major order. The search gives up after a fixed number of ops. */
list_item item_of(pf_ctx *cx, pf_value value, int64_t i);
/* As a type would hold it: a number from 0 up, a symbol, or PF_UNKNOWN. */
int64_t size_of_item(pf_ctx *cx, list_item known);
/* Whether it is sure to equal the size of that axis of x. */
bool is_size_of(pf_ctx *cx, list_item known, pf_value x, int axis);
/* Reads every element of a value, if each is a number. Returns how many, or PF_UNKNOWN, also without room. */
int numbers_of(pf_ctx *cx, pf_value value, int64_t *numbers, int room);

#endif
