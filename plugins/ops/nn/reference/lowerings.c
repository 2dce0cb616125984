/* Reference lowerings for convolution, pooling, resizing and normalisation. */
#include "lowerings.h"
#include "kit/lowering/reference.h"
#include "kit/views/views.h"

void add_reference_lowerings(pf_ctx *cx)
{
    add_window_lowerings(cx);
    add_channel_lowerings(cx);
    add_shuffle_lowerings(cx, &CPU_VIEW_KERNELS);
    add_norm_lowerings(cx, &CPU_VIEW_KERNELS);
    add_rare_norm_lowerings(cx);
}
