/* ops_math: elementwise arithmetic, reductions and matrix products. docs/plugins.md explains the columns. */
#include "infer.h"
#include "support/shapes.h"

// clang-format off
#define UNARY(name, attrs, spellings) {name, "x -> out " attrs, infer_like_first_operand, PF_OP_ELEMENTWISE, spellings}
#define PLAIN_UNARY(name, attrs) UNARY(name, attrs, "pir " name "; legacy " name "(X) -> Out")
#define BINARY(name, legacy, infer) \
    {name, "x, y -> out", infer, PF_OP_ELEMENTWISE, "pir " name "; legacy " legacy "(X, Y) -> Out {?axis:i32=-1} @axis"}
#define LOGICAL(name) {name, "x, y -> out", infer_predicate, PF_OP_ELEMENTWISE, "pir " name "; legacy " name "(X, Y) -> Out"}
#define REDUCTION(name, attrs, legacy_attrs) \
    {name, "x, axes -> out {keepdim: bool = false" attrs "}", infer_reduction, 0, \
     "pir " name "; legacy reduce_" name "(X, dim:i32s=0) -> Out {keepdim=keep_dim" legacy_attrs "} @reduce"}
#define ARG_EXTREME(name, legacy) \
    {name, "x, axis -> out {keepdims: bool = false, flatten: bool = false, dtype: dtype = i64}", infer_arg_extreme, 0, \
     "pir " name "; legacy " legacy "(X, axis:i64) -> Out"}

static const pf_op_def OPS[] = {
    PLAIN_UNARY("abs", ""),
    PLAIN_UNARY("ceil", ""),
    PLAIN_UNARY("cos", ""),
    PLAIN_UNARY("elu", "{alpha: float = 1}"),
    PLAIN_UNARY("erf", ""),
    PLAIN_UNARY("exp", ""),
    PLAIN_UNARY("floor", ""),
    PLAIN_UNARY("gelu", "{approximate: bool = false}"),
    PLAIN_UNARY("log", ""),
    PLAIN_UNARY("reciprocal", ""),
    PLAIN_UNARY("relu", ""),
    PLAIN_UNARY("rsqrt", ""),
    PLAIN_UNARY("sigmoid", ""),
    PLAIN_UNARY("sign", ""),
    PLAIN_UNARY("silu", ""),
    PLAIN_UNARY("sin", ""),
    PLAIN_UNARY("sqrt", ""),
    PLAIN_UNARY("square", ""),
    PLAIN_UNARY("tanh", ""),
    UNARY("hardsigmoid", "{slope: float = 0.2, offset: float = 0.5}", "pir hardsigmoid; legacy hard_sigmoid(X) -> Out"),
    UNARY("hardswish", "", "pir hardswish; legacy hard_swish(X) -> Out {+threshold:f32=6, +scale:f32=6, +offset:f32=3}"),
    UNARY("hardtanh", "{t_min: float = 0, t_max: float = 24}", "pir hardtanh; legacy brelu(X) -> Out"),
    UNARY("increment", "{value: float = 1}", "pir increment; legacy increment(X) -> Out {value=step}"),
    UNARY("leaky_relu", "{negative_slope: float = 0.02}",
          "pir leaky_relu {negative_slope:f32>4}; legacy leaky_relu(X) -> Out {negative_slope=alpha}"),
    UNARY("mish", "{lambda: float = 20}", "pir mish; legacy mish(X) -> Out {lambda=threshold}"),
    UNARY("pow", "{y: float = 1}", "pir pow {y:f64}; legacy pow(X) -> Out {y=factor}"),
    UNARY("relu6", "", "pir relu6; legacy relu6(X) -> Out {+threshold:f32=6}"),
    UNARY("softplus", "{beta: float = 1, threshold: float = 20}",
          "pir softplus {beta:f32>4, threshold:f32>4}; legacy softplus(X) -> Out"),
    UNARY("swish", "", "pir swish; legacy swish(X) -> Out {+beta:f32=1}"),
    {"logical_not", "x -> out", infer_predicate, PF_OP_ELEMENTWISE, "pir logical_not; legacy logical_not(X) -> Out"},
    {"cast", "x -> out {dtype: dtype}", infer_cast, PF_OP_ELEMENTWISE,
     "pir cast; legacy cast(X) -> Out {dtype=out_dtype} @cast"},
    {"scale", "x, factor -> out {bias: float = 0, bias_after_scale: bool = true}", infer_with_scalars, PF_OP_ELEMENTWISE,
     "pir scale; legacy scale(X, ScaleTensor|scale:f32=1) -> Out"},
    {"clip", "x, min, max -> out", infer_with_scalars, PF_OP_ELEMENTWISE,
     "pir clip; legacy clip(X, Min|min:f32, Max|max:f32) -> Out"},
    {"where", "condition, x, y -> out", infer_where, PF_OP_ELEMENTWISE, "pir where; legacy where(Condition, X, Y) -> Out"},

    BINARY("add", "elementwise_add", infer_broadcast),
    BINARY("subtract", "elementwise_sub", infer_broadcast),
    BINARY("multiply", "elementwise_mul", infer_broadcast),
    BINARY("divide", "elementwise_div", infer_broadcast),
    BINARY("remainder", "elementwise_mod", infer_broadcast),
    BINARY("elementwise_pow", "elementwise_pow", infer_broadcast),
    BINARY("maximum", "elementwise_max", infer_broadcast),
    BINARY("minimum", "elementwise_min", infer_broadcast),
    BINARY("equal", "equal", infer_predicate),
    BINARY("not_equal", "not_equal", infer_predicate),
    BINARY("less_than", "less_than", infer_predicate),
    BINARY("less_equal", "less_equal", infer_predicate),
    BINARY("greater_than", "greater_than", infer_predicate),
    BINARY("greater_equal", "greater_equal", infer_predicate),
    LOGICAL("logical_and"),
    LOGICAL("logical_or"),
    LOGICAL("logical_xor"),
    {"add_n", "xs... -> out", infer_broadcast, PF_OP_ELEMENTWISE, "pir add_n; legacy sum(X) -> Out"},

    REDUCTION("sum", ", dtype: dtype = none", ", dtype=out_dtype"),
    REDUCTION("mean", "", ""),
    REDUCTION("max", "", ""),
    REDUCTION("min", "", ""),
    ARG_EXTREME("argmax", "arg_max"),
    ARG_EXTREME("argmin", "arg_min"),
    {"cumsum", "x, axis -> out {flatten: bool = false, exclusive: bool = false, reverse: bool = false}", infer_cumsum, 0,
     "pir cumsum; legacy cumsum(X, axis:i32=-1) -> Out"},

    {"matmul", "x, y -> out {transpose_x: bool = false, transpose_y: bool = false}", infer_matmul, 0,
     "pir matmul; legacy matmul_v2(X, Y) -> Out {transpose_x=trans_x, transpose_y=trans_y};"
     "legacy matmul(X, Y) -> Out {transpose_x=transpose_X, transpose_y=transpose_Y} @alpha;"
     "pir bmm {transpose_x==false, transpose_y==false}; legacy bmm(X, Y) -> Out {transpose_x==false, transpose_y==false};"
     "legacy mul(X, Y) -> Out {transpose_x==false, transpose_y==false, ?x_num_col_dims:i32=1, ?y_num_col_dims:i32=1} @mul"},
    {"linear_v2", "x, weight, bias -> out {transpose_weight: bool = false}", infer_matmul, 0, "pir linear_v2"},
};
// clang-format on

PF_PLUGIN(cx)
{
    pf_add_ops(cx, OPS, PF_COUNT(OPS));
}
