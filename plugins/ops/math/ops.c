/* ops_math: elementwise arithmetic, reductions and matrix products. docs/plugins.md explains the columns. */
#include "infer.h"
#include "kit/lowering/reference.h"
#include "kit/ops/shapes.h"
#include "kit/passes/composite.h"

// clang-format off
#define UNARY(name, attrs, mappings) {name, "x -> out " attrs, infer_like_first_operand, PF_OP_ELEMENTWISE, mappings}
#define PLAIN_UNARY(name, attrs) UNARY(name, attrs, "pir " name "; legacy " name "(X) -> Out")
#define FUNCTION(name) {name, "x -> out", infer_real_function, PF_OP_ELEMENTWISE, "pir " name "; legacy " name "(X) -> Out"}
#define PREDICATE(name, legacy) {name, "x -> out", infer_predicate, PF_OP_ELEMENTWISE, "pir " name "; legacy " legacy "(X) -> Out"}
#define BINARY(name, legacy, traits) \
    {name, "x, y -> out", infer_broadcast, PF_OP_ELEMENTWISE | (traits), "pir " name "; legacy " legacy "(X, Y) -> Out {?axis:i32=-1} @axis"}
/* With release 2, a NaN in x gives y. */
#define EXTREME(name, legacy) \
    {name, "x, y -> out {release: int = 3}", infer_broadcast, PF_OP_ELEMENTWISE | PF_OP_COMMUTES, \
     "pir " name "; legacy " legacy "(X, Y) -> Out {?axis:i32=-1} @axis"}
#define COMPARISON(name, traits) \
    {name, "x, y -> out", infer_predicate, PF_OP_ELEMENTWISE | (traits), \
     "pir " name "; legacy " name "(X, Y) -> Out {?axis:i32=-1, ?force_cpu:bool=false} @axis"}
#define LOGIC(name, infer) {name, "x, y -> out", infer, PF_OP_ELEMENTWISE | PF_OP_COMMUTES, "pir " name "; legacy " name "(X, Y) -> Out"}
/* Legacy files give the tolerances as text, unless they are tensors. */
#define CLOSENESS(name) \
    {name, "x, y, rtol?, atol? -> out {equal_nan: bool = false, rtol_text: string = \"1e-5\", atol_text: string = \"1e-8\"}", \
     infer_closeness, 0, "pir " name " {rtol_text==1e-5, atol_text==1e-8};" \
     "legacy " name "(Input, Other, Rtol, Atol) -> Out {rtol_text=rtol, atol_text=atol}"}
#define REDUCTION(name, attrs, legacy_attrs) \
    {name, "x, axes -> out {keepdim: bool = false" attrs "}", infer_reduction, 0, \
     "pir " name "; legacy reduce_" name "(X, dim:i32s=0) -> Out {keepdim=keep_dim" legacy_attrs "} @reduce"}
/* The axes are an attribute. An empty list means all axes, so reduce_all matters only when a file is read. */
#define FIXED_REDUCTION(name) \
    {name, "x -> out {axis: ints = [], keepdim: bool = false}", infer_reduction, 0, "pir " name " {axis:i64s};" \
     "legacy reduce_" name "(X) -> Out {axis=dim, keepdim=keep_dim, +reduce_all:bool=false};" \
     "legacy reduce_" name "(X) -> Out {axis=dim, keepdim=keep_dim} @reduce"}
/* Only Paddle's CUDA builds export these ops. Its other builds decompose them into arithmetic. */
#define SPREAD(name) \
    {name, "x -> out {axis: ints = [], keepdim: bool = false, unbiased: bool = true, correction: float = 1}", infer_reduction, 0, \
     "pir " name " {axis:i64s, correction:f64}"}
#define REDUCE_ALL "keepdim: bool = false, reduce_all: bool = false"
#define DIRECTION "exclusive: bool = false, reverse: bool = false"
#define ARG_EXTREME(name, legacy) \
    {name, "x, axis -> out {keepdims: bool = false, flatten: bool = false, dtype: dtype = i64}", infer_arg_extreme, 0, \
     "pir " name "; legacy " legacy "(X, axis:i64) -> Out"}

static const pf_op_def OPS[] = {
    FUNCTION("acos"),
    FUNCTION("acosh"),
    FUNCTION("asin"),
    FUNCTION("asinh"),
    FUNCTION("atan"),
    FUNCTION("atanh"),
    FUNCTION("cos"),
    FUNCTION("cosh"),
    FUNCTION("erf"),
    FUNCTION("exp"),
    FUNCTION("expm1"),
    FUNCTION("log"),
    FUNCTION("log10"),
    FUNCTION("log1p"),
    FUNCTION("log2"),
    FUNCTION("reciprocal"),
    FUNCTION("rsqrt"),
    FUNCTION("sin"),
    FUNCTION("sinh"),
    FUNCTION("sqrt"),
    FUNCTION("tan"),
    FUNCTION("tanh"),
    {"abs", "x -> out", infer_real_part, PF_OP_ELEMENTWISE, "pir abs; legacy abs(X) -> Out"},
    PLAIN_UNARY("bitwise_not", ""),
    PLAIN_UNARY("ceil", ""),
    PLAIN_UNARY("floor", ""),
    PLAIN_UNARY("sign", ""),
    PLAIN_UNARY("square", ""),
    PLAIN_UNARY("trunc", ""),
    UNARY("increment", "{value: float = 1}", "pir increment; legacy increment(X) -> Out {value=step}"),
    UNARY("pow", "{y: float = 1}", "pir pow {y:f64}; legacy pow(X) -> Out {y=factor}"),
    UNARY("round", "{decimals: int = 0, ties_to_even: bool = true}",
          "pir round {ties_to_even==true}; pir rint {decimals==0, ties_to_even==true};"
          "legacy round(X) -> Out {decimals==0, ties_to_even==false}"),
    PREDICATE("isfinite", "isfinite_v2"),
    PREDICATE("isinf", "isinf_v2"),
    PREDICATE("isnan", "isnan_v2"),
    PREDICATE("logical_not", "logical_not"),

    {"real", "x -> out", infer_real_part, 0, "pir real; legacy real(X) -> Out"},
    {"imag", "x -> out", infer_real_part, 0, "pir imag; legacy imag(X) -> Out"},
    {"complex", "real, imaginary -> out", infer_complex, 0, "pir complex; legacy complex(X, Y) -> Out"},
    COMPOSITE("conj", "x -> out", decompose_conj, "pir conj; legacy conj(X) -> Out"),
    COMPOSITE("angle", "x -> out", decompose_angle, "pir angle; legacy angle(X) -> Out"),
    COMPOSITE("stft", "x, window -> out {n_fft: int, hop_length: int, normalized: bool, onesided: bool}", decompose_stft,
              "pir stft; legacy stft(X, Window) -> Out"),
    {"fft_r2c", "x -> out {axes: ints, normalization: string = \"backward\", forward: bool = true, onesided: bool = true}",
     infer_fourier, 0, "pir fft_r2c {axes:i64s}; legacy fft_r2c(X) -> Out {axes:i64s}"},
    {"fft_c2c", "x -> out {axes: ints, normalization: string = \"backward\", forward: bool = true}",
     infer_fourier, 0, "pir fft_c2c {axes:i64s}; legacy fft_c2c(X) -> Out {axes:i64s}"},
    {"fft_c2r", "x -> out {axes: ints, normalization: string = \"backward\", forward: bool = false, last_dim_size: int = 0}",
     infer_fourier, 0, "pir fft_c2r {axes:i64s, last_dim_size:i64}; legacy fft_c2r(X) -> Out {axes:i64s, last_dim_size:i64}"},
    {"as_real", "x -> out", infer_as_real, 0, "pir as_real; legacy as_real(X) -> Out"},
    {"as_complex", "x -> out", infer_as_complex, 0, "pir as_complex; legacy as_complex(X) -> Out"},
    {"frame", "x -> out {frame_length: int, hop_length: int, axis: int = -1}", infer_frame, 0, "pir frame; legacy frame(X) -> Out"},
    {"overlap_add", "x -> out {hop_length: int, axis: int = -1}", infer_overlap_add, 0,
     "pir overlap_add; legacy overlap_add(X) -> Out"},

    PLAIN_UNARY("celu", "{alpha: float = 1}"),
    PLAIN_UNARY("elu", "{alpha: float = 1}"),
    PLAIN_UNARY("gelu", "{approximate: bool = false}"),
    PLAIN_UNARY("logsigmoid", ""),
    PLAIN_UNARY("relu", ""),
    PLAIN_UNARY("selu", "{scale: float = 1.0507009873554805, alpha: float = 1.6732632423543772}"),
    PLAIN_UNARY("sigmoid", ""),
    PLAIN_UNARY("silu", ""),
    PLAIN_UNARY("soft_relu", "{threshold: float = 40}"),
    PLAIN_UNARY("softsign", ""),
    PLAIN_UNARY("stanh", "{scale_a: float = 0.67, scale_b: float = 1.7159}"),
    PLAIN_UNARY("tanh_shrink", ""),
    UNARY("hardshrink", "{threshold: float = 0.5, release: int = 2}", "pir hardshrink; legacy hard_shrink(X) -> Out"),
    UNARY("hardsigmoid", "{slope: float = 0.2, offset: float = 0.5}", "pir hardsigmoid; legacy hard_sigmoid(X) -> Out"),
    UNARY("hardswish", "", "pir hardswish; legacy hard_swish(X) -> Out {+threshold:f32=6, +scale:f32=6, +offset:f32=3}"),
    UNARY("leaky_relu", "{negative_slope: float = 0.02}",
          "pir leaky_relu {negative_slope:f32>4}; legacy leaky_relu(X) -> Out {negative_slope=alpha}"),
    UNARY("logit", "{eps: float = 1e-6}", "pir logit {eps:f32>4}; legacy logit(X) -> Out"),
    UNARY("mish", "{lambda: float = 20}", "pir mish; legacy mish(X) -> Out {lambda=threshold}"),
    UNARY("relu6", "", "pir relu6; legacy relu6(X) -> Out {+threshold:f32=6}"),
    UNARY("rrelu", "{lower: float = 0.125, upper: float = 0.33333334}",
          "pir rrelu -> Out, ~Noise:0 {+is_test:bool=true}; legacy rrelu(X) -> Out, ~Noise:0 {+is_test:bool=true}"),
    UNARY("softplus", "{beta: float = 1, threshold: float = 20}",
          "pir softplus {beta:f32>4, threshold:f32>4}; legacy softplus(X) -> Out"),
    UNARY("softshrink", "{threshold: float = 0.5}", "pir softshrink; legacy softshrink(X) -> Out {threshold=lambda}"),
    UNARY("swish", "", "pir swish; legacy swish(X) -> Out {+beta:f32=1}"),
    UNARY("thresholded_relu", "{threshold: float = 1, value: float = 0}",
          "pir thresholded_relu; legacy thresholded_relu(X) -> Out {value==0}"),
    /* These three ops match the legacy activations that have unusual constants, so they must follow the usual ones. */
    UNARY("hardtanh", "{t_min: float = 0, t_max: float = 24}",
          "pir hardtanh; legacy brelu(X) -> Out; legacy relu6(X) -> Out {t_min==0, t_max=threshold}"),
    UNARY("scaled_hardswish", "{threshold: float = 6, scale: float = 6, offset: float = 3}", "legacy hard_swish(X) -> Out"),
    UNARY("scaled_swish", "{beta: float = 1}", "legacy swish(X) -> Out"),

    {"cast", "x -> out {dtype: dtype, release: int = 3}", infer_cast, PF_OP_ELEMENTWISE,
     "pir cast; legacy cast(X) -> Out {dtype=out_dtype} @cast"},
    {"scale", "x, factor -> out {bias: float = 0, bias_after_scale: bool = true}", infer_with_scalars, PF_OP_ELEMENTWISE,
     "pir scale; legacy scale(X, ScaleTensor|scale:f32=1) -> Out"},
    {"clip", "x, min, max -> out", infer_with_scalars, PF_OP_ELEMENTWISE,
     "pir clip; legacy clip(X, Min|min:f32, Max|max:f32) -> Out"},
    {"where", "condition, x, y -> out", infer_where, PF_OP_ELEMENTWISE, "pir where; legacy where(Condition, X, Y) -> Out"},

    BINARY("add", "elementwise_add", PF_OP_COMMUTES),
    BINARY("subtract", "elementwise_sub", 0),
    BINARY("multiply", "elementwise_mul", PF_OP_COMMUTES),
    BINARY("divide", "elementwise_div", 0),
    BINARY("remainder", "elementwise_mod", 0),
    BINARY("floor_divide", "elementwise_floordiv", 0),
    BINARY("fmax", "elementwise_fmax", PF_OP_COMMUTES),
    BINARY("fmin", "elementwise_fmin", PF_OP_COMMUTES),
    BINARY("heaviside", "elementwise_heaviside", 0),
    EXTREME("maximum", "elementwise_max"),
    EXTREME("minimum", "elementwise_min"),
    COMPARISON("equal", PF_OP_COMMUTES),
    COMPARISON("not_equal", PF_OP_COMMUTES),
    COMPARISON("less_than", 0),
    COMPARISON("less_equal", 0),
    COMPARISON("greater_than", 0),
    COMPARISON("greater_equal", 0),
    LOGIC("logical_and", infer_predicate),
    LOGIC("logical_or", infer_predicate),
    LOGIC("logical_xor", infer_predicate),
    LOGIC("bitwise_and", infer_broadcast),
    LOGIC("bitwise_or", infer_broadcast),
    LOGIC("bitwise_xor", infer_broadcast),
    {"elementwise_pow", "x, y -> out", infer_broadcast, PF_OP_ELEMENTWISE,
     "pir elementwise_pow; legacy elementwise_pow(X, Y) -> Out {?axis:i32=-1} @axis; legacy pow(X, FactorTensor) -> Out"},
    {"atan2", "x, y -> out", infer_real_function, PF_OP_ELEMENTWISE, "pir atan2; legacy atan2(X1, X2) -> Out"},
    {"copysign", "x, y -> out", infer_broadcast, PF_OP_ELEMENTWISE, "pir copysign"},
    {"trunc_divide", "x, y -> out", infer_broadcast, PF_OP_ELEMENTWISE, "pir trunc_divide"},
    {"lerp", "x, y, weight -> out", infer_broadcast, PF_OP_ELEMENTWISE, "pir lerp; legacy lerp(X, Y, Weight) -> Out"},
    CLOSENESS("isclose"),
    {"add_n", "xs... -> out", infer_broadcast, PF_OP_ELEMENTWISE, "pir add_n; legacy sum(X) -> Out"},

    REDUCTION("sum", ", dtype: dtype = none", ", dtype=out_dtype"),
    REDUCTION("mean", "", ""),
    REDUCTION("max", "", ""),
    REDUCTION("min", "", ""),
    FIXED_REDUCTION("all"),
    FIXED_REDUCTION("any"),
    FIXED_REDUCTION("amax"),
    FIXED_REDUCTION("amin"),
    SPREAD("std"),
    SPREAD("var"),
    {"prod", "x, axes -> out {" REDUCE_ALL "}", infer_reduction, 0,
     "pir prod; legacy reduce_prod(X, dim:i32s=0) -> Out {keepdim=keep_dim}"},
    {"frobenius_norm", "x, axes -> out {" REDUCE_ALL "}", infer_reduction, 0,
     "pir frobenius_norm {keepdim=keep_dim}; legacy frobenius_norm(X, dim:i32s=0) -> Out {keepdim=keep_dim}"},
    {"logsumexp", "x -> out {axis: ints = [0], " REDUCE_ALL "}", infer_reduction, 0, "pir logsumexp; legacy logsumexp(X) -> Out"},
    {"p_norm", "x -> out {porder: float = 2, axis: int = -1, keepdim: bool = false, asvector: bool = false}", infer_reduction, 0,
     "pir p_norm {?epsilon:f32=1e-12}; legacy p_norm(X) -> Out {?epsilon:f32=1e-12}"},
    {"mean_all", "x -> out", infer_reduction, 0, "pir mean_all; legacy mean(X) -> Out"},
    {"dist", "x, y -> out {p: float = 2}", infer_dist, 0, "pir dist; legacy dist(X, Y) -> Out"},
    {"equal_all", "x, y -> out", infer_equal_all, 0, "pir equal_all; legacy equal_all(X, Y) -> Out"},
    CLOSENESS("allclose"),
    ARG_EXTREME("argmax", "arg_max"),
    ARG_EXTREME("argmin", "arg_min"),
    {"cumsum", "x, axis -> out {flatten: bool = false, " DIRECTION "}", infer_scan, 0,
     "pir cumsum; legacy cumsum(X, axis:i32=-1) -> Out"},
    {"cumprod", "x -> out {axis: int, " DIRECTION "}", infer_scan, 0,
     "pir cumprod {axis=dim}; legacy cumprod(X) -> Out {axis=dim, exclusive==false, reverse==false}"},
    {"logcumsumexp", "x -> out {axis: int = -1, flatten: bool = false, " DIRECTION "}", infer_scan, 0,
     "pir logcumsumexp; legacy logcumsumexp(X) -> Out"},

    {"matmul", "x, y -> out {transpose_x: bool = false, transpose_y: bool = false}", infer_matmul, 0,
     "pir matmul; legacy matmul_v2(X, Y) -> Out {transpose_x=trans_x, transpose_y=trans_y};"
     "legacy matmul(X, Y) -> Out {transpose_x=transpose_X, transpose_y=transpose_Y} @alpha;"
     "pir bmm {transpose_x==false, transpose_y==false}; legacy bmm(X, Y) -> Out {transpose_x==false, transpose_y==false};"
     "pir mv {transpose_x==false, transpose_y==false}; legacy mv(X, Vec) -> Out {transpose_x==false, transpose_y==false};"
     "legacy mul(X, Y) -> Out {transpose_x==false, transpose_y==false, ?x_num_col_dims:i32=1, ?y_num_col_dims:i32=1} @mul",
     matmul_multiply_adds},
    {"linear_v2", "x, weight, bias -> out {transpose_weight: bool = false}", infer_matmul, 0, "pir linear_v2"},
    {"dot", "x, y -> out", infer_dot, 0, "pir dot; legacy dot(X, Y) -> Out"},
    /* An axis of 9 means the first axis of size 3. */
    {"cross", "x, y -> out {axis: int = 9}", infer_cross, 0, "pir cross; legacy cross(X, Y) -> Out {axis=dim}"},
    {"inverse", "x -> out", infer_inverse, 0, "pir inverse; legacy inverse(Input) -> Output"},
    {"addmm", "input, x, y -> out {beta: float = 1, alpha: float = 1}", infer_addmm, 0,
     "pir addmm; legacy addmm(Input, X, Y) -> Out {beta=Beta, alpha=Alpha}"},
    {"fc", "x, weight, bias? -> out {in_num_col_dims: int = 1, activation_type: string = \"\"}", infer_fc, 0,
     "pir fc {+padding_weights:bool=false}; legacy fc(Input, W, Bias) -> Out {+padding_weights:bool=false}"},
    {"bilinear", "x, y, weight, bias? -> out", infer_bilinear, 0,
     "pir bilinear; legacy bilinear_tensor_product(X, Y, Weight, Bias) -> Out"},
    {"einsum", "xs... -> out {equation: string}", infer_einsum, 0,
     "pir einsum -> Out, ~InnerCache[], ~XShape[]; legacy einsum(Operands) -> Out, ~InnerCache[], ~XShape[]"},
};
// clang-format on

PF_PLUGIN(cx)
{
    pf_add_ops(cx, OPS, PF_COUNT(OPS));
    add_reference_lowerings(cx);
}
