/* cpu_index: reference lowerings for ops that index, sort and search tensors. */
#include "lowerings.h"

PF_PLUGIN(cx)
{
    add_selection_lowerings(cx);
    add_search_lowerings(cx);
    add_order_lowerings(cx);
}
