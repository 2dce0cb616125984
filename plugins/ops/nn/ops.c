/* ops_nn: convolution, pooling, resizing, shuffling and normalisation. docs/plugins.md explains the columns.
 */
#include "infer.h"
#include "kit/lowering/reference.h"
#include "kit/ops/window.h"

// clang-format off
#define LAYOUT "data_format: string = \"NCHW\""
#define WINDOW(ones, zeros) "strides: ints = " ones ", paddings: ints = " zeros ", padding_algorithm: string = \"EXPLICIT\", "
#define WINDOW_2D WINDOW("[1, 1]", "[0, 0]") LAYOUT
#define WINDOW_3D WINDOW("[1, 1, 1]", "[0, 0, 0]") "data_format: string = \"NCDHW\""
#define CONV_2D WINDOW_2D ", dilations: ints = [1, 1], groups: int = 1"
#define CONV_3D WINDOW_3D ", dilations: ints = [1, 1, 1], groups: int = 1"
#define CONV(name, attrs) \
    {name, "x, filter -> out {" attrs "}", infer_conv, 0, "pir " name "; legacy " name "(Input, Filter) -> Output", \
     conv_multiply_adds}
#define TRANSPOSED_CONV(name) \
    {name, "x, filter, output_size -> out {" CONV_2D ", output_padding: ints = []}", infer_transposed_conv, 0, \
     "pir " name "; legacy " name "(Input, Filter, output_size:i32s) -> Output", conv_multiply_adds}
#define POOLING ", pooling_type: string, ceil_mode: bool = false, exclusive: bool = true, global_pooling: bool = false," \
    " adaptive: bool = false"
#define WIDE_WINDOW "strides:i32s>2, paddings:i32s>2"
#define PLAIN_MAX(layout) "pooling_type==max, exclusive==true, padding_algorithm==EXPLICIT, data_format==" layout
#define POOL_WITH_INDEX(name, attrs, layout) \
    {name, "x -> out, mask {kernel_size: ints, " attrs POOLING "}", infer_pool, 0, "pir " name " {" PLAIN_MAX(layout) "};" \
     "legacy " name "(X) -> Out, Mask {kernel_size=ksize, ceil_mode==false, " PLAIN_MAX(layout) "}"}
#define UNPOOLING "ksize: ints, strides: ints, paddings: ints, "
#define PATCHES "kernel_sizes: ints, strides: ints, paddings: ints, dilations: ints"
/* step_from_sizes: the first legacy form samples by the ratio of the sizes, even where a factor gave them. */
#define RESIZE(method) \
    {method "_interp", "x, out_size?, size_list?, scale_tensor? -> out {" LAYOUT ", out_d: int = -1, out_h: int = -1," \
     " out_w: int = -1, scale: floats = [], align_corners: bool = true, align_mode: int = 1, step_from_sizes: bool = false," \
     " release: int = 2}", \
     infer_resize, 0, \
     "pir " method "_interp {scale:f32s>4, +interp_method:string=" method ", step_from_sizes==false};" \
     "legacy " method "_interp_v2(X, OutSize, SizeTensor[], Scale) -> Out" \
     " {data_format=data_layout, +interp_method:string=" method ", step_from_sizes==false};" \
     "legacy " method "_interp(X, OutSize, SizeTensor[], Scale) -> Out" \
     " {data_format=data_layout, scale:f32, +interp_method:string=" method ", step_from_sizes==true}"}
#define ALIKE(name, attrs, infer) {name, "x -> out {" attrs "}", infer, 0, "pir " name "; legacy " name "(X) -> Out"}
/* Paddle Lite accepts only these results. */
#define FEWEST_STATISTICS " -> Y, ~MeanOut=1, ~VarianceOut=2, ~SavedMean:1, ~SavedVariance:2"
#define STATISTICS FEWEST_STATISTICS ", ~ReserveSpace:bytes"

static const pf_op_def OPS[] = {
    CONV("conv2d", CONV_2D),
    CONV("depthwise_conv2d", CONV_2D),
    CONV("conv3d", CONV_3D),
    TRANSPOSED_CONV("conv2d_transpose"),
    TRANSPOSED_CONV("depthwise_conv2d_transpose"),
    {"conv3d_transpose", "x, filter -> out {" CONV_3D ", output_padding: ints = [], output_size: ints = []}",
     infer_transposed_conv, 0, "pir conv3d_transpose; legacy conv3d_transpose(Input, Filter) -> Output",
     conv_multiply_adds},

    {"pool2d", "x, kernel -> out {" WINDOW_2D POOLING "}", infer_pool, 0,
     "pir pool2d {" WIDE_WINDOW "}; legacy pool2d(X, ksize:i32s) -> Out"},
    {"pool3d", "x -> out {kernel_size: ints, " WINDOW_3D POOLING "}", infer_pool, 0,
     "pir pool3d {kernel_size:i32s>2, " WIDE_WINDOW "}; legacy pool3d(X) -> Out {kernel_size=ksize}"},
    {"lp_pool2d", "x -> out {kernel_size: ints, " WINDOW_2D POOLING ", norm_type: float}", infer_pool, 0,
     "pir lp_pool2d {kernel_size:intarray, " WIDE_WINDOW "}"},
    POOL_WITH_INDEX("max_pool2d_with_index", WINDOW_2D, "NCHW"),
    POOL_WITH_INDEX("max_pool3d_with_index", WINDOW_3D, "NCDHW"),
    {"unpool", "x, indices, output_size -> out {" UNPOOLING LAYOUT "}", infer_unpool, 0,
     "pir unpool {paddings=padding}; legacy unpool(X, Indices, output_size:i32s) -> Out {?unpooling_type:string=max}"},
    {"unpool3d", "x, indices -> out {" UNPOOLING "output_size: ints = [], data_format: string = \"NCDHW\"}", infer_unpool, 0,
     "pir unpool3d; legacy unpool3d(X, Indices) -> Out"},
    {"unfold", "x -> out {" PATCHES "}", infer_unfold, 0, "pir unfold; legacy unfold(X) -> Y"},
    {"fold", "x -> out {output_sizes: ints, " PATCHES "}", infer_fold, 0, "pir fold; legacy fold(X) -> Y"},

    RESIZE("nearest"),
    RESIZE("linear"),
    RESIZE("bilinear"),
    RESIZE("trilinear"),
    RESIZE("bicubic"),

    ALIKE("pixel_shuffle", "upscale_factor: int = 1, " LAYOUT, infer_pixel_shuffle),
    ALIKE("pixel_unshuffle", "downscale_factor: int = 1, " LAYOUT, infer_pixel_unshuffle),
    ALIKE("temporal_shift", "seg_num: int, shift_ratio: float = 0.25, " LAYOUT, infer_temporal_shift),
    ALIKE("maxout", "groups: int, axis: int = 1", infer_maxout),
    {"channel_shuffle", "x -> out {groups: int = 1, " LAYOUT "}", infer_channel_shuffle, 0,
     "pir channel_shuffle; pir shuffle_channel {groups=group, data_format==NCHW};"
     "legacy channel_shuffle(X) -> Out; legacy shuffle_channel(X) -> Out {groups=group, data_format==NCHW}"},
    {"pad2d", "x, paddings -> out {mode: string = \"constant\", pad_value: float = 0, " LAYOUT "}", infer_pad2d, 0,
     "legacy pad2d(X, Paddings|paddings:i32s) -> Out"},
    {"swiglu", "x, y? -> out", infer_swiglu, 0, "pir swiglu"},

    /* sync_batch_norm differs from batch_norm only in training on several devices. */
    {"batch_norm", "x, mean, variance, scale?, bias? -> out {" LAYOUT ", epsilon: float = 1e-5, momentum: float = 0.9,"
     " is_test: bool = false, use_global_stats: bool = false, trainable_statistics: bool = false}", infer_by_channel, 0,
     "pir batch_norm_" STATISTICS "; pir batch_norm" STATISTICS ";"
     "pir sync_batch_norm_" STATISTICS ";"
     "legacy batch_norm(X, Mean, Variance, Scale, Bias)" FEWEST_STATISTICS " {data_format=data_layout};"
     "legacy batch_norm(X, Mean, Variance, Scale, Bias)" STATISTICS " {data_format=data_layout};"
     "legacy sync_batch_norm(X, Mean, Variance, Scale, Bias)" STATISTICS " {data_format=data_layout}"},
    {"group_norm", "x, scale?, bias? -> out {epsilon: float = 1e-5, groups: int, " LAYOUT "}", infer_group_norm, 0,
     "pir group_norm -> Y, ~Mean:0, ~Variance:0 {epsilon:f32>4};"
     "legacy group_norm(X, Scale, Bias) -> Y, ~Mean:0, ~Variance:0 {data_format=data_layout}"},
    {"instance_norm", "x, scale?, bias? -> out {epsilon: float = 1e-5, " LAYOUT "}", infer_by_channel, 0,
     "pir instance_norm -> Y, ~Mean:0, ~Variance:0 {data_format==NCHW};"
     "legacy instance_norm(X, Scale, Bias) -> Y, ~SavedMean:0, ~SavedVariance:0 {data_format==NCHW}"},
    {"lrn", "x -> out {n: int = 5, k: float = 2, alpha: float = 1e-4, beta: float = 0.75, " LAYOUT "}", infer_lrn, 0,
     "pir lrn -> Out, ~MidOut:0; legacy lrn(X) -> Out, ~MidOut:0"},
    {"norm", "x -> out {axis: int, epsilon: float = 1e-10}", infer_along_axis, 0,
     "pir norm -> Out, ~Norm:0 {?is_test:bool=false}; legacy norm(X) -> Out, ~Norm:0"},
    {"rms_norm", "x, scale? -> out {normalized_shape: ints, epsilon: float}", infer_rms_norm, 0,
     "pir rms_norm -> Y, ~InverseVariance:0 {normalized_shape:i64s, epsilon:f64}"},
    {"layer_norm", "x, scale?, bias? -> out {epsilon: float = 1e-5, begin_norm_axis: int = 1}", infer_layer_norm, 0,
     "pir layer_norm -> Y, ~Mean:0, ~Variance:0; legacy layer_norm(X, Scale, Bias) -> Y, ~Mean:0, ~Variance:0"},
    {"spectral_norm", "weight, u, v -> out {dim: int = 0, power_iters: int = 1, eps: float = 1e-12}", infer_spectral_norm, 0,
     "pir spectral_norm; legacy spectral_norm(Weight, U, V) -> Out"},
    ALIKE("softmax", "axis: int = -1", infer_along_axis),
    ALIKE("log_softmax", "axis: int = -1", infer_along_axis),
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
    add_side_output_ops(cx);
    add_reference_lowerings(cx);
}
