/* cpu_nn: reference lowerings for convolution, pooling, resizing and normalisation. */
#include "lowerings.h"
#include "support/views/views.h"

PF_PLUGIN(cx)
{
    add_window_lowerings(cx);
    add_channel_lowerings(cx);
    add_norm_lowerings(cx, &CPU_VIEW_KERNELS);
    add_rare_norm_lowerings(cx);
}
