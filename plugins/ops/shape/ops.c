/* ops_shape: ops that make, measure and rearrange tensors. docs/plugins.md explains the columns. */
#include "infer.h"
#include "kit/lowering/reference.h"
#include "kit/ops/shapes.h"

// clang-format off
#define COPY_TO_DEVICE(name) \
    {name, "x -> out {dst_place_type: int = 0}", infer_like_first_operand, 0, "pir " name "; legacy " name "(X) -> Out"}

static const pf_op_def OPS[] = {
    {"assign", "x -> out", infer_like_first_operand, PF_OP_ARRAYS, "pir assign; pir assign_array; legacy assign(X) -> Out"},
    {"c_identity", "x -> out {ring_id: int = 0, use_calc_stream: bool = false, use_model_parallel: bool = true}",
     infer_like_first_operand, 0, "pir c_identity; legacy c_identity(X) -> Out"},
    /* x.detach(), x.cpu() and similar calls, whose result equals x. */
    {"share_data", "x -> out", infer_like_first_operand, 0,
     "pir share_data_ @in_place; pir share_data; legacy share_data(X) -> Out"},
    COPY_TO_DEVICE("memcpy"),
    COPY_TO_DEVICE("memcpy_d2h"),
    COPY_TO_DEVICE("memcpy_h2d"),
    /* Paddle logs x. Passforge only forwards it. */
    {"print", "x -> out {first_n: int = -1, message: string = \"\", summarize: int = 20, print_tensor_name: bool = true,"
     " print_tensor_type: bool = true, print_tensor_shape: bool = true, print_tensor_layout: bool = true,"
     " print_tensor_lod: bool = true, print_phase: string = \"BOTH\", is_forward: bool = true}",
     infer_like_first_operand, PF_OP_EFFECTS | PF_OP_NO_FOLD, "pir print; legacy print(In) -> Out"},
    /* Paddle logs the data before it fails. */
    {"assert", "condition, data...? -> {summarize: int = -1}", NULL, PF_OP_EFFECTS | PF_OP_NO_FOLD,
     "pir assert {summarize:i64}; legacy assert(Cond, Data) {summarize:i64}"},
    {"select_input", "mask, choices... -> out", infer_choice, PF_OP_ARRAYS,
     "pir select_input @flat; legacy select_input(Mask, X) -> Out"},
    /* The value of a variable before a loop or branch first writes it. */
    {"undefined", "-> out", NULL, PF_OP_NO_FOLD | PF_OP_DATA_SIZED, NULL},
    /* A shape or list of bounds that files give as one tensor for each element. */
    {"int_list", "items... -> out", infer_int_list, PF_OP_NO_FOLD, NULL},

    {"shape", "x -> out", infer_shape, 0, "pir shape; legacy shape(Input) -> Out"},
    {"shape64", "x -> out", infer_shape, 0, "pir shape64"},
    {"full", "value, shape -> out {dtype: dtype = f32}", infer_full, 0,
     "pir full_with_tensor; legacy fill_constant(ValueTensor|value:f32=0, ShapeTensor|ShapeTensorList[]|shape:i64s) -> Out"
     " {?force_cpu:bool=false} @fill"},
    {"full_like", "x, value -> out {dtype: dtype = none}", infer_full_like, 0,
     "pir full_like {?place:place}; legacy fill_any_like(X, value:f32=0) -> Out; legacy fill_zeros_like(X, value:f32=0) -> Out"},

    /* A 0 in the shape copies x's size along that axis. With release 3 it does so only if x is not empty. */
    {"reshape", "x, shape -> out {release: int = 3}", infer_reshape, 0,
     "pir reshape; legacy reshape2(X, ShapeTensor[]|Shape|shape:i32s) -> Out, ~XShape; legacy reshape(X, Shape|shape:i32s) -> Out;"
     "pir legacy_reshape -> Out, ~XShape"},
    {"squeeze", "x, axes -> out", infer_squeeze, 0,
     "pir squeeze; legacy squeeze2(X, axes:i32s) -> Out, ~XShape; legacy squeeze(X, axes:i32s) -> Out"},
    {"unsqueeze", "x, axes -> out", infer_unsqueeze, 0,
     "pir unsqueeze; legacy unsqueeze2(X, AxesTensorList[]|AxesTensor|axes:i32s) -> Out, ~XShape;"
     "legacy unsqueeze(X, AxesTensorList[]|AxesTensor|axes:i32s) -> Out"},
    {"flatten", "x -> out {start_axis: int = 1, stop_axis: int = 1}", infer_flatten, 0,
     "pir flatten; legacy flatten_contiguous_range(X) -> Out, ~XShape"},
    {"flatten2", "x -> matrix {axis: int = 1}", infer_flatten2, 0, "legacy flatten2(X) -> Out, ~XShape; legacy flatten(X) -> Out"},
    {"transpose", "x -> out {perm: ints}", infer_transpose, 0,
     "pir transpose; legacy transpose2(X) -> Out, ~XShape {perm=axis}; legacy transpose(X) -> Out {perm=axis}"},
    {"slice", "x, starts, ends -> out {axes: ints, infer_flags: ints = [], decrease_axis: ints = []}", infer_slice, 0,
     "pir slice {axes:i64s, infer_flags:i64s, decrease_axis:i64s};"
     "legacy slice(Input, StartsTensorList[]|StartsTensor|starts:i32s, EndsTensorList[]|EndsTensor|ends:i32s) -> Out"},
    {"strided_slice", "x, starts, ends, steps -> out {axes: ints, decrease_axis: ints = [], bounds: string = \"python\"}",
     infer_strided_slice, 0,
     "pir strided_slice {decrease_axis==[], bounds==python};"
     "legacy strided_slice(Input, StartsTensorList[]|StartsTensor|starts:i32s, EndsTensorList[]|EndsTensor|ends:i32s,"
     " StridesTensorList[]|StridesTensor|strides:i32s) -> Out {bounds==paddle2} @infer_flags"},
    {"concat", "xs..., axis -> out", infer_concat, 0, "pir concat; legacy concat(X, AxisTensor|axis:i32=0) -> Out"},
    {"stack", "xs... -> out {axis: int = 0}", infer_stack, 0, "pir stack; legacy stack(X) -> Y"},
    {"split", "x, sections, axis -> outs...", infer_split, 0,
     "pir split; legacy split(X, SectionsTensorList[]|sections:i32s, AxisTensor|axis:i32=0) -> Out {+num:i32=0}"},
    {"split_with_num", "x, axis -> outs... {num: int}", infer_split, 0,
     "pir split_with_num; legacy split(X, AxisTensor|axis:i32=0) -> Out {+sections:i32s}"},
    {"expand", "x, shape -> out", infer_expand, 0,
     "pir expand; legacy expand_v2(X, Shape|expand_shapes_tensor[]|shape:i32s) -> Out"},
    {"tile", "x, repeats -> out", infer_tile, 0,
     "pir tile; legacy tile(X, RepeatTimes|repeat_times_tensor[]|repeat_times:i32s) -> Out;"
     "legacy expand(X, ExpandTimes|expand_times_tensor[]|expand_times:i32s) -> Out"},
    {"pad", "x, value -> out {paddings: ints}", infer_pad, 0, "pir pad; legacy pad(X, pad_value:f32=0) -> Out"},
    {"pad3d", "x, paddings -> out {mode: string = \"constant\", pad_value: float = 0, data_format: string = \"NCDHW\"}",
     infer_pad, 0, "pir pad3d {pad_value:f32>4}; legacy pad3d(X, Paddings|paddings:i32s) -> Out {pad_value=value}"},
    {"embedding", "ids, table -> out {padding_idx: int = -1, sparse: bool = false}", infer_embedding, 0,
     "pir embedding {padding_idx:i64}; pir embedding_with_scaled_gradient {padding_idx:i64, sparse==false};"
     "legacy lookup_table_v2(Ids, W) -> Out {padding_idx:i64, sparse=is_sparse}"},
};
// clang-format on

PF_PLUGIN(cx)
{
    pf_add_ops(cx, OPS, PF_COUNT(OPS));
    add_reference_lowerings(cx);
}
