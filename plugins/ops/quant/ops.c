/* ops_quant: simulated quantisation. docs/plugins.md explains the columns. Runtimes find a quantised model's
 * integer weights by these ops, so none is folded. In training mode some update their scales in place. No op
 * mapping matches that form, so it stays opaque. */
#include "kit/lowering/reference.h"
#include "kit/ops/quantization.h"
#include "kit/ops/shapes.h"

static int64_t scale_count(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    int axis = scale_axis_of(cx, op);
    return axis == WHOLE_TENSOR ? 1 : x.rank == PF_UNKNOWN ? PF_UNKNOWN : x.dims[axis];
}

static void check_scales(pf_ctx *cx, pf_op op, size_t operand, int64_t count)
{
    pf_type scales = pf_operand_type(cx, op, operand);
    same_size(cx, count, pf_element_count(&scales), "the numbers of scales needed and given");
}

static pf_status infer_abs_max(pf_ctx *cx, pf_op op)
{
    levels_of(cx, op);
    int64_t count = scale_count(cx, op);
    pf_set_type(cx, pf_result(cx, op, 1), pf_tensor_type(pf_operand_type(cx, op, 0).dtype, 1, &count));
    return infer_like_first_operand(cx, op);
}

static pf_status infer_scaled(pf_ctx *cx, pf_op op)
{
    check_scales(cx, op, 1, scale_count(cx, op));
    return infer_like_first_operand(cx, op);
}

static pf_status infer_quantize(pf_ctx *cx, pf_op op)
{
    levels_of(cx, op);
    return infer_scaled(cx, op);
}

static pf_status infer_channel_dequantize(pf_ctx *cx, pf_op op)
{
    size_t scales = pf_operand_count(cx, op) - 1;
    pf_ints bits = pf_attr_ints(cx, op, "quant_bits");
    if (scales < 1 || scales > 2 || bits.len < scales)
        return pf_fail(cx, "it has %zu scales and %zu quant_bits, not one or two of each", scales, bits.len);
    for (size_t i = 0; i < scales; i++)
        highest_level(cx, bits.at[i]);
    if (scales == 2)
        check_scales(cx, op, 2, 1);
    return infer_scaled(cx, op);
}

static pf_status infer_dequantize_linear(pf_ctx *cx, pf_op op)
{
    pf_type type = pf_operand_type(cx, op, 0);
    if (!pf_attr_bool(cx, op, "only_observer"))
        type.dtype = pf_operand_type(cx, op, 1).dtype;
    levels_of(cx, op);
    check_scales(cx, op, 1, scale_count(cx, op));
    return set_result(cx, op, type);
}

// clang-format off
#define LEVELS "bit_length: int = 8, round_type: int = 1"
#define MAPPED(name, operands, rest) "pir " name " " rest "; legacy " name operands " " rest
#define TESTING " {+is_test:bool=true}"
#define ABS_MAX(name, attrs, fixed) \
    {name, "x -> out, scale {" LEVELS attrs "}", infer_abs_max, PF_OP_NO_FOLD, MAPPED(name, "(X)", "-> Out, OutScale" fixed)}
#define MOVING_AVERAGE(name) \
    {name, "x, scale, accum?, state? -> out {moving_rate: float = 0.9, " LEVELS "}", infer_quantize, PF_OP_NO_FOLD, \
     MAPPED(name, "(X, InScale, InAccum, InState)", "-> Out, ~OutScale=1, ~OutState=3, ~OutAccum=2" TESTING)}
#define LINEAR(name, infer, attrs, fixed) \
    {name, "x, scale, zero_point, accum?, state? -> out {quant_axis: int = 0, bit_length: int = 8, qmin: int = -128," \
     " qmax: int = 127, round_type: int = 0, only_observer: bool = false" attrs "}", infer, PF_OP_NO_FOLD, \
     MAPPED(name, "(X, Scale, ZeroPoint, InAccum, InState)", "-> Y, ~OutState=4, ~OutAccum=3, ~OutScale=1" fixed)}

static const pf_op_def OPS[] = {
    ABS_MAX("fake_quantize_abs_max", "", ""),
    ABS_MAX("fake_quantize_dequantize_abs_max", "", ""),
    /* With is_test, Paddle would read the scales from the op's own output variable. */
    ABS_MAX("fake_channel_wise_quantize_abs_max", ", quant_axis: int = 0", " {+is_test:bool=false}"),
    ABS_MAX("fake_channel_wise_quantize_dequantize_abs_max", ", quant_axis: int = 0", ""),
    MOVING_AVERAGE("fake_quantize_moving_average_abs_max"),
    MOVING_AVERAGE("fake_quantize_dequantize_moving_average_abs_max"),
    {"fake_quantize_range_abs_max", "x, scale, iteration? -> out {window_size: int = 10000, " LEVELS "}", infer_quantize,
     PF_OP_NO_FOLD, MAPPED("fake_quantize_range_abs_max", "(X, InScale, Iter)", "-> Out, ~OutScale=1, ~OutScales:1" TESTING)},
    {"fake_dequantize_max_abs", "x, scale -> out {max_range: float}", infer_scaled, PF_OP_NO_FOLD,
     MAPPED("fake_dequantize_max_abs", "(X, Scale)", "-> Out")},
    {"fake_channel_wise_dequantize_max_abs",
     "x, scales... -> out {quant_bits: ints = [8], quant_axis: int = 0, x_num_col_dims: int = 1}", infer_channel_dequantize,
     PF_OP_NO_FOLD, MAPPED("fake_channel_wise_dequantize_max_abs", "(X, Scales)", "-> Out")},
    {"moving_average_abs_max_scale", "x, accum?, state? -> out {moving_rate: float = 0.9}", infer_like_first_operand,
     PF_OP_NO_FOLD,
     MAPPED("moving_average_abs_max_scale", "(X, InAccum, InState)", "-> Out, ~OutScale:0, ~OutState=2, ~OutAccum=1" TESTING)},
    LINEAR("quantize_linear", infer_quantize, "", TESTING),
    LINEAR("dequantize_linear", infer_dequantize_linear, ", is_test: bool = true", ""),
};
// clang-format on

PF_PLUGIN(cx)
{
    pf_add_ops(cx, OPS, PF_COUNT(OPS));
    add_reference_lowerings(cx);
}
