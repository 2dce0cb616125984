/* cuda_tensor: arithmetic, reductions, normalisation, moves, gathers, scatters and set_value on the GPU. */
#include "tensor.h"

PF_PLUGIN(cx)
{
    add_formula_lowerings(cx, &GPU_VIEW_KERNELS);
    add_reduction_lowerings(cx, &GPU_VIEW_KERNELS);
    add_move_lowerings(cx, &GPU_VIEW_KERNELS);
    add_copy_lowerings(cx, &GPU_VIEW_KERNELS);
    add_selection_lowerings(cx, &GPU_VIEW_KERNELS);
    add_shuffle_lowerings(cx, &GPU_VIEW_KERNELS);
    add_norm_lowerings(cx, &GPU_VIEW_KERNELS);
    add_assignment_lowerings(cx, &GPU_VIEW_KERNELS);
    add_float_lowerings(cx);
    add_table_lowerings(cx);
    add_quantizers(cx);
}
