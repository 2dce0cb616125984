/* cpu_nn: reference lowerings for convolution, pooling, resizing and normalisation. */
#include "lowerings.h"

PF_PLUGIN(cx)
{
    add_window_lowerings(cx);
    add_channel_lowerings(cx);
    add_norm_lowerings(cx);
}
