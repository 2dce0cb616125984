/* Coordinates, `accept` functions and errors for gathers and scatters, and the embedding lookup. */
#include "kit/lowering/indexing.h"

#include "kit/lowering/reference.h"

#include <inttypes.h>

int split_coordinates(pfk_view *all, pfk_view *each)
{
    int count = (int)all->dims[--all->rank];
    for (int i = 0; i < count; i++) {
        each[i] = *all;
        each[i].data += i * all->item_size;
    }
    return count;
}

pf_status accept_put(pf_ctx *cx, pf_op op, bool combines)
{
    pf_dtype updates = pf_operand_type(cx, op, pf_operand_count(cx, op) - 1).dtype;
    return combines || updates != pf_operand_type(cx, op, 0).dtype ? accept_numbers(cx, op) : PF_OK;
}

pf_status report_bad_index(pf_ctx *cx, pfk_bad_index bad)
{
    if (bad.found)
        pf_fail(cx, "index %" PRId64 " is outside an axis of size %" PRId64, bad.index, bad.size);
    return pf_check(cx);
}

pf_status look_up_rows(pf_ctx *cx, const pf_call *call, const pf_tensor *table, const pf_tensor *ids)
{
    int64_t blank = pf_attr_int(cx, call->op, "padding_idx"), rows = table->type.dims[0];
    size_t row_size = (size_t)table->type.dims[1] * pf_dtype_size(table->type.dtype);
    for (size_t i = 0, count = (size_t)pf_element_count(&ids->type); i < count; i++) {
        int64_t id = pf_get_int(cx, ids, i);
        char *out = (char *)call->out[0].data + i * row_size;
        if (id == blank && blank != -1)
            memset(out, 0, row_size);
        else if (id >= 0 && id < rows)
            memcpy(out, (const char *)table->data + (size_t)id * row_size, row_size);
        else
            return pf_fail(cx, "id %" PRId64 " is outside a table of %" PRId64 " rows", id, rows);
    }
    return pf_check(cx);
}
