/* ops_index: ops that index, sort and search tensors. docs/plugins.md explains the columns. */
#include "infer.h"
#include "kit/lowering/reference.h"

// clang-format off
#define RUNNING_EXTREME(name) \
    {name, "x -> out, indices {axis: int = -1, dtype: dtype = i64}", infer_running_extreme, 0, \
     "pir " name "; legacy " name "(x) -> out, indices"}

static const pf_op_def OPS[] = {
    {"gather", "x, index, axis -> out", infer_gather, 0, "pir gather; legacy gather(X, Index, Axis|axis:i32=0) -> Out"},
    {"index_select", "x, index -> out {axis: int = 0}", infer_index_select, 0,
     "pir index_select; legacy index_select(X, Index) -> Out {axis=dim}"},
    {"gather_nd", "x, index -> out", infer_gather_nd, 0, "pir gather_nd; legacy gather_nd(X, Index) -> Out"},
    {"index_sample", "x, index -> out", infer_index_sample, 0, "pir index_sample; legacy index_sample(X, Index) -> Out"},
    {"take_along_axis", "x, index -> out {axis: int}", infer_take_along_axis, 0,
     "pir take_along_axis; legacy take_along_axis(Input, Index) -> Result {axis=Axis}"},
    /* Row i comes from the tensor that index[i] names. */
    {"multiplex", "xs..., index -> out", infer_multiplex, 0, "pir multiplex; legacy multiplex(X, Ids) -> Out"},

    {"scatter", "x, index, updates -> out {overwrite: bool = true}", infer_scatter, 0,
     "pir scatter; legacy scatter(X, Ids, Updates) -> Out"},
    {"scatter_nd_add", "x, index, updates -> out", infer_scatter_nd_add, 0,
     "pir scatter_nd_add; legacy scatter_nd_add(X, Index, Updates) -> Out"},
    {"index_add", "x, index, updates -> out {axis: int = 0}", infer_index_add, 0,
     "pir index_add; legacy index_add(X, Index, AddValue) -> Out"},
    {"put_along_axis", "x, index, values -> out {axis: int, reduce: string = \"assign\", include_self: bool = true}",
     infer_put_along_axis, 0,
     "pir put_along_axis; legacy put_along_axis(Input, Index, Value) -> Result {axis=Axis, reduce=Reduce, include_self=Include_self}"},
    {"index_put", "x, indices..., values -> out {accumulate: bool = false}", infer_index_put, 0,
     "pir index_put; legacy index_put(x, indices, value) -> out"},

    {"nonzero", "x -> out", infer_nonzero, PF_OP_DATA_SIZED, "pir nonzero; legacy where_index(Condition) -> Out"},
    {"masked_select", "x, mask -> out", infer_masked_select, PF_OP_DATA_SIZED, "pir masked_select; legacy masked_select(X, Mask) -> Y"},
    {"masked_fill", "x, mask, value -> out", infer_masked_fill, 0, "pir masked_fill"},
    {"searchsorted", "sorted, values -> out {out_int32: bool = false, right: bool = false}", infer_searchsorted, 0,
     "pir searchsorted; legacy searchsorted(SortedSequence, Values) -> Out"},
    {"unique", "x -> out, firsts, inverse, counts {return_index: bool = false, return_inverse: bool = false,"
     " return_counts: bool = false, axis: ints = [], dtype: dtype = i64, is_sorted: bool = false}", infer_unique, PF_OP_DATA_SIZED,
     "pir unique; legacy unique(X) -> Out, Indices, Index, Counts"},
    {"unique_consecutive", "x -> out, inverse, counts {return_inverse: bool = false, return_counts: bool = false,"
     " axis: ints = [], dtype: dtype = i64}", infer_unique, PF_OP_DATA_SIZED,
     "pir unique_consecutive; legacy unique_consecutive(X) -> Out, Index, Counts"},

    {"topk", "x, k -> out, indices {axis: int = -1, largest: bool = true, sorted: bool = true}", infer_topk, 0,
     "pir topk; legacy top_k_v2(X, K|k:i32=1) -> Out, Indices"},
    /* Gives the k largest elements along the last axis. It orders ties differently from topk. */
    {"topk_v1", "x, k -> out, indices", infer_topk, 0, "legacy top_k(X, K|k:i32=1) -> Out, Indices"},
    {"argsort", "x -> out, indices {axis: int = -1, descending: bool = false, stable: bool = false}", infer_argsort, 0,
     "pir argsort; legacy argsort(X) -> Out, Indices {stable==false}"},
    {"kthvalue", "x -> out, indices {k: int = 1, axis: int = -1, keepdim: bool = false}", infer_kthvalue, 0,
     "pir kthvalue {k:i32>3}; legacy kthvalue(X) -> Out, Indices"},
    {"mode", "x -> out, indices {axis: int = -1, keepdim: bool = false}", infer_mode, 0, "pir mode; legacy mode(X) -> Out, Indices"},
    {"median", "x -> out {axis: ints = [], keepdim: bool = false, mode: string = \"avg\"}", infer_median, 0,
     "pir median -> Out, ~Indices:0 {axis:intarray}"},
    RUNNING_EXTREME("cummax"),
    RUNNING_EXTREME("cummin"),
};
// clang-format on

PF_PLUGIN(cx)
{
    pf_add_ops(cx, OPS, PF_COUNT(OPS));
    add_reference_lowerings(cx);
}
