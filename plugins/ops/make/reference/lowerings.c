/* Reference lowerings for ops that make tensors from numbers, or from copies of another's elements.
 */
#include "lowerings.h"
#include "kit/lowering/reference.h"
#include "kit/views/views.h"

void add_reference_lowerings(pf_ctx *cx)
{
    add_fill_lowerings(cx);
    add_random_lowerings(cx);
    add_copy_lowerings(cx, &CPU_VIEW_KERNELS);
    add_diagonal_lowerings(cx);
}
