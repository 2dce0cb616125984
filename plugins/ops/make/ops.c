/* ops_make: ops that make tensors from numbers, or from copies of another's elements. docs/plugins.md
 * explains the columns. */
#include "infer.h"
#include "kit/lowering/reference.h"

/* Legacy files give an element type as a code: -1 is none, and 5 is f32. */
// clang-format off
static const pf_op_def OPS[] = {
    {"numel", "x -> out", infer_numel, 0, "pir numel; legacy size(Input) -> Out"},
    {"is_empty", "x -> out", infer_is_empty, 0, "pir is_empty; legacy is_empty(X) -> Out"},
    {"empty", "shape -> out {dtype: dtype = f32}", infer_from_shape, 0,
     "pir empty {?place:place}; legacy empty(ShapeTensor|ShapeTensorList[]|shape:i64s) -> Out"},
    {"empty_like", "x -> out {dtype: dtype = none}", infer_empty_like, 0, "pir empty_like {?place:place}"},
    {"full_batch_size_like",
     "x -> out {shape: ints, dtype: dtype = f32, value: float = 0, input_dim_idx: int = 0, output_dim_idx: int = 0,"
     " str_value: string = \"\"}", infer_batch_size_like, PF_OP_NO_FOLD | PF_OP_DATA_SIZED,
     "pir full_batch_size_like {value:f64, ?place:place}; legacy fill_constant_batch_size_like(Input) -> Out"},
    {"arange", "start, end, step -> out {dtype: dtype = none}", infer_arange, 0,
     "pir arange {?place:place}; legacy range(Start, End, Step) -> Out {dtype==-1}"},
    {"linspace", "start, stop, count -> out {dtype: dtype = f32}", infer_linspace, 0,
     "pir linspace {?place:place}; legacy linspace(Start, Stop, Num) -> Out"},
    {"eye", "rows, columns -> out {dtype: dtype = f32}", infer_eye, 0,
     "pir eye {?place:place}; legacy eye(num_rows:i64, num_columns:i64=-1) -> Out"},
    {"one_hot", "x, depth -> out {dtype: dtype = f32, allow_out_of_range: bool = false}", infer_one_hot, 0,
     "pir one_hot {dtype==5, allow_out_of_range==false}; legacy one_hot_v2(X, depth_tensor|depth:i32) -> Out"},
    /* The classes replace x's last axis, which has size 1. */
    {"one_hot_v1", "x, depth -> out {dtype: dtype = f32, allow_out_of_range: bool = false}", infer_one_hot, 0,
     "legacy one_hot(X, depth_tensor|depth:i32) -> Out"},

    /* These legacy ops use a ShapeTensor only if `shape` is empty. */
    {"uniform", "shape, min, max -> out {dtype: dtype = f32, seed: int = 0}", infer_uniform, PF_OP_NO_FOLD,
     "pir uniform {?place:place};"
     "legacy uniform_random(ShapeTensorList[]|ShapeTensor, min:f32=-1, max:f32=1) -> Out {+shape:i64s, +diag_num:i32=0};"
     "legacy uniform_random(ShapeTensorList[]|shape:i64s, min:f32=-1, max:f32=1) -> Out {+diag_num:i32=0}"},
    {"gaussian", "shape -> out {mean: float = 0, std: float = 1, seed: int = 0, dtype: dtype = f32}", infer_from_shape,
     PF_OP_NO_FOLD, "pir gaussian {?place:place}; legacy gaussian_random(ShapeTensorList[]|ShapeTensor) -> Out {+shape:i64s};"
     "legacy gaussian_random(ShapeTensorList[]|shape:i64s) -> Out"},
    {"randint", "shape -> out {low: int, high: int, dtype: dtype = i64, seed: int = 0}", infer_randint, PF_OP_NO_FOLD,
     "pir randint {seed==0, ?place:place}; legacy randint(ShapeTensorList[]|ShapeTensor) -> Out {+shape:i64s};"
     "legacy randint(ShapeTensorList[]|shape:i64s) -> Out"},
    {"randperm", "-> out {n: int, dtype: dtype = i64, seed: int = 0}", infer_randperm, PF_OP_NO_FOLD,
     "pir randperm {seed==0, ?place:place}; legacy randperm() -> Out"},

    {"flip", "x -> out {axis: ints}", infer_flip, 0, "pir flip; legacy flip(X) -> Out"},
    {"reverse", "x, axes -> out", infer_reverse, 0, "pir reverse; legacy reverse(X, axis:i32s) -> Out"},
    {"roll", "x, shifts -> out {axis: ints = []}", infer_roll, 0,
     "pir roll {axis:i64s}; legacy roll(X, ShiftsTensor|shifts:i64s) -> Out {axis:i64s}"},
    {"crop", "x, shape, offsets -> out", infer_crop, 0,
     "pir crop; legacy crop_tensor(X, ShapeTensor[]|Shape|shape:i32s, Offsets|OffsetsTensor[]|offsets:i32s) -> Out"},
    {"legacy_crop", "x, like?, offsets -> out {shape: ints = []}", infer_legacy_crop, 0,
     "legacy crop(X, Y, Offsets|offsets:i32s) -> Out"},
    {"unbind", "x -> outs... {axis: int = 0}", infer_unbind, 0, "pir unbind; legacy unbind(X) -> Out"},
    {"unstack", "x -> outs... {axis: int = 0, num: int = 0}", infer_unbind, 0, "pir unstack; legacy unstack(X) -> Y"},

    {"expand_as", "x, like? -> out {target_shape: ints = []}", infer_expand_as, 0,
     "pir expand_as {target_shape:i32s>2}; legacy expand_as_v2(X, Y) -> Out"},
    /* Paddle 1's expand_as repeats any size that divides the other's. */
    {"tile_as", "x, like -> out", infer_tile_as, 0, "legacy expand_as(X, target_tensor) -> Out"},
    {"broadcast_tensors", "xs... -> outs...", infer_broadcast_tensors, 0,
     "pir broadcast_tensors; legacy broadcast_tensors(X) -> Out"},
    {"meshgrid", "xs... -> outs...", infer_meshgrid, 0, "pir meshgrid; legacy meshgrid(X) -> Out"},
    {"repeat_interleave", "x -> out {repeats: int, axis: int = 0}", infer_repeat_interleave, 0,
     "pir repeat_interleave {?output_size:i64=-1}; legacy repeat_interleave(X) -> Out {repeats=Repeats, axis=dim}"},
    {"repeat_interleave_with_tensor_index", "x, repeats -> out {axis: int = 0}", infer_repeat_interleave, 0,
     "pir repeat_interleave_with_tensor_index {?output_size:i64=-1};"
     "legacy repeat_interleave(X, RepeatsTensor) -> Out {axis=dim, ?Repeats:i32=0}"},

    {"triu", "x -> out {diagonal: int = 0}", infer_triangle, 0, "pir triu; legacy tril_triu(X) -> Out {+lower:bool=false}"},
    {"tril", "x -> out {diagonal: int = 0}", infer_triangle, 0, "pir tril; legacy tril_triu(X) -> Out {+lower:bool=true}"},
    {"diag", "x -> out {offset: int = 0, padding_value: float = 0}", infer_diag, 0,
     "pir diag; legacy diag_v2(X) -> Out; legacy diag(Diagonal) -> Out {offset==0, padding_value==0}"},
    {"diagonal", "x -> out {offset: int = 0, axis1: int = 0, axis2: int = 1}", infer_diagonal, 0,
     "pir diagonal; legacy diagonal(Input) -> Out"},
    {"diag_embed", "x -> out {offset: int = 0, dim1: int = -2, dim2: int = -1}", infer_diag_embed, 0,
     "pir diag_embed; legacy diag_embed(Input) -> Out"},
};
// clang-format on

PF_PLUGIN(cx)
{
    pf_add_ops(cx, OPS, PF_COUNT(OPS));
    add_reference_lowerings(cx);
}
