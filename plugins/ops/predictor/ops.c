/* ops_predictor: the fused ops that Paddle's predictor saves in an optimised model. docs/plugins.md explains
 * the columns. Most run only where oneDNN does, so they are read and never written: a changed graph gets
 * their decompositions. The forms for int8 and bfloat16 stay opaque. */
#include "decompose.h"

// clang-format off
#define EPILOGUE "fuse_activation: string = \"\", fuse_alpha: float = 0, fuse_beta: float = 0"
#define SCALED EPILOGUE ", fused_output_scale: float = 1"
#define WINDOW "strides: ints, paddings: ints, padding_algorithm: string = \"EXPLICIT\", dilations: ints, groups: int = 1," \
    " data_format: string = \"NCHW\", "
#define FLOATS "+mkldnn_data_type:string=float32} @read_only"
#define BOTH(name, slots) "pir " name " {" FLOATS "; legacy " name slots " {" FLOATS
#define CONV(name) \
    COMPOSITE(name, "x, filter, bias?, residual? -> out {" WINDOW EPILOGUE ", fuse_residual_connection: bool = false}", decompose_fused_conv, \
              BOTH(name, "(Input, Filter, Bias, ResidualData) -> Output"))
#define ARITHMETIC(name, type) \
    COMPOSITE(name, "x, y -> out {axis: int = -1, " SCALED ", fused_unsqueeze2_axes: ints = []}", decompose_fused_arithmetic, \
              BOTH("fused_elementwise_" type, "(X, Y) -> Out"))
#define SHAPED(part) ", fused_reshape_" part ": ints = [], fused_transpose_" part ": ints = []"
#define NAMED(part, name) "fused_reshape_" part "=fused_reshape_" name ", fused_transpose_" part "=fused_transpose_" name ", "
#define FACTORS "transpose_x=trans_x, transpose_y=trans_y, "
#define STATISTICS " -> Y, ~MeanOut=1, ~VarianceOut=2, ~SavedMean:1, ~SavedVariance:2, ~ReserveSpace:bytes"
#define GATES "is_reverse: bool = false, gate_activation: string = \"sigmoid\", "

static const pf_op_def OPS[] = {
    CONV("fused_conv2d"),
    CONV("fused_conv3d"),
    COMPOSITE("conv2d_transpose_bias", "x, filter, bias?, output_size -> out {" WINDOW "output_padding: ints = [], fuse_relu: bool = false, " EPILOGUE "}",
              decompose_biased_conv_transpose, "pir conv2d_transpose_bias {" FLOATS ";"
              "legacy conv2d_transpose(Input, Filter, Bias, output_size:i32s) -> Output {" FLOATS),
    COMPOSITE("fused_batch_norm", "x, mean, variance, scale?, bias? -> out {data_format: string = \"NCHW\", epsilon: float = 1e-5,"
              " is_test: bool = false, use_global_stats: bool = false, trainable_statistics: bool = false, fuse_with_relu: bool}",
              decompose_fused_batch_norm, "pir batch_norm_" STATISTICS " @read_only; pir batch_norm" STATISTICS " @read_only;"
              "legacy batch_norm(X, Mean, Variance, Scale, Bias)" STATISTICS " {data_format=data_layout} @read_only"),
    COMPOSITE("fused_fc", "x, weight, bias? -> out {in_num_col_dims: int = 1, activation_type: string = \"\", padding_weights: bool = false, "
              SCALED ", fused_reshape2_shape: ints = []}", decompose_fused_fc, BOTH("fc", "(Input, W, Bias) -> Out")),
    COMPOSITE("fused_matmul", "x, y, residual? -> out {transpose_x: bool = false, transpose_y: bool = false, matmul_alpha: float = 1, "
              SCALED SHAPED("x") SHAPED("y") SHAPED("out") "}", decompose_fused_matmul, "pir fused_matmul {" FACTORS FLOATS ";"
              "legacy fused_matmul(X, Y, ResidualData) -> Out {" FACTORS NAMED("x", "X") NAMED("y", "Y") NAMED("out", "Out") FLOATS),
    ARITHMETIC("fused_add", "add"),
    ARITHMETIC("fused_subtract", "sub"),
    ARITHMETIC("fused_multiply", "mul"),
    ARITHMETIC("fused_divide", "div"),
    COMPOSITE("fused_transpose", "x -> out {axis: ints, fused_squeeze2_axes: ints = [], fused_unsqueeze2_axes: ints = [],"
              " fused_reshape2_shape: ints = []}", decompose_fused_transpose, "pir fused_transpose {+scale:f32=1, +shift:f32=0, " FLOATS ";"
              "legacy fused_transpose(X) -> Out, ~XShape {+scale:f32=1, +shift:f32=0, " FLOATS),
    COMPOSITE("fused_softplus", "x -> out {beta: float = 1, threshold: float = 20, " EPILOGUE "}", decompose_fused_softplus,
              BOTH("fused_softplus", "(X) -> Out")),

    COMPOSITE_WITH(PF_OP_NO_FOLD, "fusion_gru", "x, h0?, x_weight, h_weight, bias? -> hidden {" GATES "activation: string = \"tanh\","
                   " origin_mode: bool = false}", decompose_fusion_gru,
                   "legacy fusion_gru(X, H0, WeightX, WeightH, Bias) -> Hidden, ~ReorderedH0:0, ~XX:0, ~BatchedInput:0, ~BatchedOut:0 {" FLOATS),
    COMPOSITE_WITH(PF_OP_NO_FOLD, "fusion_lstm", "x, x_weight, h_weight, bias, h0?, c0? -> hidden, cell {" GATES "use_peepholes: bool = true,"
                   " cell_activation: string = \"tanh\", candidate_activation: string = \"tanh\"}", decompose_fusion_lstm,
                   "legacy fusion_lstm(X, WeightX, WeightH, Bias, H0, C0) -> Hidden, Cell, ~XX:0, ~BatchedInput:0, ~BatchedHidden:0,"
                   " ~BatchedCell:0, ~ReorderedH0:0, ~ReorderedC0:0, ~CheckedCell:0 {" FLOATS),
    COMPOSITE_WITH(PF_OP_NO_FOLD, "fusion_seqconv_eltadd_relu", "x, filter, bias -> out {context_length: int, context_start: int = 0,"
                   " context_stride: int = 1}", decompose_sequence_conv_relu, "legacy fusion_seqconv_eltadd_relu(X, Filter, Bias) -> Out, ~ColMat:0"
                   " {context_length=contextLength, context_start=contextStart, context_stride=contextStride} @read_only"),
    COMPOSITE("fusion_repeated_fc_relu", "x, weights..., biases... -> out", decompose_repeated_fc,
              "legacy fusion_repeated_fc_relu(X, W, Bias) -> Out, ~ReluOut[] @read_only"),
    COMPOSITE("fusion_squared_mat_sub", "x, y -> out {scalar: float = 1}", decompose_squared_matmul,
              "legacy fusion_squared_mat_sub(X, Y) -> Out, ~SquaredX:0, ~SquaredY:0, ~SquaredXY:0 @read_only"),
    COMPOSITE("self_dp_attention", "x -> out {alpha: float = 1, head_number: int = 1}", decompose_self_attention,
              BOTH("self_dp_attention", "(X) -> Out")),
};
// clang-format on

PF_PLUGIN(cx)
{
    pf_add_ops(cx, OPS, PF_COUNT(OPS));
}
