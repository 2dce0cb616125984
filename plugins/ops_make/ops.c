/* ops_make: ops that make tensors from numbers, or from copies of another's elements. docs/plugins.md
 * explains the columns. */
#include "infer.h"

/* Legacy files give an element type as a code: -1 is none, and 5 is f32. */
// clang-format off
static const pf_op_def OPS[] = {
    {"numel", "x -> out", infer_numel, 0, "pir numel; legacy size(Input) -> Out"},
    {"empty", "shape -> out {dtype: dtype = f32}", infer_from_shape, 0,
     "pir empty {?place:place}; legacy empty(ShapeTensor|ShapeTensorList[]|shape:i64s) -> Out"},
    {"full_batch_size_like",
     "x -> out {shape: ints, dtype: dtype = f32, value: float = 0, input_dim_idx: int = 0, output_dim_idx: int = 0}",
     infer_batch_size_like, 0,
     "pir full_batch_size_like {value:f64, ?place:place}; legacy fill_constant_batch_size_like(Input) -> Out"},
    {"arange", "start, end, step -> out {dtype: dtype = none}", infer_arange, 0,
     "pir arange {?place:place}; legacy range(Start, End, Step) -> Out {dtype==-1}"},
    {"one_hot", "x, depth -> out {dtype: dtype = f32, allow_out_of_range: bool = false}", infer_one_hot, 0,
     "pir one_hot {dtype==5, allow_out_of_range==false}; legacy one_hot_v2(X, depth_tensor|depth:i32) -> Out"},
    /* Its classes take the place of x's last axis, which has size 1. */
    {"one_hot_v1", "x, depth -> out {dtype: dtype = f32, allow_out_of_range: bool = false}", infer_one_hot, 0,
     "legacy one_hot(X, depth_tensor|depth:i32) -> Out"},

    {"flip", "x -> out {axis: ints}", infer_flip, 0, "pir flip; legacy flip(X) -> Out"},
    {"roll", "x, shifts -> out {axis: ints = []}", infer_roll, 0,
     "pir roll {axis:i64s}; legacy roll(X, ShiftsTensor|shifts:i64s) -> Out {axis:i64s}"},
};
// clang-format on

PF_PLUGIN(cx)
{
    pf_add_ops(cx, OPS, PF_COUNT(OPS));
}
