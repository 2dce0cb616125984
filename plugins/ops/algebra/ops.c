/* ops_algebra: composite products, norms, diagonals, shifts and statistics. docs/plugins.md explains the
 * columns. */
#include "decompose.h"

// clang-format off
#define MAPPED(name, slots) "pir " name "; legacy " name slots
#define SHIFT(name) COMPOSITE(name, "x, y -> out {is_arithmetic: bool = true}", decompose_shift, "pir " name)
#define TRIANGLE(name, names) \
    COMPOSITE(name, "-> out {rows: int, cols: int, offset: int = 0, dtype: dtype = i64}", decompose_triangle_indices, \
              "pir " name " {" names "?place:place}; legacy " name "() -> out {" names "offset}")
#define PARTIAL(name) COMPOSITE(name, "xs... -> out {start_index: int = 0, length: int = -1}", decompose_partial, MAPPED(name, "(X) -> Out"))
#define MEDIAN "x -> out, indices {axis: ints = [], keepdim: bool = false, mode: string = \"avg\"}"

static const pf_op_def OPS[] = {
    COMPOSITE("baddbmm", "input, x, y -> out {beta: float = 1, alpha: float = 1}", decompose_baddbmm, "pir baddbmm"),
    COMPOSITE("kron", "x, y -> out", decompose_kron, MAPPED("kron", "(X, Y) -> Out")),
    COMPOSITE("multi_dot", "xs... -> out", decompose_multi_dot, MAPPED("multi_dot", "(X) -> Out")),
    /* Paddle 3 translates the legacy ops matmul and mul to these two. */
    COMPOSITE("legacy_matmul", "x, y -> out {transpose_x: bool = false, transpose_y: bool = false, alpha: float = 1}",
              decompose_scaled_matmul, "pir legacy_matmul"),
    COMPOSITE("matmul_with_flatten", "x, y -> out {x_num_col_dims: int = 1, y_num_col_dims: int = 1}", decompose_flattening_matmul,
              "pir matmul_with_flatten"),
    COMPOSITE("l1_norm", "x -> out", decompose_l1_norm, MAPPED("l1_norm", "(X) -> Out")),
    COMPOSITE("squared_l2_norm", "x -> out", decompose_squared_l2_norm, MAPPED("squared_l2_norm", "(X) -> Out")),
    COMPOSITE("renorm", "x -> out {p: float, axis: int, max_norm: float}", decompose_renorm, MAPPED("renorm", "(X) -> Out")),

    COMPOSITE("trace", "x -> out {offset: int = 0, axis1: int = 0, axis2: int = 1, sorts_axes: bool = false}", decompose_trace,
              "pir trace {sorts_axes==false}; legacy trace(Input) -> Out {sorts_axes==true}"),
    TRIANGLE("tril_indices", ""),
    TRIANGLE("triu_indices", "rows=row, cols=col, "),
    COMPOSITE("fill", "x, value -> out", decompose_fill, "pir fill"),
    COMPOSITE("fill_diagonal", "x -> out {value: float = 0, offset: int = 0, wrap: bool = false}", decompose_fill_diagonal,
              MAPPED("fill_diagonal", "(X) -> Out")),
    COMPOSITE("fill_diagonal_tensor", "x, y -> out {offset: int = 0, dim1: int = 0, dim2: int = 1}", decompose_fill_diagonal_tensor,
              "pir fill_diagonal_tensor {offset:i64}; legacy fill_diagonal_tensor(X, Y) -> Out {offset:i64}"),
    COMPOSITE("logspace", "start, stop, count, base -> out {dtype: dtype = f32}", decompose_logspace,
              "pir logspace {?place:place}; legacy logspace(Start, Stop, Num, Base) -> Out"),

    SHIFT("bitwise_left_shift"),
    SHIFT("bitwise_right_shift"),
    COMPOSITE("shard_index", "x -> out {index_num: int, nshards: int, shard_id: int, ignore_value: int = -1}", decompose_shard_index,
              MAPPED("shard_index", "(X) -> Out")),
    COMPOSITE("dequantize_abs_max", "x, scale -> out {max_range: float}", decompose_dequantize_abs_max,
              MAPPED("dequantize_abs_max", "(X, Scale) -> Out")),
    COMPOSITE("dequantize_log", "x, table -> out", decompose_dequantize_log, MAPPED("dequantize_log", "(X, Dict) -> Out")),

    COMPOSITE("bincount", "x, weights?, min_length -> out", decompose_bincount, MAPPED("bincount", "(X, Weights, minlength:i32=0) -> Out")),
    COMPOSITE("histogram", "x, weights? -> out {bins: int = 100, min: float = 0, max: float = 0, density: bool = false}", decompose_histogram,
              "pir histogram {bins:i64}; legacy histogram(X, -) -> Out {bins:i64, min:i32, max:i32, density==false}"),
    COMPOSITE("nansum", "x -> out {axis: ints = [], dtype: dtype = none, keepdim: bool = false}", decompose_nansum, "pir nansum {axis:intarray}"),
    COMPOSITE("variance", "x -> out {axis: ints = [], keepdim: bool = false}", decompose_variance, "pir variance {axis:i64s}"),
    COMPOSITE("reduce_as", "x, like -> out", decompose_reduce_as, "pir reduce_as"),
    COMPOSITE("nanmedian", MEDIAN, decompose_median,
              "pir nanmedian {axis:intarray}; legacy nanmedian(X) -> Out, -, ~MedianIndex:0 {mode==avg}"),
    COMPOSITE("median_with_indices", MEDIAN, decompose_median, "pir median {axis:intarray} @side_outputs"),
    COMPOSITE("accuracy", "scores, guesses, labels -> accuracy, correct, total", decompose_accuracy,
              MAPPED("accuracy", "(Out, Indices, Label) -> Accuracy, Correct, Total")),

    COMPOSITE("cvm", "x, counts -> out {use_cvm: bool = true}", decompose_cvm, MAPPED("cvm", "(X, CVM) -> Y")),
    PARTIAL("partial_concat"),
    PARTIAL("partial_sum"),
    COMPOSITE("add_position_encoding", "x -> out {alpha: float = 1, beta: float = 1}", decompose_position_encoding,
              MAPPED("add_position_encoding", "(X) -> Out")),
};
// clang-format on

PF_PLUGIN(cx)
{
    pf_add_ops(cx, OPS, PF_COUNT(OPS));
}
