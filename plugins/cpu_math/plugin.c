/* cpu_math: reference lowerings for elementwise arithmetic, reductions and matrix products. */
#include "lowerings.h"

PF_PLUGIN(cx)
{
    add_complex_lowerings(cx);
    add_elementwise_lowerings(cx);
    add_comparison_lowerings(cx);
    add_reduction_lowerings(cx);
    add_einsum_lowering(cx);
    add_product_lowerings(cx);
}
