/* Computes an op in another dtype, between casts, where that changes no result. */
#include "rewrites.h"
#include "traits.h"

/* These ops only copy or compare elements, so they can run in any dtype that holds the elements. */
static const char SELECTING[] =
    "assign concat stack split split_with_num unbind unstack slice strided_slice set_value reshape squeeze "
    "unsqueeze "
    "flatten flatten2 transpose expand expand_as tile flip reverse roll tril triu meshgrid broadcast_tensors "
    "diagonal "
    "repeat_interleave repeat_interleave_with_tensor_index pixel_shuffle pixel_unshuffle channel_shuffle "
    "gather "
    "gather_nd index_select index_sample take_along_axis embedding masked_select masked_fill where nonzero "
    "shape "
    "shape64 numel equal not_equal less_than less_equal greater_than greater_equal equal_all maximum minimum "
    "max min "
    "amax amin argmax argmin argsort topk kthvalue searchsorted unique unique_consecutive sign relu";
/* These ops can run on wider integers, since a cast back gives the narrow result. */
static const char MODULAR[] =
    "add subtract multiply divide floor_divide remainder trunc_divide abs square sum prod "
    "cumsum cumprod matmul dot add_n bitwise_and bitwise_or bitwise_xor scatter "
    "scatter_nd_add index_add put_along_axis index_put";

static bool holds(pf_dtype wide, pf_dtype narrow)
{
    if (wide == narrow)
        return false;
    if (pf_is_float(narrow))
        return pf_is_float(wide) && pf_dtype_size(wide) > pf_dtype_size(narrow);
    return pf_is_integer(narrow) && pf_dtype_size(wide) > pf_dtype_size(narrow);
}

static bool is_index_operand(const char *name)
{
    return has_word("index indices ids lengths", name) || is_index_parameter(name);
}

static bool is_data_operand(const char *name)
{
    return !is_index_operand(name) && !has_word("condition mask", name);
}

/* Casts the operands of dtype `from` whose names are `chosen`. Returns whether there were any. */
static bool cast_operands(pf_ctx *cx, pf_op op, value_list operands, bool (*chosen)(const char *name),
                          pf_dtype from, pf_dtype to)
{
    bool found = false;
    for (size_t position = 0; position < pf_schema_of(cx, op)->operand_count && !pf_check(cx); position++) {
        pf_range members = pf_operands_at(cx, op, position);
        for (size_t i = members.first; i < members.first + members.count; i++) {
            pf_type type = pf_operand_type(cx, op, i);
            if (type.dtype != from || type.kind != PF_TENSOR || !chosen(operand_name(cx, op, position)))
                continue;
            bool nonnegative = chosen == is_index_operand && is_nonnegative(cx, operands.at[i]);
            operands.at[i] = build_cast(cx, operands.at[i], to);
            if (nonnegative)
                assume_nonnegative(cx, operands.at[i]);
            found = true;
        }
    }
    return found;
}

static bool cast_results_back(pf_ctx *cx, pf_op op, pf_op made, pf_value *results)
{
    for (size_t i = 0; i < pf_result_count(cx, op); i++) {
        pf_dtype dtype = pf_type_of(cx, pf_result(cx, op, i)).dtype;
        results[i] = dtype ? build_cast(cx, pf_result(cx, made, i), dtype) : pf_result(cx, made, i);
    }
    return true;
}

static pf_dtype data_dtype(pf_ctx *cx, pf_op op)
{
    return pf_operand_type(cx, op, has_word("where embedding", pf_op_name(cx, op))).dtype;
}

static bool may_compute_in(pf_ctx *cx, pf_op op, pf_dtype wide)
{
    const char *name = pf_op_name(cx, op);
    pf_dtype own = data_dtype(cx, op);
    if (!holds(wide, own) || pf_op_is(cx, op, "cast"))
        return false;
    return pf_is_float(own) ? wide == PF_F32
                            : has_word(SELECTING, name) ||
                                  (pf_is_integer(wide) && own != PF_BOOL && has_word(MODULAR, name));
}

static bool compute_in(pf_ctx *cx, pf_op op, pf_dtype wide, pf_value *results)
{
    value_list operands = operands_of(cx, op);
    if (!may_compute_in(cx, op, wide) ||
        !cast_operands(cx, op, operands, is_data_operand, data_dtype(cx, op), wide))
        return false;
    pf_attr dtype = pf_attr_of(cx, op, "dtype"), widened = pf_dtype_attr("dtype", wide);
    bool names_own = dtype.kind == PF_ATTR_DTYPE && dtype.integer == data_dtype(cx, op) &&
                     !has_word("argmax argmin unique unique_consecutive", pf_op_name(cx, op));
    return cast_results_back(cx, op, build_changed(cx, op, operands, &widened, names_own), results);
}

/* Splits a cast in two. The middle dtype must hold the source, or hold the result and be an integer or float
 * as it is. */
static bool cast_through(pf_ctx *cx, pf_op op, pf_dtype middle, pf_value *results)
{
    pf_dtype from = pf_operand_type(cx, op, 0).dtype, to = pf_attr_dtype(cx, op, "dtype");
    bool like_result = holds(middle, to) && to != PF_BOOL && pf_is_float(middle) == pf_is_float(to);
    if (middle == from || middle == to || !(holds(middle, from) || like_result))
        return false;
    results[0] = build_cast(cx, build_cast(cx, pf_operand(cx, op, 0), middle), to);
    return true;
}

/* Makes the result in another dtype and casts it, for an op whose attribute names its result's dtype. */
static bool make_in(pf_ctx *cx, pf_op op, pf_dtype other, pf_value *results)
{
    const char *name = pf_op_name(cx, op);
    pf_dtype own = pf_type_of(cx, pf_result(cx, op, 0)).dtype;
    bool zeros_and_ones = has_word("eye one_hot one_hot_v1 sequence_mask", name);
    bool indices = has_word("argmax argmin", name) && pf_is_integer(other);
    bool fills = has_word("full full_like arange linspace", name) && holds(other, own) && own != PF_BOOL &&
                 pf_is_float(other) == pf_is_float(own);
    bool fills_bools = has_word("full full_like", name) && own == PF_BOOL && other == PF_F32;
    if (other == own || !(zeros_and_ones || indices || fills || fills_bools))
        return false;
    pf_attr dtype = pf_dtype_attr(pf_op_is(cx, op, "sequence_mask") ? "out_dtype" : "dtype", other);
    return cast_results_back(cx, op, build_changed(cx, op, operands_of(cx, op), &dtype, 1), results);
}

static bool go_through(pf_ctx *cx, pf_op op, pf_dtype dtype, pf_value *results)
{
    return pf_op_is(cx, op, "cast") ? cast_through(cx, op, dtype, results)
                                    : compute_in(cx, op, dtype, results);
}

#define IN_DTYPE(name, function, dtype)                       \
    static bool name(pf_ctx *cx, pf_op op, pf_value *results) \
    {                                                         \
        return function(cx, op, dtype, results);              \
    }
IN_DTYPE(through_i32, go_through, PF_I32)
IN_DTYPE(through_i64, go_through, PF_I64)
IN_DTYPE(through_f32, go_through, PF_F32)
IN_DTYPE(make_i32, make_in, PF_I32)
IN_DTYPE(make_i64, make_in, PF_I64)
IN_DTYPE(make_f32, make_in, PF_F32)

/* Casts index operands. 32 bits can index any tensor that a reader holds, but a slice's bounds may be wider,
 * to mean the end of an axis. */
static bool index_in(pf_ctx *cx, pf_op op, pf_dtype dtype, pf_value *results)
{
    value_list operands = operands_of(cx, op);
    bool bounds = strstr(pf_op_name(cx, op), "slice") || strstr(pf_op_name(cx, op), "set_value");
    if ((bounds && dtype == PF_I32) ||
        !cast_operands(cx, op, operands, is_index_operand, dtype == PF_I32 ? PF_I64 : PF_I32, dtype))
        return false;
    return cast_results_back(cx, op, build_changed(cx, op, operands, NULL, 0), results);
}
IN_DTYPE(index_in_i32, index_in, PF_I32)
IN_DTYPE(index_in_i64, index_in, PF_I64)

/* Casts the operands to the result's dtype. Real functions give floats for integers, and logical ops read any
 * number as a bool. */
static bool cast_operands_to_result(pf_ctx *cx, pf_op op, pf_value *results)
{
    value_list operands = operands_of(cx, op);
    pf_dtype own = data_dtype(cx, op), made = pf_type_of(cx, pf_result(cx, op, 0)).dtype;
    bool real =
        pf_schema_of(cx, op)->def->traits & PF_OP_ELEMENTWISE && pf_is_integer(own) && pf_is_float(made);
    bool logical =
        has_word("logical_and logical_or logical_xor logical_not all any nonzero", pf_op_name(cx, op));
    bool summed = pf_op_is(cx, op, "sum") && made != own && made != PF_BOOL;
    made = logical ? PF_BOOL : made;
    if (own == made || pf_op_is(cx, op, "cast") || !(real || logical || summed) ||
        !cast_operands(cx, op, operands, is_data_operand, own, made))
        return false;
    pf_op like = build_like(cx, op, pf_op_name(cx, op), operands.at, operands.len, "dtype", 1);
    return cast_results_back(cx, op, like, results);
}

/* Scalars such as clip's bounds may have any dtype in PIR. */
static bool cast_scalars_to_f32(pf_ctx *cx, pf_op op, pf_value *results)
{
    value_list operands = operands_of(cx, op);
    pf_dtype own = data_dtype(cx, op);
    bool changed = false;
    for (size_t i = 1; has_word("scale clip pad", pf_op_name(cx, op)) && own == PF_F32 && i < operands.len;
         i++) {
        changed |= pf_operand_type(cx, op, i).dtype != own;
        operands.at[i] = build_cast(cx, operands.at[i], own);
    }
    return changed && give_results(cx, op, build_changed(cx, op, operands, NULL, 0), results);
}

#define INDEX_DTYPES                                                                                       \
    "index.dtype indices.dtype ids.dtype lengths.dtype axis.dtype axes.dtype shape.dtype starts.dtype "    \
    "ends.dtype steps.dtype sections.dtype repeats.dtype shifts.dtype k.dtype paddings.dtype depth.dtype " \
    "size.dtype size_list.dtype count.dtype max_len.dtype offsets.dtype"

const generic_rewrite DTYPE_REWRITES[] = {
    {INDEX_DTYPES, index_in_i32},
    {INDEX_DTYPES, index_in_i64},
    {"factor.dtype min.dtype max.dtype value.dtype", cast_scalars_to_f32},
    {"dtype=", cast_operands_to_result},
    {"dtype=", through_i32},
    {"dtype=", through_i64},
    {"dtype=", through_f32},
    {"dtype=", make_i32},
    {"dtype=", make_i64},
    {"dtype=", make_f32},
    {0},
};
