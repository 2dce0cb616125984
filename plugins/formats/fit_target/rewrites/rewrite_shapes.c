/* Decomposes the ops that create, measure or rearrange tensors into simpler ones. */
#include "kit/ops/shapes.h"
#include "rewrites.h"

#include <stdlib.h>

static bool has_rank(pf_ctx *cx, pf_op op)
{
    return pf_operand_type(cx, op, 0).rank != PF_UNKNOWN;
}

static bool pass_through(pf_ctx *cx, pf_op op, pf_value *results)
{
    results[0] = pf_operand(cx, op, 0);
    return true;
}

/* A reader without `assert` runs on where Paddle would stop. */
static bool drop(pf_ctx *cx, pf_op op, pf_value *results)
{
    (void)cx, (void)op, (void)results;
    return true;
}

static bool decompose_shape64(pf_ctx *cx, pf_op op, pf_value *results)
{
    results[0] = build_cast(cx, build_unary(cx, "shape", pf_operand(cx, op, 0)), PF_I64);
    return true;
}

pf_value build_size_product(pf_ctx *cx, pf_value x, int first, int end)
{
    pf_value product = build_number(cx, 1);
    for (int axis = first; axis < end; axis++)
        product = build_binary(cx, "multiply", build_size(cx, x, axis), product);
    return product;
}

static bool decompose_numel(pf_ctx *cx, pf_op op, pf_value *results)
{
    results[0] = build_reshape(
        cx, build_size_product(cx, pf_operand(cx, op, 0), 0, pf_operand_type(cx, op, 0).rank), NULL, 0);
    return true;
}

static bool decompose_flatten2(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0);
    int rank = pf_type_of(cx, x).rank, axis = checked_axis(cx, pf_attr_int(cx, op, "axis"), rank + 1);
    pf_value sizes[] = {build_size_product(cx, x, 0, axis), build_size_product(cx, x, axis, rank)};
    int64_t known;
    for (int i = 0; i < 2; i++)
        if (!is_known_number(cx, sizes[i], &known) && is_known_number(cx, sizes[!i], &known) && known > 0)
            sizes[i] = build_number(cx, -1);
    results[0] = build_reshape(cx, x, sizes, rank ? 2 : 1);
    return true;
}

static pf_value filled(pf_ctx *cx, pf_op op, pf_value value, pf_value shape)
{
    pf_attr dtype = pf_dtype_attr("dtype", result_dtype(cx, op));
    return pf_build(cx, "full", (pf_value[]){value, shape}, 2, &dtype, 1);
}

static bool decompose_full_like(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value value = pf_operand_count(cx, op) > 1 ? pf_operand(cx, op, 1) : pf_constant_number(cx, PF_F32, 0);
    results[0] = filled(cx, op, value, build_unary(cx, "shape", pf_operand(cx, op, 0)));
    return true;
}

static bool decompose_empty(pf_ctx *cx, pf_op op, pf_value *results)
{
    results[0] = filled(cx, op, pf_constant_number(cx, PF_F32, 0), pf_operand(cx, op, 0));
    return true;
}

/* With sequence offsets, full_batch_size_like counts sequences and not rows. */
static bool counts_rows(pf_ctx *cx, pf_op op)
{
    return !takes_sequences(cx) && has_rank(cx, op);
}

static bool decompose_batch_size_like(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_ints shape = pf_attr_ints(cx, op, "shape");
    pf_value sizes[PF_MAX_RANK];
    int from = checked_axis(cx, pf_attr_int(cx, op, "input_dim_idx"), pf_operand_type(cx, op, 0).rank);
    for (size_t i = 0; i < shape.len && i < PF_MAX_RANK; i++)
        sizes[i] = (int64_t)i == pf_attr_int(cx, op, "output_dim_idx")
                       ? build_size(cx, pf_operand(cx, op, 0), from)
                       : build_number(cx, shape.at[i]);
    const char *text = pf_attr_string(cx, op, "str_value");
    double value = *text ? strtod(text, NULL) : pf_attr_float(cx, op, "value");
    results[0] = filled(cx, op, pf_constant_number(cx, (float)value == value ? PF_F32 : PF_F64, value),
                        build_list(cx, sizes, shape.len));
    return true;
}

/* The legacy arange gives its operands' dtype, so they are cast first. A range of floats that gives integers
 * is counted in float64. */
static bool decompose_arange(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_dtype made = result_dtype(cx, op), counted = made;
    pf_value bounds[3];
    for (size_t i = 0; i < 3; i++)
        counted = pf_is_float(pf_operand_type(cx, op, i).dtype) && !pf_is_float(made) ? PF_F64 : counted;
    if (pf_operand_type(cx, op, 0).dtype == made)
        return false;
    for (size_t i = 0; i < 3; i++)
        bounds[i] = build_cast(cx, pf_operand(cx, op, i), counted);
    pf_attr dtype = pf_dtype_attr("dtype", counted);
    results[0] = build_cast(cx, pf_build(cx, "arange", bounds, 3, &dtype, 1), made);
    return true;
}

static bool decompose_expand_as(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_ints sizes = pf_attr_ints(cx, op, "target_shape");
    pf_value like = pf_operand(cx, op, 1);
    results[0] =
        build_binary(cx, "expand", pf_operand(cx, op, 0),
                     like.id ? build_unary(cx, "shape", like) : pf_constant_ints(cx, sizes.at, sizes.len));
    return true;
}

static bool decompose_unbind(pf_ctx *cx, pf_op op, pf_value *results)
{
    int axis = checked_axis(cx, pf_attr_int(cx, op, "axis"), pf_operand_type(cx, op, 0).rank);
    for (size_t i = 0; i < pf_result_count(cx, op); i++)
        results[i] = build_binary(cx, "squeeze",
                                  build_slice(cx, pf_operand(cx, op, 0), axis, (int64_t)i, (int64_t)i + 1),
                                  build_number(cx, axis));
    return true;
}

static bool decompose_index_select(pf_ctx *cx, pf_op op, pf_value *results)
{
    int axis = checked_axis(cx, pf_attr_int(cx, op, "axis"), pf_operand_type(cx, op, 0).rank);
    results[0] = build_gather(cx, pf_operand(cx, op, 0), pf_operand(cx, op, 1), axis);
    return true;
}

static bool decompose_tile_as(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0), repeats[PF_MAX_RANK];
    int rank = pf_type_of(cx, x).rank;
    if (rank == PF_UNKNOWN)
        return false;
    for (int axis = 0; axis < rank; axis++)
        repeats[axis] =
            build_binary(cx, "divide", build_size(cx, pf_operand(cx, op, 1), axis), build_size(cx, x, axis));
    results[0] = build_binary(cx, "tile", x, build_list(cx, repeats, (size_t)rank));
    return true;
}

static bool decompose_index_sample(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_attr axis = pf_int_attr("axis", 1);
    results[0] = pf_build(cx, "take_along_axis", (pf_value[]){pf_operand(cx, op, 0), pf_operand(cx, op, 1)},
                          2, &axis, 1);
    return true;
}

static void add_branch_that_yields(pf_ctx *cx, pf_op branch, const char *name, value_list operands,
                                   const pf_attr *attr)
{
    pf_insert_at_end(cx, pf_add_block(cx, branch, 0));
    pf_value array = pf_build(cx, name, operands.at, operands.len, attr, attr != NULL);
    pf_create(cx, "yield", &array, 1, NULL, 0, 0);
}

/* Paddle 2 cannot slice nothing out of an array. */
static bool decompose_pop(pf_ctx *cx, pf_op op, pf_value *results)
{
    int64_t index = pf_attr_int(cx, op, "index");
    pf_value array = pf_operand(cx, op, 0), one = build_number(cx, 1);
    if (index != 0 && index != -1)
        return false;
    results[1] = pf_build(cx, "slice_array_dense", (pf_value[]){array, build_number(cx, index)}, 2, NULL, 0);
    if (!pf_use_count(cx, pf_result(cx, op, 0)))
        return true;
    pf_value rest[] = {array, build_number(cx, index + 1), build_number(cx, index ? -1 : INT32_MAX)};
    pf_value length = build_reshape(cx, build_unary(cx, "array_length", array), &one, 1);
    pf_value several = build_binary(cx, "greater_than", length, one);
    pf_op branch = pf_create(cx, "if", &several, 1, NULL, 0, 1);
    pf_attr dtype = pf_dtype_attr("dtype", pf_type_of(cx, array).dtype);
    add_branch_that_yields(cx, branch, "slice_array", (value_list){rest, PF_COUNT(rest)}, NULL);
    add_branch_that_yields(cx, branch, "create_array", (value_list){0}, &dtype);
    pf_infer(cx, branch);
    pf_insert_before(cx, op);
    results[0] = pf_result(cx, branch, 0);
    return true;
}

const rewrite SHAPE_REWRITES[] = {
    {"c_identity share_data memcpy memcpy_d2h memcpy_h2d print", .build = pass_through},
    {"assert", .build = drop},
    {"shape64", .build = decompose_shape64},
    {"numel", .build = decompose_numel, .applies = has_rank},
    {"flatten2", .build = decompose_flatten2, .applies = has_rank},
    {"full_like", .build = decompose_full_like},
    {"empty_like", .build = decompose_full_like},
    {"empty", .build = decompose_empty},
    {"full_batch_size_like", .build = decompose_batch_size_like, .applies = counts_rows},
    {"arange", .build = decompose_arange},
    {"expand_as", .build = decompose_expand_as},
    {"tile_as", .build = decompose_tile_as},
    {"unbind", .build = decompose_unbind, .applies = has_rank},
    {"unstack", .build = decompose_unbind, .applies = has_rank},
    {"index_select", .build = decompose_index_select, .applies = has_rank},
    {"index_sample", .build = decompose_index_sample},
    {"array_pop", .build = decompose_pop},
    {0},
};
