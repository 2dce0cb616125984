/* The traits that only some ops have. Each was added because a reader's behaviour depends on it. */
#include "kit/ops/shapes.h"
#include "kit/ops/strided.h"
#include "kit/paddle/literals.h"
#include "traits.h"

#include <float.h>
#include <math.h>

static const char *index_sign(pf_ctx *cx, pf_op op)
{
    pf_range indices = pf_operands_at(cx, op, 1);
    for (size_t i = 0; i < indices.count; i++)
        if (!is_nonnegative(cx, pf_operand(cx, op, indices.first + i)))
            return "any";
    return "nonnegative";
}

static bool is_broadcast(pf_ctx *cx, pf_value operand, pf_value result)
{
    pf_type own = pf_type_of(cx, operand), whole = pf_type_of(cx, result);
    bool broadcast = own.rank != whole.rank;
    for (int axis = 0; !broadcast && axis < own.rank; axis++)
        broadcast = own.dims[axis] == 1 && whole.dims[axis] != 1;
    return broadcast;
}

/* Which operands are known to be broadcast. */
static const char *broadcast_operands(pf_ctx *cx, pf_op op)
{
    static const char *const WHICH[] = {"none", "first", "later", "both"};
    unsigned which = 0;
    for (size_t i = 0; i < pf_operand_count(cx, op); i++)
        which |= is_broadcast(cx, pf_operand(cx, op, i), pf_result(cx, op, 0)) ? (i ? 2U : 1U) : 0;
    return WHICH[which];
}

/* Files hold a constant in the weight file, in an op that fills a tensor, or in one that lists its elements.
 */
static const char *constant_storage(pf_ctx *cx, pf_op op)
{
    pf_tensor tensor;
    pf_value value = pf_result(cx, op, 0);
    if (is_stored_as_weight(cx, value) || !pf_known(cx, value, &tensor))
        return "weight";
    return is_uniform(&tensor) ? "filled" : "listed";
}

/* The PIR writer keeps an exponent as a double only where a float64 power needs it. */
static const char *has_float_exponent(pf_ctx *cx, pf_op op)
{
    double exponent = pf_attr_float(cx, op, "y");
    return pf_operand_type(cx, op, 0).dtype != PF_F64 ? NULL : (float)exponent == exponent ? "true" : "false";
}

/* Paddle refuses an epsilon above 0.001. */
static const char *epsilon_size(pf_ctx *cx, pf_op op)
{
    return (float)pf_attr_float(cx, op, "epsilon") <= 1e-3F ? "small" : "large";
}

/* Whether the image that an op makes is known to be one pixel high or wide. */
static const char *has_unit_side(pf_ctx *cx, pf_op op)
{
    pf_type made = pf_type_of(cx, pf_result(cx, op, 0));
    bool last = pf_op_is(cx, op, "affine_grid"), unit = false;
    for (int axis = 2 - last; axis < made.rank - last; axis++)
        unit |= made.dims[axis] == 1;
    return unit ? "true" : "false";
}

/* What Paddle 2 exports where a function returns None. */
#define NO_RETURN_VALUE 1.77113e+279

/* Whether a constant fits in 32 bits, in which some readers hold 64-bit numbers. The extremes of the 64-bit
 * range mean "unbounded", and still do after they saturate. */
static const char *constant_range(pf_ctx *cx, pf_op op)
{
    pf_tensor tensor;
    pf_dtype dtype = pf_type_of(cx, pf_result(cx, op, 0)).dtype;
    if (dtype == PF_F16 && !is_stored_as_weight(cx, pf_result(cx, op, 0)) &&
        pf_known(cx, pf_result(cx, op, 0), &tensor) && pf_element_count(&tensor.type) > 0)
        return isinf(pf_get_float(cx, &tensor, 0)) ? "wide" : NULL; /* a literal fills it with one number */
    if ((dtype != PF_I64 && dtype != PF_F64) || is_only_a_parameter(cx, op) ||
        !pf_known(cx, pf_result(cx, op, 0), &tensor))
        return NULL;
    double narrow = dtype == PF_I64 ? 0x1p31 : FLT_MAX, endless = dtype == PF_I64 ? 0x1p63 : DBL_MAX;
    for (size_t i = 0; i < (size_t)pf_element_count(&tensor.type); i++) {
        double size = fabs(pf_get_float(cx, &tensor, i));
        if (size > narrow && size < endless && size != NO_RETURN_VALUE)
            return "wide";
    }
    return "narrow";
}

/* Whether a cast is one of a pair to 16 bits and back. A reader's optimiser may remove the pair, and with it
 * the rounding. */
static const char *is_in_round_trip(pf_ctx *cx, pf_op op)
{
    bool paired = must_round_to_16_bits(cx, pf_producer(cx, pf_operand(cx, op, 0)));
    for (pf_use use = pf_first_use(cx, pf_result(cx, op, 0)); use.id; use = pf_next_use(cx, use))
        paired |= must_round_to_16_bits(cx, op) && pf_op_is(cx, pf_user(cx, use, &(size_t){0}), "cast");
    return paired ? "true" : "false";
}

/* Whether both operands of atan2 may be 0. */
static const char *may_be_at_origin(pf_ctx *cx, pf_op op)
{
    pf_tensor second;
    pf_value value = pf_operand(cx, op, 1);
    while (has_word("expand reshape unsqueeze", pf_op_name(cx, pf_producer(cx, value))))
        value = pf_operand(cx, pf_producer(cx, value), 0);
    bool possible = !pf_known(cx, value, &second);
    for (size_t i = 0; !possible && i < (size_t)pf_element_count(&second.type); i++)
        possible = pf_get_float(cx, &second, i) == 0;
    return possible ? "true" : "false";
}

static const char *has_one_class(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    return x.rank > 0 && x.dims[checked_axis(cx, pf_attr_int(cx, op, "axis"), x.rank)] == 1 ? "true"
                                                                                            : "false";
}

static const char *feature_size(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    return x.rank == 3 && x.dims[2] >= 0 ? "static" : "dynamic";
}

/* Whether an operand is known to have the index's sizes, along every axis but `spared`. */
static const char *matches_index(pf_ctx *cx, pf_op op, size_t operand, int spared)
{
    pf_type index = pf_operand_type(cx, op, 1), other = pf_operand_type(cx, op, operand);
    bool same = index.rank > 0 && index.rank == other.rank;
    for (int axis = 0; same && axis < index.rank; axis++)
        same = axis == spared || (index.dims[axis] == other.dims[axis] && index.dims[axis] != PF_UNKNOWN);
    return same ? "true" : "false";
}

static const char *values_match_index(pf_ctx *cx, pf_op op)
{
    return matches_index(cx, op, 2, PF_UNKNOWN);
}

static const char *index_spans_x(pf_ctx *cx, pf_op op)
{
    int rank = pf_operand_type(cx, op, 0).rank;
    return rank > 0 ? matches_index(cx, op, 0, checked_axis(cx, pf_attr_int(cx, op, "axis"), rank)) : "false";
}

static const char *have_one_rank(pf_ctx *cx, pf_op op)
{
    return pf_operand_type(cx, op, 0).rank == pf_operand_type(cx, op, 1).rank ? "true" : "false";
}

static const char *may_have_one_element(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    for (int axis = 0; axis < x.rank; axis++)
        if (x.dims[axis] > 1)
            return "false";
    return "true";
}

static const char *has_one_channel(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    return (x.rank == 4 || x.rank == 5) && x.dims[1] == 1 ? "true" : "false";
}

static const char *has_one_column(pf_ctx *cx, pf_op op)
{
    pf_type product = pf_type_of(cx, pf_result(cx, op, 0));
    return product.rank > 2 && product.dims[product.rank - 1] == 1 ? "true" : NULL;
}

static const char *box_width(pf_ctx *cx, pf_op op)
{
    pf_type boxes = pf_operand_type(cx, op, 1);
    return boxes.rank == 2 && boxes.dims[1] >= 0 ? "static" : "dynamic";
}

static const char *has_two_choices(pf_ctx *cx, pf_op op)
{
    return pf_operand_count(cx, op) == 3 ? "true" : "false";
}

static const char *normalising_statistics(pf_ctx *cx, pf_op op)
{
    bool testing = pf_attr_bool(cx, op, "is_test") && !pf_attr_bool(cx, op, "trainable_statistics");
    return testing || pf_attr_bool(cx, op, "use_global_stats") ? "given" : "batch";
}

static const char *grid_outline(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    if (x.rank != 4 || x.dims[2] < 0 || x.dims[3] < 0)
        return "unknown";
    return x.dims[2] == x.dims[3] ? "square" : "oblong";
}

/* Whether set_value's value has more axes than the window that it fills. */
static const char *outranks_window(pf_ctx *cx, pf_op op)
{
    int window = pf_operand_type(cx, op, 0).rank + (int)pf_attr_ints(cx, op, "none_axes").len -
                 (int)pf_attr_ints(cx, op, "decrease_axes").len;
    return pf_operand_type(cx, op, 1).rank > (window > 1 ? window : 1) ? "true" : "false";
}

/* Whether a slice is known to end before it starts, once its bounds count from the start. An empty one
 * with run-time bounds may. */
static const char *has_crossed_bounds(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0), result = pf_type_of(cx, pf_result(cx, op, 0));
    pf_ints axes = pf_attr_ints(cx, op, "axes");
    int64_t starts[PF_MAX_RANK] = {0}, ends[PF_MAX_RANK] = {0};
    bool empty = false;
    for (int axis = 0; axis < result.rank; axis++)
        empty |= result.dims[axis] == 0;
    if (x.rank < 1 || pf_known_ints(cx, pf_operand(cx, op, 1), starts, PF_MAX_RANK) != (int)axes.len ||
        pf_known_ints(cx, pf_operand(cx, op, 2), ends, PF_MAX_RANK) != (int)axes.len)
        return empty ? "maybe" : "false";
    for (size_t i = 0; i < axes.len; i++) {
        int64_t size = x.dims[checked_axis(cx, axes.at[i], x.rank)], start = starts[i], end = ends[i];
        if (size >= 0) {
            start += start < 0 ? size : 0;
            end = end < 0 ? end + size : end < size ? end : size;
        }
        if (end < start && (size >= 0 || (start < 0) == (end < 0)))
            return "true";
    }
    return "false";
}

/* "empty" where the window that set_value or its gradient works on is known to hold no element. */
static const char *window_extent(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, pf_op_is(cx, op, "set_value_grad"));
    strided_window window = x.rank > 0 ? strided_window_of(cx, op, &x) : (strided_window){0};
    for (int axis = 0; axis < window.rank; axis++)
        if (window.axes[axis].length == 0)
            return "empty";
    return NULL;
}

/* Whether overlap_add's frames lie further apart than they are long. */
static const char *leaves_gaps(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    int64_t length = x.rank < 2 ? PF_UNKNOWN : x.dims[pf_attr_int(cx, op, "axis") == 0 ? 1 : x.rank - 2];
    return length >= 0 && pf_attr_int(cx, op, "hop_length") > length ? "true" : "false";
}

/* fold lists the paddings before both axes, and then those after. */
static const char *pads_evenly(pf_ctx *cx, pf_op op)
{
    pf_ints paddings = pf_attr_ints(cx, op, "paddings");
    bool even = paddings.len != 4 || (paddings.at[0] == paddings.at[2] && paddings.at[1] == paddings.at[3]);
    return even ? "true" : "false";
}

// clang-format off
#define POOLS "pool2d pool3d lp_pool2d max_pool2d_with_index max_pool3d_with_index"
#define BLENDING_RESIZES "linear_interp bilinear_interp trilinear_interp bicubic_interp"
#define CLASS_NMS "multiclass_nms multiclass_nms2 multiclass_nms3 matrix_nms"

const op_trait OP_TRAITS[] = {
    {"constant", "storage", constant_storage},
    {"constant", "range", constant_range},
    {"cast", "round_trip", is_in_round_trip},
    {"gather gather_nd index_select index_sample take_along_axis scatter scatter_nd_add index_add put_along_axis index_put",
     "index.sign", index_sign},
    {"add subtract multiply divide floor_divide trunc_divide remainder elementwise_pow maximum minimum fmax fmin atan2 "
     "copysign heaviside lerp where masked_fill equal not_equal less_than less_equal greater_than greater_equal "
     "logical_and logical_or logical_xor bitwise_and bitwise_or bitwise_xor", "broadcast", broadcast_operands},
    {"equal not_equal less_than less_equal greater_than greater_equal logical_and logical_or logical_xor where",
     "possible_broadcast", possible_broadcast},
    {"add subtract multiply divide elementwise_pow maximum minimum", "constant.rank", rank_of_constant},
    {"full", "converts", converts_value},
    {"full full_like", "range", fill_range},
    {"tanh", "clipped", is_clipped},
    {"sigmoid silu swish", "magnified", is_magnified},
    {"leaky_relu", "steep", is_steep},
    {"matmul", "batches", matrix_batches},
    {"matmul", "batches.may_differ", batches_may_differ},

    /* Convolutions, pools, resizes and pads */
    {"conv2d depthwise_conv2d conv3d conv2d_transpose depthwise_conv2d_transpose conv3d_transpose " POOLS, "padding", window_padding},
    {"conv2d depthwise_conv2d conv3d", "filter.exceeds", filter_exceeds_image},
    {"conv2d depthwise_conv2d conv3d unfold " POOLS, "may_exceed", may_exceed_image},
    {"conv2d depthwise_conv2d conv3d conv2d_transpose depthwise_conv2d_transpose", "x.scaled", scaled_by_pixel},
    {"conv2d depthwise_conv2d conv3d", "pointwise", is_pointwise},
    {POOLS, "overhang", pool_overhang},
    {POOLS, "tiling", pool_tiling},
    {POOLS, "strip", pools_to_strip},
    {"nearest_interp " BLENDING_RESIZES, "ratio", resize_ratio},
    {BLENDING_RESIZES, "collapses", resize_collapse},

    /* Other layers */
    {"yolo_box", "grid", grid_outline},
    {"batch_norm layer_norm instance_norm group_norm", "epsilon.size", epsilon_size},
    {"affine_grid fold", "unit_side", has_unit_side},
    {"batch_norm", "statistics", normalising_statistics},
    {"layer_norm instance_norm group_norm split split_with_num flip roll", "along", working_sizes},
    {"roi_align", "images", pooled_images},
    {CLASS_NMS, "images", scored_images},
    {CLASS_NMS, "classes", scored_classes},
    {CLASS_NMS, "boxes", scored_boxes},
    {CLASS_NMS, "outline", box_outline},
    {CLASS_NMS, "nms_top_k.limits", limits_candidates},
    {"pow", "y.fits_float", has_float_exponent},
    {"sum mean max min prod p_norm matmul", "epilogue", fusable_epilogue},
    {"tanh", "after_attention", follows_attention},
    {"sum mean max p_norm", "regains_rank", regains_rank},
    {"multiply", "slopes.rank", rank_of_slopes},
    {"mean", "moment", is_moment},
    {"transpose", "equal_heads", swaps_equal_heads},
    {"atan2", "origin", may_be_at_origin},
    {"prelu equal_all masked_select cross_entropy_with_softmax", "same_rank", have_one_rank},
    {"cumsum cumprod logcumsumexp stack where", "single", may_have_one_element},
    {"roi_align", "boxes.width", box_width},
    {"softmax", "single", has_one_class},
    {"rnn", "features", feature_size},
    {"fold", "paddings.even", pads_evenly},
    {"overlap_add", "gaps", leaves_gaps},

    /* Ops that sort, slice and rearrange */
    {"slice", "crossed", has_crossed_bounds},
    {"set_value", "value.outranks", outranks_window},
    {"set_value set_value_grad", "window", window_extent},
    {"select_input", "choices.pair", has_two_choices},
    {"matmul", "one_column", has_one_column},
    {"tile", "one_channel", has_one_channel},
    {"tile expand expand_as", "x.layout", layout_of_image},
    {"tile", "repeats.to_rank", repeats_against_rank},
    {"put_along_axis", "values.match", values_match_index},
    {"put_along_axis take_along_axis", "index.spans", index_spans_x},
    {"topk topk_v1 argsort kthvalue", "ties", order_of_ties},
    {"argmax argmin", "row", compared_row},
    {"sum mean max min prod all any amax amin logsumexp frobenius_norm flip reverse", "axis.repeated", repeats_an_axis},
    {"squeeze", "keeps", names_longer_axis},
    {"squeeze", "may_keep", may_keep_axis},

    {0},
};
// clang-format on
