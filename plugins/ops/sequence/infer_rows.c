/* Shape inference for the ops on sequences of rows. A size that depends on the offsets is a dynamic
 * dimension. */
#include "infer.h"
#include "kit/ops/sequences.h"

#include <inttypes.h>

static pf_type rows_operand(pf_ctx *cx, pf_op op, size_t i)
{
    pf_type type = pf_operand_type(cx, op, i);
    if (type.rank == 0)
        pf_fail(cx, "operand %zu has rank 0, and so no rows", i);
    return type;
}

static int64_t row_count(pf_ctx *cx, pf_op op, size_t i)
{
    pf_type type = rows_operand(cx, op, i);
    return type.rank > 0 ? type.dims[0] : PF_UNKNOWN;
}

/* The result has the given number of rows, each shaped like a row of the first operand. */
static pf_status set_rows(pf_ctx *cx, pf_op op, int64_t rows)
{
    pf_type type = rows_operand(cx, op, 0);
    if (type.rank > 0)
        type.dims[0] = rows;
    return set_result(cx, op, type);
}

pf_status infer_lookup_table(pf_ctx *cx, pf_op op)
{
    pf_type table = operand_of_rank(cx, op, 0, 2, "table"), type = rows_operand(cx, op, 1);
    type.dtype = table.dtype;
    if (type.rank > 0) {
        same_size(cx, type.dims[type.rank - 1], 1, "the last size of its ids and 1");
        type.dims[type.rank - 1] = table.dims[1];
    }
    return set_result(cx, op, type);
}

pf_status infer_same_rows(pf_ctx *cx, pf_op op)
{
    return set_result(cx, op, rows_operand(cx, op, 0));
}

pf_status infer_sequence_pool(pf_ctx *cx, pf_op op)
{
    sequence_pooling_of(cx, op);
    return set_rows(cx, op, PF_UNKNOWN);
}

pf_status infer_sequence_softmax(pf_ctx *cx, pf_op op)
{
    check_operand_size(cx, op, 0, row_count(cx, op, 0), "input");
    return infer_like_first_operand(cx, op);
}

pf_status infer_sequence_conv(pf_ctx *cx, pf_op op)
{
    row_context context = row_context_of(cx, op);
    pf_type x = operand_of_rank(cx, op, 0, 2, "input");
    if (x.dims[1] == 0)
        return pf_fail(cx, "its rows are empty");
    check_operand_shape(cx, op, 2, 2, (int64_t[]){scaled_size(cx, context.length, x.dims[1]), PF_UNKNOWN},
                        "filter");
    if (pf_attr_bool(cx, op, "padding_trainable")) {
        if (!pf_operand(cx, op, 1).id)
            return pf_fail(cx, "it has padding_trainable, but no padding");
        check_operand_shape(cx, op, 1, 2, (int64_t[]){context.before + context.after, x.dims[1]}, "padding");
    }
    x.dims[1] = operand_of_rank(cx, op, 2, 2, "filter").dims[1];
    return set_result(cx, op, x);
}

pf_status infer_sequence_expand(pf_ctx *cx, pf_op op)
{
    return set_rows(cx, op, PF_UNKNOWN);
}

pf_status infer_sequence_expand_as(pf_ctx *cx, pf_op op)
{
    return set_rows(cx, op, row_count(cx, op, 1));
}

pf_status infer_sequence_concat(pf_ctx *cx, pf_op op)
{
    pf_type first = rows_operand(cx, op, 0);
    int64_t total = 0;
    for (size_t i = 0; i < pf_operand_count(cx, op); i++) {
        pf_type part = rows_operand(cx, op, i);
        int64_t rows = row_count(cx, op, i);
        if (part.dtype != first.dtype)
            return pf_fail(cx, "it cannot join %s and %s", pf_type_text(cx, first), pf_type_text(cx, part));
        if (first.rank > 0 && part.rank > 0)
            same_size(cx, size_product(&first, 1, first.rank), size_product(&part, 1, part.rank),
                      "the sizes of its rows");
        if (total < 0 || rows < 0 || __builtin_add_overflow(total, rows, &total))
            total = PF_UNKNOWN;
    }
    return set_rows(cx, op, total);
}

pf_status infer_sequence_reshape(pf_ctx *cx, pf_op op)
{
    pf_type x = operand_of_rank(cx, op, 0, 2, "input");
    int64_t width = pf_attr_int(cx, op, "new_dim"), count = pf_element_count(&x);
    if (width < 1 || (count >= 0 && count % width))
        return pf_fail(cx, "%s cannot be cut into rows of %" PRId64, pf_type_text(cx, x), width);
    return set_result(cx, op,
                      pf_tensor_type(x.dtype, 2, (int64_t[]){count < 0 ? PF_UNKNOWN : count / width, width}));
}

pf_status infer_sequence_pad(pf_ctx *cx, pf_op op)
{
    pf_type type = rows_operand(cx, op, 0), pad = pf_operand_type(cx, op, 1);
    int64_t length = pf_attr_int(cx, op, "padded_length");
    if (type.rank > 0) {
        if (pf_element_count(&pad) != 1)
            check_operand_size(cx, op, 1, size_product(&type, 1, type.rank), "padding");
        type.dims[0] = length < 0 ? PF_UNKNOWN : length;
        insert_axis(cx, &type, 0, PF_UNKNOWN);
    }
    pf_set_type(cx, pf_result(cx, op, 1), pf_tensor_type(PF_I64, 1, NULL));
    return set_result(cx, op, type);
}

pf_status infer_sequence_unpad(pf_ctx *cx, pf_op op)
{
    pf_type type = pf_operand_type(cx, op, 0);
    if (type.rank == PF_UNKNOWN)
        return set_result(cx, op, type);
    if (type.rank < 2)
        return pf_fail(cx, "its input, %s, is not a batch of sequences", pf_type_text(cx, type));
    check_operand_size(cx, op, 1, type.dims[0], "list of lengths");
    if (type.rank == 2)
        insert_axis(cx, &type, 2, 1);
    remove_axis(&type, 0);
    type.dims[0] = PF_UNKNOWN;
    return set_result(cx, op, type);
}

pf_status infer_sequence_mask(pf_ctx *cx, pf_op op)
{
    pf_type type = pf_operand_type(cx, op, 0);
    int64_t length = PF_UNKNOWN;
    check_operand_size(cx, op, 1, 1, "greatest length");
    pf_known_ints(cx, pf_operand(cx, op, 1), &length, 1);
    type.dtype = pf_attr_dtype(cx, op, "out_dtype");
    if (type.rank != PF_UNKNOWN)
        insert_axis(cx, &type, type.rank, length < 0 ? PF_UNKNOWN : length);
    return set_result(cx, op, type);
}

pf_status infer_im2sequence(pf_ctx *cx, pf_op op)
{
    pf_type x = operand_of_rank(cx, op, 0, 4, "input");
    int64_t patches = scaled_size(cx, patch_count(cx, op, 0, x.dims[2]), patch_count(cx, op, 1, x.dims[3]));
    if (pf_check(cx))
        return PF_FAILED;
    check_operand_size(cx, op, 1, scaled_size(cx, x.dims[0], 2), "list of image sizes");
    const int64_t *kernel = pf_attr_ints(cx, op, "kernels").at;
    int64_t dims[] = {pf_operand(cx, op, 1).id ? PF_UNKNOWN : scaled_size(cx, x.dims[0], patches),
                      scaled_size(cx, x.dims[1], kernel[0] * kernel[1])};
    return set_result(cx, op, pf_tensor_type(x.dtype, 2, dims));
}
