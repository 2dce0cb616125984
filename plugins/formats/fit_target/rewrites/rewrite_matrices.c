/* Rewrites of linear algebra, and of the sum of overlapping frames. */
#include "rewrites.h"

/* Gauss-Jordan elimination of [x | 1], one column at a time. Rows stay in place: each column's pivot is the
 * largest in the rows that have had none, and the rows are put in order at the end. */
static bool invert_by_elimination(pf_ctx *cx, pf_op op, pf_value *results)
{
    enum { LARGEST_ORDER = 32 };
    pf_value x = pf_operand(cx, op, 0), pivots[LARGEST_ORDER];
    pf_type type = pf_type_of(cx, x);
    int down = type.rank - 2, across = type.rank - 1;
    int64_t order = type.rank < 2 ? 0 : type.dims[across];
    if (order < 1 || order > LARGEST_ORDER || (type.dtype != PF_F32 && type.dtype != PF_F64))
        return false;
    pf_value rows = build_positions_along(cx, x, down);
    pf_value identity =
        build_cast(cx, build_binary(cx, "equal", rows, build_positions_along(cx, x, across)), type.dtype);
    pf_value both = build_concat(cx, (pf_value[]){x, build_expand_like(cx, identity, x)}, 2, across);
    pf_value unused = build_scalar_like(cx, x, 1);
    pf_attr keepdims = pf_bool_attr("keepdims", true);
    for (int64_t i = 0; i < order; i++) {
        pf_value column = build_slice(cx, both, across, i, i + 1);
        pf_value sizes = EXPRESSION(cx, "multiply(abs(column), unused)", column, unused);
        pf_value chosen =
            pf_build(cx, "argmax", (pf_value[]){sizes, build_number(cx, down)}, 2, &keepdims, 1);
        pivots[i] = build_cast(cx, build_binary(cx, "equal", rows, chosen), type.dtype);
        pf_value row = build_reduction(cx, "sum", build_binary(cx, "multiply", both, pivots[i]), down, true);
        row = build_binary(cx, "divide", row, build_slice(cx, row, across, i, i + 1));
        both = EXPRESSION(
            cx,
            "add(multiply(subtract(both, multiply(column, row)), subtract(1, pivot)), multiply(pivot, row))",
            both, column, row, pivots[i]);
        unused = build_binary(cx, "subtract", unused, pivots[i]);
    }
    pf_value order_of_rows =
        build_move_axis(cx, build_concat(cx, pivots, (size_t)order, across), across, down);
    results[0] = build_binary(cx, "matmul", order_of_rows, build_slice(cx, both, across, order, 2 * order));
    return true;
}

static pf_value build_triangle(pf_ctx *cx, pf_op op, pf_value a)
{
    int rank = rank_of_value(cx, a);
    a = build_unary(cx, pf_attr_bool(cx, op, "upper") ? "triu" : "tril", a);
    if (!pf_attr_of(cx, op, "unitriangular").integer)
        return a;
    pf_value elsewhere = build_binary(cx, "not_equal", build_positions_along(cx, a, rank - 2),
                                      build_positions_along(cx, a, rank - 1));
    return build_select(cx, elsewhere, a, build_scalar_like(cx, a, 1));
}

static pf_value build_product(pf_ctx *cx, pf_value a, bool transposed, pf_value b)
{
    return BUILD_WITH(cx, "matmul", ATTRS(pf_bool_attr("transpose_x", transposed)), a, b);
}

static bool solve_by_inverse(pf_ctx *cx, pf_op op, pf_value *results)
{
    bool is_factor = pf_op_is(cx, op, "cholesky_solve"), is_general = pf_op_is(cx, op, "solve");
    pf_value a = pf_operand(cx, op, is_factor), b = pf_operand(cx, op, !is_factor);
    int rank = result_type(cx, op).rank;
    bool vectors = rank < rank_of_value(cx, a);
    if (rank == PF_UNKNOWN || !on_floats(cx, op))
        return false;
    pf_value inverse = build_unary(cx, "inverse", is_general ? a : build_triangle(cx, op, a));
    bool transposed = pf_attr_of(cx, op, is_factor ? "upper" : "transpose").integer;
    b = build_product(cx, inverse, transposed, vectors ? build_unsqueeze(cx, b, rank_of_value(cx, b)) : b);
    results[0] = is_factor ? build_product(cx, inverse, !transposed, b)
                 : vectors ? build_squeeze(cx, b, rank)
                           : b;
    return true;
}

static bool take_singular_values(pf_ctx *cx, pf_op op, pf_value *results)
{
    results[0] = pf_result(cx, build_like(cx, op, "svd", (pf_value[]){pf_operand(cx, op, 0)}, 1, "", 3), 1);
    return true;
}

static bool compute_unused_q(pf_ctx *cx, pf_op op, pf_value *results)
{
    return pf_attr_is(cx, op, "mode", "r") &&
           give_results(cx, op,
                        build_changed(cx, op, operands_of(cx, op), ATTRS(pf_string_attr("mode", "reduced"))),
                        results);
}

static bool reshape_info(pf_ctx *cx, pf_op op, pf_value *results)
{
    bool is_vector = pf_attr_bool(cx, op, "vector_info");
    give_results(cx, op,
                 build_changed(cx, op, operands_of(cx, op), ATTRS(pf_bool_attr("vector_info", !is_vector))),
                 results);
    if (pf_operand_type(cx, op, 0).rank == 2)
        results[2] = is_vector ? build_unsqueeze(cx, results[2], 0) : build_squeeze(cx, results[2], 0);
    return true;
}

static bool unstack_slogdet(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value both = build_unary(cx, "slogdet", pf_operand(cx, op, 0));
    for (int i = 0; i < 2; i++)
        results[i] = build_squeeze(cx, build_slice(cx, both, 0, i, i + 1), 0);
    return true;
}

/* Adds each element of each frame to its place in a signal of zeros. */
static bool add_frames_in_place(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0), hop = build_number(cx, pf_attr_int(cx, op, "hop_length")),
             sizes[PF_MAX_RANK];
    bool first = pf_attr_int(cx, op, "axis") == 0;
    int rank = rank_of_value(cx, x), axis = first ? 0 : rank - 2;
    pf_value frames = build_size(cx, x, axis + !first), length = build_size(cx, x, axis + first);
    pf_value frame = build_along(cx, build_positions(cx, frames), !first, 2);
    pf_value within = build_along(cx, build_positions(cx, length), first, 2);
    pf_value places = build_flat(cx, EXPRESSION(cx, "add(multiply(frame, hop), within)", frame, hop, within));
    x = build_merge_axes(cx, x, axis, axis + 2);
    for (int i = 0; i < rank - 1; i++)
        sizes[i] =
            i == axis ? EXPRESSION(cx, "add(multiply(subtract(frames, 1), hop), length)", frames, hop, length)
                      : build_size(cx, x, i);
    pf_value zeros = build_expand(cx, build_scalar_like(cx, x, 0), sizes, rank - 1);
    pf_attr along = pf_int_attr("axis", axis);
    results[0] = pf_build(cx, "index_add", (pf_value[]){zeros, places, x}, 3, &along, 1);
    return true;
}

const rewrite MATRIX_REWRITES[] = {
    {"inverse", .build = invert_by_elimination},
    {"solve triangular_solve cholesky_solve", .build = solve_by_inverse, .applies = has_ranked_operands},
    {"lu", .build = reshape_info, .applies = has_ranked_operands},
    {"qr", .build = compute_unused_q},
    {"svdvals", .build = take_singular_values},
    {"slogdet_v2", .build = unstack_slogdet, .applies = has_ranked_operands},
    {"overlap_add", .build = add_frames_in_place, .applies = has_an_axis},
    {0},
};
