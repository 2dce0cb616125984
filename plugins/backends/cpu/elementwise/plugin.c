/* cpu_tuned_elementwise: arithmetic, activations, sums and normalisation on the tuned kernels. */
#include "elementwise.h"

PF_PLUGIN(cx)
{
    add_argmax(cx);
    add_arithmetic(cx);
    add_channel_norms(cx);
    add_comparisons(cx);
    add_conversions(cx);
    add_normalizations(cx);
    add_programs(cx);
    add_sums(cx);
}
