/* Reference lowerings for elementwise arithmetic, reductions and matrix products. */
#include "lowerings.h"
#include "kit/lowering/reference.h"
#include "kit/views/views.h"

void add_reference_lowerings(pf_ctx *cx)
{
    add_complex_lowerings(cx);
    add_complex_function_lowerings(cx);
    add_float8_lowering(cx);
    add_formula_lowerings(cx, &CPU_VIEW_KERNELS);
    add_comparison_lowerings(cx);
    add_reduction_lowerings(cx, &CPU_VIEW_KERNELS);
    add_einsum_lowering(cx);
    add_frame_lowerings(cx);
    add_geometry_lowerings(cx);
    add_product_lowerings(cx);
}
