/* Reference lowerings for ops that index, sort and search tensors. */
#include "lowerings.h"
#include "kit/lowering/reference.h"
#include "kit/views/views.h"

void add_reference_lowerings(pf_ctx *cx)
{
    add_selection_lowerings(cx, &CPU_VIEW_KERNELS);
    add_index_put_lowering(cx);
    add_search_lowerings(cx);
    add_choice_lowerings(cx);
    add_order_lowerings(cx);
}
