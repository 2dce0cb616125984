/* Shape inference for ops that make a tensor from a few numbers. */
#include "infer.h"
#include "kit/ops/shapes.h"

#include <inttypes.h>
#include <math.h>

static pf_dtype dtype_or(pf_ctx *cx, pf_op op, pf_dtype otherwise)
{
    return pf_attr_dtype(cx, op, "dtype") ? pf_attr_dtype(cx, op, "dtype") : otherwise;
}

/* Checks that an operand has one element, and returns whether its value is known. */
static bool known_scalar(pf_ctx *cx, pf_op op, size_t operand, pf_tensor *scalar)
{
    pf_type type = pf_operand_type(cx, op, operand);
    if (pf_element_count(&type) != 1 && pf_element_count(&type) != PF_UNKNOWN)
        pf_fail(cx, "operand %zu is %s, not one number", operand, pf_type_text(cx, type));
    return !pf_check(cx) && pf_known(cx, pf_operand(cx, op, operand), scalar);
}

static int64_t checked_size(pf_ctx *cx, int64_t size)
{
    if (size < 0)
        pf_fail(cx, "a size cannot be %" PRId64, size);
    return size;
}

static int64_t size_operand(pf_ctx *cx, pf_op op, size_t operand)
{
    pf_tensor size;
    return known_scalar(cx, op, operand, &size) ? checked_size(cx, pf_get_int(cx, &size, 0)) : PF_UNKNOWN;
}

pf_status infer_numel(pf_ctx *cx, pf_op op)
{
    return set_unsized_result(cx, op, PF_I64, 0);
}

pf_status infer_is_empty(pf_ctx *cx, pf_op op)
{
    return set_unsized_result(cx, op, PF_BOOL, 0);
}

pf_status infer_empty_like(pf_ctx *cx, pf_op op)
{
    pf_type type = pf_operand_type(cx, op, 0);
    type.dtype = dtype_or(cx, op, type.dtype);
    return set_result(cx, op, type);
}

/* Exporters leave a -1 in the shape of a placeholder that never runs, so a -1 is an error only at run time.
 */
pf_status infer_from_shape(pf_ctx *cx, pf_op op)
{
    pf_type type = pf_tensor_type(dtype_or(cx, op, PF_F32), list_length(cx, pf_operand(cx, op, 0)), NULL);
    for (int axis = pf_known_ints(cx, pf_operand(cx, op, 0), type.dims, PF_MAX_RANK); axis-- > 0;)
        type.dims[axis] = type.dims[axis] < 0 ? PF_UNKNOWN : type.dims[axis];
    return set_result(cx, op, type);
}

/* The first axis may be a batch of sequences, whose number is known only at run time. */
pf_status infer_batch_size_like(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    pf_ints shape = pf_attr_ints(cx, op, "shape");
    if (!shape.len || shape.len > PF_MAX_RANK || x.rank == 0)
        return pf_fail(cx, "its input and its shape must have from 1 to %d axes", PF_MAX_RANK);
    pf_type out = pf_tensor_type(dtype_or(cx, op, PF_F32), (int)shape.len, NULL);
    int batch = checked_axis(cx, pf_attr_int(cx, op, "output_dim_idx"), out.rank);
    for (int axis = 0; axis < out.rank; axis++)
        if (axis != batch)
            out.dims[axis] = checked_size(cx, shape.at[axis]);
    int source = x.rank == PF_UNKNOWN ? 0 : checked_axis(cx, pf_attr_int(cx, op, "input_dim_idx"), x.rank);
    out.dims[batch] = source ? x.dims[source] : PF_UNKNOWN;
    return set_result(cx, op, out);
}

static double integer_steps(int64_t start, int64_t end, int64_t step)
{
    uint64_t span = step > 0 ? (uint64_t)end - (uint64_t)start : (uint64_t)start - (uint64_t)end;
    uint64_t steps = (span - 1) / (step > 0 ? (uint64_t)step : -(uint64_t)step) + 1;
    return (step > 0 ? start < end : start > end) ? (double)steps : 0;
}

/* The steps are counted in the result's precision, because rounding can change the count. */
static int64_t range_length(pf_ctx *cx, const pf_tensor *bounds, pf_dtype dtype)
{
    double start = pf_get_float(cx, &bounds[0], 0), end = pf_get_float(cx, &bounds[1], 0),
           step = pf_get_float(cx, &bounds[2], 0), steps = NAN;
    if (pf_is_float(dtype) && step != 0)
        steps = ceil(dtype == PF_F64 ? (end - start) / step : ((float)end - (float)start) / (float)step);
    else if (pf_get_int(cx, &bounds[2], 0))
        steps = integer_steps(pf_get_int(cx, &bounds[0], 0), pf_get_int(cx, &bounds[1], 0),
                              pf_get_int(cx, &bounds[2], 0));
    if (steps < 0x1p53)
        return steps > 0 ? (int64_t)steps : 0;
    pf_fail(cx, "there is no range from %g to %g in steps of %g", start, end, step);
    return 0;
}

pf_status infer_arange(pf_ctx *cx, pf_op op)
{
    pf_dtype dtype = dtype_or(cx, op, pf_operand_type(cx, op, 0).dtype);
    pf_tensor bounds[3];
    bool known = true;
    for (size_t i = 0; i < PF_COUNT(bounds); i++)
        known &= known_scalar(cx, op, i, &bounds[i]);
    int64_t length = known ? range_length(cx, bounds, dtype) : PF_UNKNOWN;
    return set_result(cx, op, pf_tensor_type(dtype, 1, &length));
}

static void check_bounds(pf_ctx *cx, pf_op op, size_t first_operand)
{
    pf_type low = pf_operand_type(cx, op, first_operand), high = pf_operand_type(cx, op, first_operand + 1);
    same_size(cx, pf_element_count(&low), 1, "the elements of a bound, and one,");
    same_size(cx, pf_element_count(&high), 1, "the elements of a bound, and one,");
}

pf_status infer_linspace(pf_ctx *cx, pf_op op)
{
    check_bounds(cx, op, 0);
    return set_result(cx, op,
                      pf_tensor_type(dtype_or(cx, op, PF_F32), 1, &(int64_t){size_operand(cx, op, 2)}));
}

/* A column count of -1 makes the matrix square. */
pf_status infer_eye(pf_ctx *cx, pf_op op)
{
    double columns = 0;
    bool square = pf_known_number(cx, pf_operand(cx, op, 1), &columns) && columns == -1;
    int64_t dims[] = {size_operand(cx, op, 0), size_operand(cx, op, square ? 0 : 1)};
    return set_result(cx, op, pf_tensor_type(dtype_or(cx, op, PF_F32), 2, dims));
}

pf_status infer_one_hot(pf_ctx *cx, pf_op op)
{
    pf_type type = pf_operand_type(cx, op, 0);
    type.dtype = dtype_or(cx, op, PF_F32);
    if (type.rank > 0 && pf_op_is(cx, op, "one_hot_v1"))
        same_size(cx, type.dims[--type.rank], 1, "the size of its last axis, and one,");
    if (type.rank != PF_UNKNOWN)
        insert_axis(cx, &type, type.rank, size_operand(cx, op, 1));
    return set_result(cx, op, type);
}

pf_status infer_uniform(pf_ctx *cx, pf_op op)
{
    check_bounds(cx, op, 1);
    return infer_from_shape(cx, op);
}

pf_status infer_randint(pf_ctx *cx, pf_op op)
{
    int64_t low = pf_attr_int(cx, op, "low"), high = pf_attr_int(cx, op, "high");
    if (low >= high)
        return pf_fail(cx, "there is no integer from %" PRId64 " and below %" PRId64, low, high);
    return infer_from_shape(cx, op);
}

pf_status infer_randperm(pf_ctx *cx, pf_op op)
{
    int64_t length = checked_size(cx, pf_attr_int(cx, op, "n"));
    return set_result(cx, op, pf_tensor_type(dtype_or(cx, op, PF_I64), 1, &length));
}
