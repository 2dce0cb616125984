/* Rewrites the ops and forms that only Paddle 1 and 2 have into current ones. */
#include "kit/ops/shapes.h"
#include "rewrites.h"

#include <stdlib.h>

/* The ids of the old ops end in an axis of size 1. */
static pf_value without_last_axis(pf_ctx *cx, pf_value ids)
{
    return build_binary(cx, "squeeze", ids, build_number(cx, -1));
}

static bool decompose_lookup_table(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value operands[] = {without_last_axis(cx, pf_operand(cx, op, 1)), pf_operand(cx, op, 0)};
    return give_results(cx, op, build_like(cx, op, "embedding", operands, 2, "is_sparse", 1), results);
}

static bool decompose_one_hot(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value operands[] = {pf_operand(cx, op, 0), pf_operand(cx, op, 1)};
    bool old = pf_op_is(cx, op, "one_hot_v1");
    if (pf_attr_bool(cx, op, "allow_out_of_range") || (!old && pf_attr_dtype(cx, op, "dtype") == PF_F32))
        return false;
    operands[0] = old ? without_last_axis(cx, operands[0]) : operands[0];
    results[0] =
        build_cast(cx, pf_build(cx, "one_hot", operands, 2, NULL, 0), pf_attr_dtype(cx, op, "dtype"));
    return true;
}

static bool decompose_pad2d(pf_ctx *cx, pf_op op, pf_value *results)
{
    bool last = has_channels_last(cx, op);
    pf_value given = pf_operand(cx, op, 1), depth = build_number(cx, last ? 1 : 2),
             zero = build_number(cx, 0);
    pf_value pads[] = {build_item(cx, given, 2),
                       build_item(cx, given, 3),
                       build_item(cx, given, 0),
                       build_item(cx, given, 1),
                       zero,
                       zero};
    pf_value operands[] = {build_binary(cx, "unsqueeze", pf_operand(cx, op, 0), depth),
                           build_list(cx, pads, 6)};
    pf_attr attrs[] = {
        pf_string_attr("mode",
                       pf_attr_is(cx, op, "mode", "edge") ? "replicate" : pf_attr_string(cx, op, "mode")),
        pf_attr_of(cx, op, "pad_value"), pf_string_attr("data_format", last ? "NDHWC" : "NCDHW")};
    pf_value volume = pf_build(cx, "pad3d", operands, 2, attrs, 3);
    results[0] = build_binary(cx, "squeeze", volume, depth);
    if (rank_of_value(cx, results[0]) == PF_UNKNOWN) /* computed paddings hide that the depth is 1 */
        results[0] = build_merge_axes(cx, volume, last ? 1 : 2, last ? 3 : 4);
    return true;
}

static pf_value scaled_sizes(pf_ctx *cx, pf_op op, pf_value factor)
{
    pf_value x = pf_operand(cx, op, 0), sizes[PF_MAX_RANK];
    int count = pf_type_of(cx, x).rank - 2;
    for (int i = 0; i < count; i++)
        sizes[i] = build_size(cx, x, i + (has_channels_last(cx, op) ? 1 : 2));
    pf_value scaled =
        build_binary(cx, "multiply", build_cast(cx, build_list(cx, sizes, (size_t)count), PF_F32), factor);
    return build_cast(cx, scaled, PF_I32);
}

/* The newer resize also samples by the ratio of the sizes, if it has no factor or an integer one. */
static bool decompose_resize(pf_ctx *cx, pf_op op, pf_value *results)
{
    value_list operands = operands_of(cx, op);
    pf_floats scale = pf_attr_floats(cx, op, "scale");
    int count = pf_operand_type(cx, op, 0).rank - 2;
    if (!pf_attr_bool(cx, op, "step_from_sizes") || count < 1 || count > 3 || operands.len != 4)
        return false;
    double factor = scale.len ? scale.at[0] : 0, factors[] = {factor, factor, factor};
    bool sized = operands.at[1].id || operands.at[2].id;
    bool integral =
        !sized && !operands.at[3].id && factor >= 1 && factor < INT32_MAX && factor == (int32_t)factor;
    if (!sized && !integral && (operands.at[3].id || factor > 0))
        operands.at[1] =
            scaled_sizes(cx, op, operands.at[3].id ? operands.at[3] : pf_constant_number(cx, PF_F32, factor));
    operands.at[3] = (pf_value){0};
    pf_op made = build_like(cx, op, pf_op_name(cx, op), operands.at, 4,
                            integral ? "step_from_sizes" : "step_from_sizes scale", 1);
    if (integral)
        pf_set_attr(cx, made, pf_floats_attr("scale", factors, (size_t)count));
    return give_results(cx, op, made, results);
}

/* multiclass_nms gives [[-1]] if it finds nothing. */
static pf_value never_empty(pf_ctx *cx, pf_value rows)
{
    pf_value one = build_number(cx, 1), any = build_number(cx, -1), count = build_size(cx, rows, 0);
    pf_value spare = build_binary(cx, "subtract", one, build_binary(cx, "minimum", count, one));
    pf_value width = build_where(cx, build_binary(cx, "equal", spare, one), one, build_size(cx, rows, 1));
    pf_attr every_axis[] = {pf_int_attr("start_axis", 0), pf_int_attr("stop_axis", 1)};
    pf_value parts[] = {pf_build(cx, "flatten", &rows, 1, every_axis, 2),
                        pf_constant_number(cx, pf_type_of(cx, rows).dtype, -1)};
    pf_value end = build_binary(cx, "add", build_binary(cx, "multiply", count, width), spare);
    pf_attr axes[] = {pf_ints_attr("axes", &(int64_t){0}, 1), pf_ints_attr("infer_flags", &(int64_t){-1}, 1)};
    pf_value kept = pf_build(
        cx, "slice", (pf_value[]){build_concat(cx, parts, 2, 0), build_number(cx, 0), end}, 3, axes, 2);
    return build_reshape(cx, kept, (pf_value[]){any, width}, 2);
}

static bool precedes_sequence_op(pf_ctx *cx, pf_op op)
{
    for (; op.id; op = pf_next_op_within(cx, op, pf_root(cx)))
        if (strncmp(pf_op_name(cx, op), "sequence_", strlen("sequence_")) == 0 ||
            pf_op_is(cx, op, "lod_reset"))
            return true;
    return false;
}

/* Builds the sequence offsets [0, counts[0], counts[0] + counts[1], ...]. multiclass_nms gives [0, 1] if it
 * finds nothing. */
static pf_value offsets_of_counts(pf_ctx *cx, pf_op op, pf_op newest)
{
    pf_value counts = pf_result(cx, newest, 2), zero = build_number(cx, 0);
    pf_value ends = build_binary(cx, "cumsum", counts, zero);
    if (pf_op_is(cx, op, "multiclass_nms")) {
        pf_value spare =
            EXPRESSION(cx, "subtract(1, minimum(rows, 1))", build_size(cx, pf_result(cx, newest, 0), 0));
        pf_value kept = EXPRESSION(cx, "subtract(images, multiply(spare, subtract(images, 1)))",
                                   build_size(cx, counts, 0), spare);
        ends = build_binary(cx, "add",
                            build_gather(cx, ends, build_range(cx, zero, kept, build_number(cx, 1)), 0),
                            build_cast(cx, spare, PF_I32));
    }
    return build_concat(cx, (pf_value[]){build_cast(cx, zero, PF_I32), ends}, 2, 0);
}

/* multiclass_nms3 gives each image's number of rows as a result, where the older ops give sequence offsets.
 */
bool build_newest_nms(pf_ctx *cx, pf_op op, pf_value counts, bool with_offsets, pf_value *results)
{
    pf_value operands[] = {pf_operand(cx, op, 0), pf_operand(cx, op, 1), counts};
    if (precedes_sequence_op(cx, op))
        return false;
    pf_op newest = build_like(cx, op, "multiclass_nms3", operands, 3, "", 3);
    give_results(cx, op, newest, results);
    if (pf_op_is(cx, op, "multiclass_nms"))
        results[0] = never_empty(cx, results[0]);
    pf_attr overridden =
        pf_ints_attr("target_lod", &(int64_t){0}, 1); /* Paddle 3 requires it, though unused */
    pf_value offsets = with_offsets ? offsets_of_counts(cx, op, newest) : pf_no_value();
    for (size_t i = 0; with_offsets && i < pf_result_count(cx, op); i++)
        results[i] = pf_build(cx, "lod_reset", (pf_value[]){results[i], offsets}, 2, &overridden, 1);
    return true;
}

static bool decompose_nms(pf_ctx *cx, pf_op op, pf_value *results)
{
    return build_newest_nms(cx, op, (pf_value){0}, true, results);
}

/* Omits the sequence offsets, for a reader whose tensors have none. */
static bool decompose_bare_nms(pf_ctx *cx, pf_op op, pf_value *results)
{
    return build_newest_nms(cx, op, (pf_value){0}, false, results);
}

/* The old and new ops scale min_size differently. They agree if it is at most 1, since both raise it to one
 * pixel. */
static bool decompose_proposals(pf_ctx *cx, pf_op op, pf_value *results)
{
    value_list operands = operands_of(cx, op);
    if (pf_attr_float(cx, op, "min_size") > 1 || operands.len != 5)
        return false;
    operands.at[2] = build_slice(cx, operands.at[2], 1, 0, 2);
    return give_results(cx, op, build_like(cx, op, "generate_proposals", operands.at, 5, "", 3), results);
}

static bool decompose_closeness(pf_ctx *cx, pf_op op, pf_value *results)
{
    value_list operands = operands_of(cx, op);
    if (operands.len != 4 || (operands.at[2].id && operands.at[3].id))
        return false;
    for (size_t i = 2; i < 4; i++)
        if (!operands.at[i].id)
            operands.at[i] = pf_constant_number(
                cx, PF_F64, strtod(pf_attr_string(cx, op, i == 2 ? "rtol_text" : "atol_text"), NULL));
    return give_results(
        cx, op, build_like(cx, op, pf_op_name(cx, op), operands.at, 4, "rtol_text atol_text", 1), results);
}

static bool decompose_cross_entropy(pf_ctx *cx, pf_op op, pf_value *results)
{
    if (pf_operand_type(cx, op, 0).rank != pf_operand_type(cx, op, 1).rank)
        return false;
    pf_op made = build_like(cx, op, "cross_entropy_with_softmax", operands_of(cx, op).at, 2, "", 2);
    pf_set_attr(cx, made, pf_bool_attr("use_softmax", false));
    results[0] = pf_result(cx, made, 1);
    return true;
}

/* Legacy exporters fill a variable that one branch leaves unset with a placeholder of any dtype. */
static bool cast_placeholders(pf_ctx *cx, pf_op op, pf_value *results)
{
    value_list operands = operands_of(cx, op);
    pf_type made = pf_type_of(cx, pf_result(cx, op, 0));
    bool changed = false;
    for (size_t i = 1; made.kind == PF_TENSOR && made.dtype && i < operands.len; i++) {
        operands.at[i] = build_cast(cx, operands.at[i], made.dtype);
        changed |= operands.at[i].id != pf_operand(cx, op, i).id;
    }
    return changed && give_results(cx, op, build_changed(cx, op, operands, NULL, 0), results);
}

bool joins_unequal_elements(pf_ctx *cx, pf_op op)
{
    pf_type element = pf_operand_type(cx, op, 0);
    return !pf_attr_bool(cx, op, "use_stack") && element.rank > 0 &&
           element.dims[checked_axis(cx, pf_attr_int(cx, op, "axis"), element.rank)] == PF_UNKNOWN;
}

static bool join_in_a_loop(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value array = pf_operand(cx, op, 0), one = build_number(cx, 1);
    pf_value length = build_reshape(cx, build_unary(cx, "array_length", array), &one, 1);
    pf_value start[] = {build_binary(cx, "less_than", one, length), one,
                        build_binary(cx, "array_read", array, build_number(cx, 0))};
    pf_op loop = pf_create(cx, "while", start, PF_COUNT(start), NULL, 0, 2);
    pf_block body = pf_add_block(cx, loop, 2);
    for (size_t i = 0; i < 2; i++)
        pf_set_type(cx, pf_argument(cx, body, i), pf_type_of(cx, start[1 + i]));
    pf_insert_at_end(cx, body);
    pf_value index = pf_argument(cx, body, 0), next = build_binary(cx, "add", index, one);
    pf_value parts[] = {pf_argument(cx, body, 1), build_binary(cx, "array_read", array, index)};
    pf_value yielded[] = {build_binary(cx, "less_than", next, length), next,
                          build_concat(cx, parts, 2, (int)pf_attr_int(cx, op, "axis"))};
    pf_create(cx, "yield", yielded, PF_COUNT(yielded), NULL, 0, 0);
    pf_infer(cx, loop);
    pf_insert_before(cx, op);
    results[0] = pf_result(cx, loop, 1);
    return true;
}

const rewrite OLD_FORM_REWRITES[] = {
    {"select_input", .build = cast_placeholders},
    {"lookup_table", .build = decompose_lookup_table},
    {"one_hot_v1", .build = decompose_one_hot},
    {"one_hot", .build = decompose_one_hot},
    {"pad2d", .build = decompose_pad2d},
    {"nearest_interp", .build = decompose_resize},
    {"linear_interp", .build = decompose_resize},
    {"bilinear_interp", .build = decompose_resize},
    {"trilinear_interp", .build = decompose_resize},
    {"bicubic_interp", .build = decompose_resize},
    {"multiclass_nms multiclass_nms2", .build = decompose_nms},
    {"multiclass_nms multiclass_nms2", .build = decompose_bare_nms},
    {"array_to_tensor", .build = join_in_a_loop, .applies = joins_unequal_elements},
    {"legacy_generate_proposals", .build = decompose_proposals},
    {"isclose", .build = decompose_closeness},
    {"allclose", .build = decompose_closeness},
    {"cross_entropy", .build = decompose_cross_entropy},
    {0},
};
