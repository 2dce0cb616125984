/* Shape inference for matrix products. */
#include "infer.h"
#include "kit/ops/einsum.h"
#include "kit/ops/layers.h"
#include "kit/ops/shapes.h"

/* Splits off a matrix's two axes: the one that is summed over, and the one that is kept. A vector has only
 * the first. */
static void take_matrix(pf_type *type, bool summed_last, int64_t *summed, int64_t *kept)
{
    bool vector = type->rank == 1;
    type->rank -= vector ? 1 : 2;
    *summed = type->dims[type->rank + (!vector && summed_last)];
    *kept = vector ? 1 : type->dims[type->rank + !summed_last];
}

static pf_type with_bias(pf_ctx *cx, pf_type product, pf_type bias)
{
    if (bias.rank > 1 || product.rank == 0)
        pf_fail(cx, "its bias, %s, is no vector", pf_type_text(cx, bias));
    else if (pf_element_count(&bias) != 1)
        same_size(cx, product.dims[product.rank - 1], pf_element_count(&bias),
                  "the widths of its product and its bias");
    return product;
}

pf_status infer_matmul(pf_ctx *cx, pf_op op)
{
    const pf_type x = pf_operand_type(cx, op, 0), y = pf_operand_type(cx, op, 1);
    if (x.rank == 0 || y.rank == 0)
        return pf_fail(cx, "a tensor of rank 0 is no matrix");
    if (x.rank == PF_UNKNOWN || y.rank == PF_UNKNOWN)
        return set_unsized_result(cx, op, x.dtype, PF_UNKNOWN);
    pf_type x_batch = x, y_batch = y;
    int64_t rows, columns, x_depth, y_depth;
    take_matrix(&x_batch, !is_transposed_factor(cx, op, 0), &x_depth, &rows);
    take_matrix(&y_batch, is_transposed_factor(cx, op, 1), &y_depth, &columns);
    if (x_depth >= 0 && y_depth >= 0 && x_depth != y_depth)
        return pf_fail(cx, "%s and %s cannot be multiplied", pf_type_text(cx, x), pf_type_text(cx, y));
    pf_type out = broadcast_types(cx, x_batch, y_batch);
    if (x.rank > 1)
        insert_axis(cx, &out, out.rank, rows);
    if (y.rank > 1)
        insert_axis(cx, &out, out.rank, columns);
    if (pf_operand_count(cx, op) == 3)
        out = with_bias(cx, out, pf_operand_type(cx, op, 2));
    return set_result(cx, op, out);
}

pf_status infer_dot(pf_ctx *cx, pf_op op)
{
    pf_type x = same_shape(cx, pf_operand_type(cx, op, 0), pf_operand_type(cx, op, 1), "its operands");
    if (x.rank == 0 || x.rank > 2)
        return pf_fail(cx, "%s is neither a vector nor a batch of them", pf_type_text(cx, x));
    return set_result(cx, op,
                      pf_tensor_type(x.dtype, x.rank == PF_UNKNOWN ? PF_UNKNOWN : x.rank - 1, x.dims));
}

pf_status infer_addmm(pf_ctx *cx, pf_op op)
{
    pf_type x = operand_of_rank(cx, op, 1, 2, "first factor"),
            y = operand_of_rank(cx, op, 2, 2, "second factor");
    same_size(cx, x.dims[1], y.dims[0], "the inner sizes of its factors");
    x.dims[1] = y.dims[1];
    return set_result(
        cx, op,
        same_shape(cx, x, broadcast_types(cx, x, pf_operand_type(cx, op, 0)), "its product and its sum"));
}

static pf_status set_biased_result(pf_ctx *cx, pf_op op, pf_type product)
{
    pf_type bias = pf_operand_type(cx, op, pf_operand_count(cx, op) - 1);
    same_size(cx, product.dims[product.rank - 1], pf_element_count(&bias),
              "the widths of its product and its bias");
    return set_result(cx, op, product);
}

pf_status infer_fc(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0), weight = operand_of_rank(cx, op, 1, 2, "weight");
    int64_t kept = pf_attr_int(cx, op, "in_num_col_dims");
    if (!pf_attr_is(cx, op, "activation_type", "") && !pf_attr_is(cx, op, "activation_type", "relu"))
        return pf_fail(cx, "activation_type is '%s', not relu", pf_attr_string(cx, op, "activation_type"));
    if (x.rank == PF_UNKNOWN)
        return set_result(cx, op, x);
    if (kept < 1 || kept >= x.rank)
        return pf_fail(cx, "in_num_col_dims does not make a matrix of %s", pf_type_text(cx, x));
    same_size(cx, size_product(&x, (int)kept, x.rank), weight.dims[0],
              "the inner sizes of its input and its weight");
    x.dims[kept] = weight.dims[1];
    return set_biased_result(cx, op, pf_tensor_type(x.dtype, (int)kept + 1, x.dims));
}

pf_status infer_bilinear(pf_ctx *cx, pf_op op)
{
    pf_type x = operand_of_rank(cx, op, 0, 2, "first input"),
            y = operand_of_rank(cx, op, 1, 2, "second input");
    pf_type weight = operand_of_rank(cx, op, 2, 3, "weight");
    same_size(cx, x.dims[1], weight.dims[1], "the widths of its first input and its weight");
    same_size(cx, y.dims[1], weight.dims[2], "the widths of its second input and its weight");
    int64_t dims[] = {same_size(cx, x.dims[0], y.dims[0], "its inputs' batches"), weight.dims[0]};
    return set_biased_result(cx, op, pf_tensor_type(x.dtype, 2, dims));
}

pf_status infer_einsum(pf_ctx *cx, pf_op op)
{
    einsum_equation equation;
    bool known = read_equation(cx, op, &equation);
    pf_type out =
        pf_tensor_type(pf_operand_type(cx, op, 0).dtype, known ? equation.result.rank : PF_UNKNOWN, NULL);
    for (int axis = 0; axis < out.rank; axis++)
        out.dims[axis] = equation.sizes[equation.result.labels[axis]];
    return set_result(cx, op, out);
}

pf_status infer_cross(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0), y = pf_operand_type(cx, op, 1);
    if (x.rank == PF_UNKNOWN || y.rank == PF_UNKNOWN)
        return set_result(cx, op, x);
    same_size(cx, x.rank, y.rank, "the ranks of its operands");
    for (int axis = 0; axis < x.rank && !pf_check(cx); axis++)
        x.dims[axis] = same_size(cx, x.dims[axis], y.dims[axis], "the sizes of its operands");
    cross_axis(cx, op, &x);
    return set_result(cx, op, x);
}

pf_status infer_inverse(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    if (x.rank == 0 || x.rank == 1)
        return pf_fail(cx, "%s holds no matrix", pf_type_text(cx, x));
    if (x.rank != PF_UNKNOWN)
        same_size(cx, x.dims[x.rank - 2], x.dims[x.rank - 1], "the sides of its matrices");
    return set_result(cx, op, x);
}
