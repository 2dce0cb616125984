/* Builds ordinary ops at the insertion point, for passes that decompose one op into others. A "number" is an
 * int64 value of shape [1]. Arithmetic on numbers that are known gives a constant, so one piece of code
 * serves static and dynamic dimensions alike. */
#ifndef PF_KIT_BUILD_H
#define PF_KIT_BUILD_H

#include <pf.h>

/* As pf_build, but a small result of constant operands is folded at once. */
pf_value build_folded(pf_ctx *cx, const char *name, const pf_value *operands, size_t count,
                      const pf_attr *attrs, size_t attr_count);

pf_value build_number(pf_ctx *cx, int64_t number);
bool is_known_number(pf_ctx *cx, pf_value value, int64_t *number);
/* Item `i` of a list of integers, as a number. */
pf_value build_item(pf_ctx *cx, pf_value list, size_t i);
pf_value build_item_as(pf_ctx *cx, pf_value list, size_t i, pf_dtype dtype);
pf_value build_size(pf_ctx *cx, pf_value x, int axis);
/* A shape or list of bounds, from numbers. */
pf_value build_list(pf_ctx *cx, const pf_value *numbers, size_t count);
pf_value build_range(pf_ctx *cx, pf_value start, pf_value end, pf_value step);

pf_value build_unary(pf_ctx *cx, const char *name, pf_value x);
pf_value build_binary(pf_ctx *cx, const char *name, pf_value x, pf_value y);
/* All three have the same shape. */
pf_value build_where(pf_ctx *cx, pf_value condition, pf_value x, pf_value y);

pf_value build_full_like(pf_ctx *cx, pf_value x, pf_dtype dtype, double number);
pf_value build_gather(pf_ctx *cx, pf_value x, pf_value indices, int axis);
pf_value build_transpose(pf_ctx *cx, pf_value x, const int64_t *perm, int rank);

/* What a variable holds before any op has written it. */
pf_value build_unset(pf_ctx *cx, pf_type type);

static inline bool is_unset(pf_ctx *cx, pf_value value)
{
    return pf_op_is(cx, pf_producer(cx, value), "undefined");
}

/* These give `x` itself where they would change nothing. */
pf_value build_cast(pf_ctx *cx, pf_value x, pf_dtype dtype);
pf_value build_reshape(pf_ctx *cx, pf_value x, const pf_value *sizes, int rank);
pf_value build_expand(pf_ctx *cx, pf_value x, const pf_value *sizes, int rank);
pf_value build_slice(pf_ctx *cx, pf_value x, int axis, int64_t start, int64_t end);
pf_value build_concat(pf_ctx *cx, const pf_value *parts, size_t count, int axis);

/* Erases the unused ops from `last` back to `mark`, which is the op that preceded the insertion point before
 * they were built. */
void erase_unused_since(pf_ctx *cx, pf_op mark, pf_op last);
/* As pf_replace, followed by erase_unused_since. */
pf_status replace_with_built(pf_ctx *cx, pf_op op, pf_op mark, const pf_value *results);

#endif
