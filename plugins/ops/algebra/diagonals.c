/* Decomposes the ops that sum, fill or list a diagonal or a triangle, and those that fill a whole tensor. */
#include "decompose.h"
#include "kit/ops/layers.h"
#include "kit/ops/shapes.h"

/* Paddle 2 counts the offset along the later of the two axes, whichever is named first. */
void decompose_trace(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0);
    int down = checked_axis(cx, pf_attr_int(cx, op, "axis1"), rank_of_value(cx, x)),
        across = checked_axis(cx, pf_attr_int(cx, op, "axis2"), rank_of_value(cx, x));
    bool swaps = pf_attr_bool(cx, op, "sorts_axes") && down > across;
    pf_value diagonal =
        BUILD_WITH(cx, "diagonal",
                   ATTRS(pf_attr_of(cx, op, "offset"), pf_int_attr("axis1", swaps ? across : down),
                         pf_int_attr("axis2", swaps ? down : across)),
                   x);
    results[0] = build_sum(cx, diagonal, (pf_ints){&(int64_t){-1}, 1}, false);
}

void decompose_triangle_indices(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value rows = build_positions(cx, build_number(cx, attr_within(cx, op, "rows", 0, INT32_MAX)));
    pf_value columns = build_positions(cx, build_number(cx, attr_within(cx, op, "cols", 0, INT32_MAX)));
    pf_value diagonal = build_binary(cx, "add", build_unsqueeze(cx, rows, 1),
                                     build_number(cx, pf_attr_int(cx, op, "offset")));
    pf_value inside = build_binary(cx, pf_op_is(cx, op, "tril_indices") ? "less_equal" : "greater_equal",
                                   columns, diagonal);
    results[0] = build_cast(cx, build_move_axis(cx, build_unary(cx, "nonzero", inside), 0, 1),
                            pf_attr_dtype(cx, op, "dtype"));
}

void decompose_fill(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0);
    results[0] = BUILD_WITH(cx, "full_like", ATTRS(pf_dtype_attr("dtype", dtype_of_value(cx, x))), x,
                            pf_operand(cx, op, 1));
}

/* Paddle steps through the flat tensor, and with `wrap` goes on below the first square. */
void decompose_fill_diagonal(pf_ctx *cx, pf_op op, pf_value *results)
{
    if (!require_rank(cx, op, 0, 2, PF_MAX_RANK))
        return;
    pf_value x = pf_operand(cx, op, 0), columns = build_size(cx, x, 1), step = build_number(cx, 0),
             place = step;
    pf_value offset = build_number(cx, pf_attr_int(cx, op, "offset"));
    for (int axis = 0; axis < rank_of_value(cx, x); axis++) {
        pf_value size = build_size(cx, x, axis);
        step = EXPRESSION(cx, "add(multiply(step, size), 1)", step, size);
        place = EXPRESSION(cx, "add(multiply(place, size), position)", place, size,
                           build_positions_along(cx, x, axis));
    }
    place = build_binary(cx, "subtract", place, offset);
    pf_value column = EXPRESSION(cx, "add(remainder(place, columns), offset)", place, columns, offset);
    pf_value kept =
        EXPRESSION(cx,
                   "logical_or(logical_or(less_than(place, 0), not_equal(remainder(place, step), 0)), "
                   "logical_or(less_than(column, 0), greater_equal(column, columns)))",
                   place, step, column, columns);
    if (!pf_attr_bool(cx, op, "wrap"))
        kept = EXPRESSION(cx, "logical_or(kept, greater_equal(place, multiply(columns, columns)))", kept,
                          place, columns);
    results[0] = build_select(cx, kept, x, build_scalar_like(cx, x, pf_attr_float(cx, op, "value")));
}

void decompose_fill_diagonal_tensor(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0), y = pf_operand(cx, op, 1);
    int rank = rank_of_value(cx, x), down = checked_axis(cx, pf_attr_int(cx, op, "dim1"), rank),
        across = checked_axis(cx, pf_attr_int(cx, op, "dim2"), rank);
    if (down == across)
        pf_fail(cx, "dim1 and dim2 are the same axis");
    if (!require_rank(cx, op, 1, rank - 1, rank - 1))
        return;
    pf_type diagonal =
        pf_type_of(cx, BUILD_WITH(cx, "diagonal",
                                  ATTRS(pf_attr_of(cx, op, "offset"), pf_int_attr("axis1", down),
                                        pf_int_attr("axis2", across)),
                                  x));
    same_shape(cx, diagonal, pf_type_of(cx, y), "its diagonal and its values");
    int first = down < across ? down : across, second = down + across - first;
    pf_value outer = build_unsqueeze(cx, build_positions(cx, build_size(cx, x, first)), 1);
    pf_value along = build_binary(cx, "minimum", outer, build_positions(cx, build_size(cx, x, second)));
    pf_value values = build_take_or_fill(cx, y, along, rank - 2, 0);
    values = build_move_axis(cx, build_move_axis(cx, values, rank - 2, first), rank - 1, second);
    pf_value elsewhere =
        EXPRESSION(cx, "not_equal(subtract(column, row), offset)", build_positions_along(cx, x, across),
                   build_positions_along(cx, x, down), build_number(cx, pf_attr_int(cx, op, "offset")));
    results[0] = build_select(cx, elsewhere, x, values);
}

/* As in Paddle, the bounds and the base are cast to the result's dtype first. */
void decompose_logspace(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_dtype dtype = pf_attr_dtype(cx, op, "dtype");
    pf_value wide[4];
    for (size_t i = 0; i < PF_COUNT(wide); i++)
        wide[i] = i == 2 ? pf_operand(cx, op, i)
                         : build_cast(cx, build_cast(cx, pf_operand(cx, op, i), dtype), PF_F64);
    pf_value exponents =
        BUILD_WITH(cx, "linspace", ATTRS(pf_dtype_attr("dtype", PF_F64)), wide[0], wide[1], wide[2]);
    results[0] =
        build_cast(cx, build_binary(cx, "elementwise_pow", build_flat(cx, wide[3]), exponents), dtype);
}
