/* Coordinates, bids and errors for gathers and scatters. */
#include "support/lowering/indexing.h"

#include "support/lowering/reference.h"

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
