/* cpu_tuned_conv: convolutions on the tuned kernels. */
#include "convolutions.h"

PF_PLUGIN(cx)
{
    add_convolutions(cx);
    add_unfused_convolutions(cx);
    add_chains(cx);
    add_chaining(cx);
}
