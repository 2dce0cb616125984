/* Gives a reshape whose zeros Paddle 2 and 3 may read differently a form on which they agree. */
#include "kit/ops/releases.h"
#include "kit/ops/shapes.h"
#include "rewrites.h"

static pf_value build_agreed_reshape(pf_ctx *cx, pf_value x, pf_value shape)
{
    pf_attr release = pf_int_attr(RELEASE_ATTR, ANY_RELEASE);
    return pf_build(cx, "reshape", (pf_value[]){x, shape}, 2, &release, 1);
}

/* Paddle 2's meaning: the shape lists each size that a 0 would copy. */
static bool list_copied_sizes(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0), shape = pf_operand(cx, op, 1), sizes[PF_MAX_RANK];
    unsigned disputed = disputed_zeros(cx, op);
    if (!disputed || release_of(cx, op) != PADDLE_2)
        return false;
    int rank = list_length(cx, shape);
    for (int axis = 0; axis < rank; axis++) {
        sizes[axis] = build_item(cx, shape, (size_t)axis);
        if (disputed >> axis & 1)
            sizes[axis] = EXPRESSION(cx, "add(multiply(own, cast(equal(given, 0))), given)",
                                     build_size(cx, x, axis), sizes[axis]);
    }
    results[0] = build_agreed_reshape(cx, x, build_list(cx, sizes, (size_t)rank));
    return true;
}

/* Paddle 3's meaning: an empty operand is cropped to size 0 along the disputed axes, so that each copy is 0.
 */
static bool crop_empty_operand(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0);
    unsigned disputed = disputed_zeros(cx, op);
    if (!disputed || release_of(cx, op) != PADDLE_3)
        return false;
    pf_value end = EXPRESSION(cx, "multiply(minimum(count, 1), 2147483647)",
                              build_size_product(cx, x, 0, rank_of_value(cx, x)));
    for (int axis = 0; disputed >> axis; axis++)
        x = disputed >> axis & 1 ? build_slice_between(cx, x, axis, build_number(cx, 0), end) : x;
    results[0] = build_agreed_reshape(cx, x, pf_operand(cx, op, 1));
    return true;
}

const rewrite EMPTY_RESHAPE_REWRITES[] = {
    {"reshape", .build = list_copied_sizes},
    {"reshape", .build = crop_empty_operand},
    {0},
};
