/* Decomposes products of matrices, and norms. */
#include "decompose.h"
#include "kit/ops/layers.h"

void decompose_baddbmm(pf_ctx *cx, pf_op op, pf_value *results)
{
    if (!require_rank(cx, op, 1, 3, 3) || !require_rank(cx, op, 2, 3, 3))
        return;
    pf_value product = build_binary(cx, "matmul", pf_operand(cx, op, 1), pf_operand(cx, op, 2));
    product = build_scaled(cx, product, pf_attr_float(cx, op, "alpha"));
    results[0] = build_binary(cx, "add", product,
                              build_scaled(cx, pf_operand(cx, op, 0), pf_attr_float(cx, op, "beta")));
}

/* Along each axis, x's elements are repeated and y is tiled. */
void decompose_kron(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0), y = pf_operand(cx, op, 1);
    x = build_with_rank(cx, x, rank_of_value(cx, y));
    y = build_with_rank(cx, y, rank_of_value(cx, x));
    for (int axis = 0; axis < rank_of_value(cx, x); axis++) {
        pf_value period = build_size(cx, y, axis);
        pf_value positions =
            build_positions(cx, build_binary(cx, "multiply", build_size(cx, x, axis), period));
        x = build_take(cx, x, build_binary(cx, "floor_divide", positions, period), axis);
        y = build_take(cx, y, build_binary(cx, "remainder", positions, period), axis);
    }
    results[0] = build_binary(cx, "multiply", x, y);
}

/* A chain that ends in a vector is multiplied from the right, so that every product is a vector. */
void decompose_multi_dot(pf_ctx *cx, pf_op op, pf_value *results)
{
    size_t count = pf_operand_count(cx, op);
    if (count < 2)
        pf_fail(cx, "it needs two or more factors");
    for (size_t i = 0; i < count; i++)
        require_rank(cx, op, i, i && i + 1 < count ? 2 : 1, 2);
    bool from_right = !pf_check(cx) && pf_operand_type(cx, op, count - 1).rank == 1;
    results[0] = pf_operand(cx, op, from_right ? count - 1 : 0);
    for (size_t i = 1; i < count; i++)
        results[0] = from_right ? build_binary(cx, "matmul", pf_operand(cx, op, count - 1 - i), results[0])
                                : build_binary(cx, "matmul", results[0], pf_operand(cx, op, i));
}

void decompose_scaled_matmul(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_op product =
        build_sibling(cx, op, "matmul", (pf_value[]){pf_operand(cx, op, 0), pf_operand(cx, op, 1)}, 2, 1);
    results[0] = build_scaled(cx, pf_result(cx, product, 0), pf_attr_float(cx, op, "alpha"));
}

void decompose_flattening_matmul(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0), y = pf_operand(cx, op, 1), sizes[2 * PF_MAX_RANK];
    int x_rank = rank_of_value(cx, x), y_rank = rank_of_value(cx, y), rank = 0;
    int rows = (int)attr_within(cx, op, "x_num_col_dims", 1, x_rank - 1),
        depth = (int)attr_within(cx, op, "y_num_col_dims", 1, y_rank - 1);
    if (pf_check(cx))
        return;
    pf_value matrix = build_merge_axes(cx, build_merge_axes(cx, y, depth, y_rank), 0, depth);
    results[0] = build_binary(cx, "matmul", build_merge_axes(cx, x, rows, x_rank), matrix);
    if (depth + 1 == y_rank)
        return;
    for (int axis = 0; axis < rows; axis++)
        sizes[rank++] = build_size(cx, x, axis);
    for (int axis = depth; axis < y_rank; axis++)
        sizes[rank++] = build_size(cx, y, axis);
    results[0] = build_reshape(cx, results[0], sizes, rank);
}

void decompose_l1_norm(pf_ctx *cx, pf_op op, pf_value *results)
{
    results[0] = build_sum(cx, build_unary(cx, "abs", pf_operand(cx, op, 0)), (pf_ints){0}, false);
}

void decompose_squared_l2_norm(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0);
    results[0] = build_flat(cx, build_sum(cx, build_binary(cx, "multiply", x, x), (pf_ints){0}, false));
}

void decompose_renorm(pf_ctx *cx, pf_op op, pf_value *results)
{
    if (!require_rank(cx, op, 0, 1, PF_MAX_RANK))
        return;
    pf_value x = pf_operand(cx, op, 0), order = build_scalar_like(cx, x, pf_attr_float(cx, op, "p"));
    pf_value powers = EXPRESSION(cx, "elementwise_pow(abs(x), order)", x, order);
    for (int axis = 0, kept = axis_attr(cx, op); axis < rank_of_value(cx, x); axis++)
        powers = axis == kept ? powers : build_reduction(cx, "sum", powers, axis, true);
    pf_value norms = EXPRESSION(cx, "elementwise_pow(powers, divide(1, order))", powers, order);
    pf_value most = build_scalar_like(cx, x, pf_attr_float(cx, op, "max_norm"));
    results[0] = EXPRESSION(cx, "multiply(where(greater_than(norms, most), divide(most, norms), 1), x)",
                            norms, most, x);
}
