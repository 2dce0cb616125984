/* Decomposes powers and ranks of matrices. */
#include "kit/base/types.h"
#include "kit/ops/layers.h"
#include "kit/ops/shapes.h"
#include "kit/passes/composite.h"
#include "linalg.h"

#include <float.h>

/* By repeated squaring. */
void decompose_matrix_power(pf_ctx *cx, pf_op op, pf_value *results)
{
    if (!require_rank(cx, op, 0, 2, PF_MAX_RANK))
        return;
    pf_value x = pf_operand(cx, op, 0), power = {0};
    pf_type type = pf_type_of(cx, x);
    int64_t n = attr_within(cx, op, "n", -INT32_MAX, INT32_MAX);
    same_size(cx, type.dims[type.rank - 2], type.dims[type.rank - 1], "the sides of its matrices");
    if (n == 0) {
        pf_value diagonal = build_binary(cx, "equal", build_positions_along(cx, x, type.rank - 2),
                                         build_positions_along(cx, x, type.rank - 1));
        power = build_cast(cx, build_expand_like(cx, build_cast(cx, diagonal, real_dtype(type.dtype)), x),
                           type.dtype);
    }
    x = n < 0 ? build_unary(cx, "inverse", x) : n == 1 ? build_unary(cx, "assign", x) : x;
    for (int64_t left = n < 0 ? -n : n; left; left >>= 1) {
        if (left & 1)
            power = power.id ? build_binary(cx, "matmul", power, x) : x;
        x = left > 1 ? build_binary(cx, "matmul", x, x) : x;
    }
    results[0] = power;
}

/* A tolerance for each matrix, shaped to broadcast against its singular values. */
static pf_value build_tolerance(pf_ctx *cx, pf_value given, pf_value values)
{
    return build_cast(cx, build_unsqueeze(cx, given, rank_of_value(cx, given)), dtype_of_value(cx, values));
}

/* The rank counts the singular values above both tolerances. The default relative one is a rounding error for
 * each row or column, and applies only where no absolute one is given. */
void decompose_matrix_rank(pf_ctx *cx, pf_op op, pf_value *results)
{
    if (!require_rank(cx, op, 0, 2, PF_MAX_RANK))
        return;
    pf_value x = pf_operand(cx, op, 0);
    int last = rank_of_value(cx, x) - 2;
    pf_value values = pf_attr_bool(cx, op, "hermitian") ? EXPRESSION(cx, "abs(eigvalsh(x))", x)
                                                        : build_unary(cx, "svdvals", x);
    pf_value longest = build_binary(cx, "maximum", build_size(cx, x, last), build_size(cx, x, last + 1));
    pf_value relative = build_scaled(cx, build_cast(cx, longest, dtype_of_value(cx, values)),
                                     dtype_of_value(cx, values) == PF_F64 ? DBL_EPSILON : FLT_EPSILON);
    pf_value absolute = build_scalar_like(cx, values, 0);
    if (!pf_attr_of(cx, op, "use_default_tol").integer)
        absolute = pf_operand_count(cx, op) > 1 ? build_tolerance(cx, pf_operand(cx, op, 1), values)
                                                : build_scalar_like(cx, values, pf_attr_float(cx, op, "tol"));
    if (pf_operand_count(cx, op) == 3 && pf_operand(cx, op, 2).id)
        relative = build_tolerance(cx, pf_operand(cx, op, 2), values);
    else if (!pf_attr_of(cx, op, "use_default_tol").integer)
        relative = EXPRESSION(cx,
                              pf_operand_count(cx, op) == 3 ? "multiply(relative, cast(equal(absolute, 0)))"
                                                            : "multiply(relative, 0)",
                              relative, absolute);
    pf_value above = EXPRESSION(cx, "greater_than(values, maximum(absolute, multiply(relative, largest)))",
                                values, absolute, relative, build_reduction(cx, "max", values, last, true));
    results[0] =
        build_reduction(cx, "sum", build_cast(cx, above, PF_I64), rank_of_value(cx, above) - 1, false);
    if (pf_attr_of(cx, op, "dtype").kind)
        results[0] = build_cast(cx, results[0], pf_attr_dtype(cx, op, "dtype"));
}
