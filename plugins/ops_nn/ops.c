/* ops_nn: convolution, pooling, resizing and normalisation. docs/plugins.md explains the columns. */
#include "support/shapes.h"
#include "support/window.h"

static pf_status infer_window(pf_ctx *cx, pf_op op, pf_status (*geometry)(pf_ctx *, pf_op, window *))
{
    window shape;
    if (geometry(cx, op, &shape))
        return PF_FAILED;
    return set_result(cx, op, window_result_type(&shape, pf_operand_type(cx, op, 0).dtype));
}

static pf_status infer_conv(pf_ctx *cx, pf_op op)
{
    return infer_window(cx, op, conv_window);
}

static pf_status infer_transposed_conv(pf_ctx *cx, pf_op op)
{
    return infer_window(cx, op, transposed_conv_window);
}

static pf_status infer_pool(pf_ctx *cx, pf_op op)
{
    return infer_window(cx, op, pool_window);
}

static pf_status infer_resize(pf_ctx *cx, pf_op op)
{
    return infer_window(cx, op, resize_window);
}

/* Each of the operands from `first` on that is given must have `count` elements. */
static pf_status check_parameters(pf_ctx *cx, pf_op op, size_t first, int64_t count)
{
    for (size_t i = first; i < pf_operand_count(cx, op); i++) {
        pf_type parameter = pf_operand_type(cx, op, i);
        same_size(cx, count, pf_element_count(&parameter), "the sizes of its input and its parameters");
    }
    return infer_like_first_operand(cx, op);
}

static int64_t channels_of(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    if (x.rank == 0 || x.rank == 1)
        pf_fail(cx, "its input, %s, has no channels", pf_type_text(cx, x));
    return x.rank < 2 ? PF_UNKNOWN : x.dims[has_channels_last(cx, op) ? x.rank - 1 : 1];
}

static pf_status infer_batch_norm(pf_ctx *cx, pf_op op)
{
    return check_parameters(cx, op, 1, channels_of(cx, op));
}

static pf_status infer_prelu(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    if (pf_attr_is(cx, op, "mode", "all"))
        return check_parameters(cx, op, 1, 1);
    int64_t channels = channels_of(cx, op);
    if (pf_attr_is(cx, op, "mode", "element"))
        return check_parameters(cx, op, 1, x.rank < 0 ? PF_UNKNOWN : size_product(&x, 1, x.rank));
    if (!pf_attr_is(cx, op, "mode", "channel"))
        return pf_fail(cx, "mode is '%s', not all, channel or element", pf_attr_string(cx, op, "mode"));
    return check_parameters(cx, op, 1, channels);
}

static pf_status infer_layer_norm(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    if (x.rank == PF_UNKNOWN)
        return infer_like_first_operand(cx, op);
    return check_parameters(
        cx, op, 1,
        size_product(&x, checked_axis(cx, pf_attr_int(cx, op, "begin_norm_axis"), x.rank), x.rank));
}

static pf_status infer_softmax(pf_ctx *cx, pf_op op)
{
    int rank = pf_operand_type(cx, op, 0).rank;
    if (rank != PF_UNKNOWN)
        checked_axis(cx, pf_attr_int(cx, op, "axis"), rank);
    return infer_like_first_operand(cx, op);
}

static pf_status infer_dropout(pf_ctx *cx, pf_op op)
{
    return check_parameters(cx, op, 2, 1);
}

// clang-format off
#define LAYOUT "data_format: string = \"NCHW\""
#define WINDOW "strides: ints = [1, 1], paddings: ints = [0, 0], padding_algorithm: string = \"EXPLICIT\", " LAYOUT
#define CONV_WINDOW WINDOW ", dilations: ints = [1, 1], groups: int = 1"
#define CONV(name) \
    {name, "x, filter -> out {" CONV_WINDOW "}", infer_conv, 0, "pir " name "; legacy " name "(Input, Filter) -> Output"}
#define TRANSPOSED_CONV(name) \
    {name, "x, filter, output_size -> out {" CONV_WINDOW ", output_padding: ints = []}", infer_transposed_conv, 0, \
     "pir " name "; legacy " name "(Input, Filter, output_size:i32s) -> Output"}
/* step_from_sizes: the first legacy form samples by the ratio of the sizes, even where a factor gave them. */
#define RESIZE(method) \
    {method "_interp", "x, out_size?, size_list?, scale_tensor? -> out {" LAYOUT ", out_d: int = -1, out_h: int = -1," \
     " out_w: int = -1, scale: floats = [], align_corners: bool = true, align_mode: int = 1, step_from_sizes: bool = false}", \
     infer_resize, 0, \
     "pir " method "_interp {scale:f32s>4, +interp_method:string=" method ", step_from_sizes==false};" \
     "legacy " method "_interp_v2(X, OutSize, SizeTensor[], Scale) -> Out" \
     " {data_format=data_layout, +interp_method:string=" method ", step_from_sizes==false};" \
     "legacy " method "_interp(X, OutSize, SizeTensor[], Scale) -> Out" \
     " {data_format=data_layout, scale:f32, +interp_method:string=" method ", step_from_sizes==true}"}
#define STATISTICS " -> Y, ~MeanOut=1, ~VarianceOut=2, ~SavedMean:1, ~SavedVariance:2, ~ReserveSpace:bytes"

static const pf_op_def OPS[] = {
    CONV("conv2d"),
    CONV("depthwise_conv2d"),
    TRANSPOSED_CONV("conv2d_transpose"),
    TRANSPOSED_CONV("depthwise_conv2d_transpose"),
    {"pool2d", "x, kernel -> out {" WINDOW ", pooling_type: string, ceil_mode: bool = false, exclusive: bool = true,"
     " global_pooling: bool = false, adaptive: bool = false}", infer_pool, 0,
     "pir pool2d {strides:i32s>2, paddings:i32s>2}; legacy pool2d(X, ksize:i32s) -> Out"},
    RESIZE("nearest"),
    RESIZE("bilinear"),
    {"batch_norm", "x, mean, variance, scale?, bias? -> out {" LAYOUT ", epsilon: float = 1e-5, momentum: float = 0.9,"
     " is_test: bool = false, use_global_stats: bool = false, trainable_statistics: bool = false}", infer_batch_norm, 0,
     "pir batch_norm_" STATISTICS "; pir batch_norm" STATISTICS ";"
     "legacy batch_norm(X, Mean, Variance, Scale, Bias)" STATISTICS " {data_format=data_layout}"},
    {"layer_norm", "x, scale?, bias? -> out {epsilon: float = 1e-5, begin_norm_axis: int = 1}", infer_layer_norm, 0,
     "pir layer_norm -> Y, ~Mean:0, ~Variance:0; legacy layer_norm(X, Scale, Bias) -> Y, ~Mean:0, ~Variance:0"},
    {"softmax", "x -> out {axis: int = -1}", infer_softmax, 0, "pir softmax; legacy softmax(X) -> Out"},
    {"prelu", "x, alpha -> out {" LAYOUT ", mode: string = \"all\"}", infer_prelu, 0, "pir prelu; legacy prelu(X, Alpha) -> Out"},
    {"dropout", "x, seed_tensor?, p -> out {is_test: bool = false, mode: string = \"downgrade_in_infer\", seed: int = 0,"
     " fix_seed: bool = false}", infer_dropout, 0,
     "pir dropout -> Out, ~Mask:bytes;"
     "legacy dropout(X, Seed, dropout_prob:f32=0.5) -> Out, ~Mask:bytes {mode=dropout_implementation} @dropout"},
};
// clang-format on

PF_PLUGIN(cx)
{
    pf_add_ops(cx, OPS, PF_COUNT(OPS));
}
