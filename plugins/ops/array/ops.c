/* ops_array: tensor arrays, in which loops collect their results. An array is an immutable value, so a write
 * produces a new array. An array's type gives the dtype and rank of its elements, but not their sizes. */
#include "kit/lowering/reference.h"
#include "kit/ops/shapes.h"

static pf_type array_of(pf_dtype dtype, int rank)
{
    pf_type type = pf_tensor_type(dtype, rank, NULL);
    type.kind = PF_ARRAY;
    return type;
}

/* Returns the first operand's type, and checks that no other operand is an array. */
static pf_type array_operand(pf_ctx *cx, pf_op op)
{
    for (size_t i = 0; i < pf_operand_count(cx, op); i++)
        if (pf_operand_type(cx, op, i).kind != (i ? PF_TENSOR : PF_ARRAY))
            pf_fail(cx, "operand %zu is %s, not %s", i, pf_type_text(cx, pf_operand_type(cx, op, i)),
                    i ? "a tensor" : "an array");
    return pf_operand_type(cx, op, 0);
}

static void check_indices(pf_ctx *cx, pf_op op, size_t first)
{
    for (size_t i = first; i < pf_operand_count(cx, op); i++) {
        pf_type index = pf_operand_type(cx, op, i);
        same_size(cx, pf_element_count(&index), 1, "the elements of an index, and one,");
    }
}

/* An array made from a Python list has no dtype attribute, so it takes the dtype that the file declares. */
static pf_status infer_create(pf_ctx *cx, pf_op op)
{
    pf_type declared = pf_type_of(cx, pf_result(cx, op, 0));
    pf_dtype dtype = pf_attr_dtype(cx, op, "dtype");
    return set_result(cx, op, array_of(dtype ? dtype : declared.dtype, declared.rank));
}

static pf_status infer_write(pf_ctx *cx, pf_op op)
{
    pf_type array = array_operand(cx, op), x = pf_operand_type(cx, op, 1);
    bool empty = pf_op_is(cx, pf_producer(cx, pf_operand(cx, op, 0)), "create_array");
    check_indices(cx, op, 2);
    return set_result(cx, op, array_of(x.dtype, empty || array.rank == x.rank ? x.rank : PF_UNKNOWN));
}

static pf_status infer_read(pf_ctx *cx, pf_op op)
{
    pf_type array = array_operand(cx, op);
    check_indices(cx, op, 1);
    return set_unsized_result(cx, op, array.dtype, array.rank);
}

static pf_status infer_slice(pf_ctx *cx, pf_op op)
{
    check_indices(cx, op, 1);
    return set_result(cx, op, array_operand(cx, op));
}

static pf_status infer_pop(pf_ctx *cx, pf_op op)
{
    pf_type array = array_operand(cx, op);
    pf_set_type(cx, pf_result(cx, op, 1), pf_tensor_type(array.dtype, array.rank, NULL));
    return set_result(cx, op, array);
}

static pf_status infer_length(pf_ctx *cx, pf_op op)
{
    array_operand(cx, op);
    return set_result(cx, op, pf_tensor_type(PF_I64, 1, &(int64_t){1}));
}

static pf_status infer_join(pf_ctx *cx, pf_op op)
{
    pf_type array = array_operand(cx, op);
    int rank = array.rank + pf_attr_bool(cx, op, "use_stack");
    pf_set_type(cx, pf_result(cx, op, 1), pf_tensor_type(PF_I32, 1, NULL));
    return set_unsized_result(cx, op, array.dtype, array.rank == PF_UNKNOWN || !rank ? PF_UNKNOWN : rank);
}

static pf_status infer_like_array(pf_ctx *cx, pf_op op)
{
    for (size_t i = 0; i < (pf_op_is(cx, op, "add_n_array") ? pf_operand_count(cx, op) : 1); i++)
        if (pf_operand_type(cx, op, i).kind != PF_ARRAY)
            return pf_fail(cx, "operand %zu is %s, not an array", i,
                           pf_type_text(cx, pf_operand_type(cx, op, i)));
    return infer_like_first_operand(cx, op);
}

static pf_status infer_sentences(pf_ctx *cx, pf_op op)
{
    for (size_t i = 0; i < 2; i++) {
        pf_type steps = pf_operand_type(cx, op, i);
        if (steps.kind != PF_ARRAY)
            return pf_fail(cx, "operand %zu is %s, not an array", i, pf_type_text(cx, steps));
        pf_set_type(cx, pf_result(cx, op, i), pf_tensor_type(steps.dtype, 1, NULL));
    }
    return pf_check(cx);
}

// clang-format off
#define TRAITS (PF_OP_ARRAYS | PF_OP_NO_FOLD)
#define BOUND(Name, name) #Name "TensorList[]|" #Name "Tensor|" #name ":i32s"

static const pf_op_def OPS[] = {
    {"create_array", "-> array {dtype: dtype = none}", infer_create, TRAITS, "pir create_array"},
    {"array_write", "array, x, index -> array", infer_write, TRAITS,
     "pir array_write_ @in_place; legacy write_to_array(<Out, X, I) -> Out"},
    {"array_read", "array, index -> out", infer_read, TRAITS, "pir array_read; legacy read_from_array(X, I) -> Out"},
    {"array_pop", "array -> array, element {index: int = -1}", infer_pop, TRAITS, "pir array_pop @in_place"},
    {"array_length", "array -> out", infer_length, TRAITS, "pir array_length; legacy lod_array_length(X) -> Out"},
    {"array_to_tensor", "array -> out, sizes {axis: int = 0, use_stack: bool = false}", infer_join, TRAITS,
     "pir array_to_tensor; legacy tensor_array_to_tensor(X) -> Out, OutIndex"},
    {"slice_array", "array, start, end -> array", infer_slice, TRAITS,
     "pir slice_array;"
     "legacy slice(Input, " BOUND(Starts, starts) ", " BOUND(Ends, ends) ") -> Out {?axes:i32s=0} @array_part"},
    /* Unlike array_read, this op counts a negative index from the end. */
    {"slice_array_dense", "array, index -> out", infer_read, TRAITS,
     "pir slice_array_dense;"
     "legacy slice(Input, " BOUND(Starts, starts) ") -> Out {?axes:i32s=0, ?ends:i32s=1, ?decrease_axis:i32s=0} @array_element"},
    {"beam_search_decode", "ids, scores -> ids, scores {beam_size: int, end_id: int}", infer_sentences, TRAITS,
     "pir beam_search_decode; legacy beam_search_decode(Ids, Scores) -> SentenceIds, SentenceScores"},

    /* The gradients of the ops above are made of these. */
    {"create_array_like", "like -> array {val: float = 0}", infer_like_array, TRAITS, "pir create_array_like"},
    {"add_n_array", "arrays... -> array", infer_like_array, TRAITS, "pir add_n_array"},
    {"tensor_to_array", "like, x -> array {axis: int = 0, use_stack: bool = false}", infer_like_array, TRAITS, "pir tensor_to_array"},
};
// clang-format on

PF_PLUGIN(cx)
{
    pf_add_ops(cx, OPS, PF_COUNT(OPS));
    add_reference_lowerings(cx);
}
