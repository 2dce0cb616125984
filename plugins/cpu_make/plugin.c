/* cpu_make: reference lowerings for ops that make tensors from numbers, or from copies of another's elements.
 */
#include "lowerings.h"
#include "support/views/views.h"

PF_PLUGIN(cx)
{
    add_fill_lowerings(cx);
    add_random_lowerings(cx);
    add_copy_lowerings(cx, &CPU_VIEW_KERNELS);
    add_diagonal_lowerings(cx);
}
