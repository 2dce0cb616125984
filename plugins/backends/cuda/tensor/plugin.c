/* cuda_tensor: arithmetic, reductions, normalisation, moves, gathers, scatters and sorting on the GPU. */
#include "build_info.h"
#include "tensor.h"

PF_PLUGIN(cx)
{
    static const build_info BUILT = {sizeof BUILT, &PFG_RUNTIME_VERSION, &PFG_NEWEST_CAPABILITY};
    pf_add_extension(cx, BUILD_INFO_EXTENSION, &BUILT);
    add_formula_lowerings(cx, &GPU_VIEW_KERNELS);
    add_reduction_lowerings(cx, &GPU_VIEW_KERNELS);
    add_move_lowerings(cx, &GPU_VIEW_KERNELS);
    add_copy_lowerings(cx, &GPU_VIEW_KERNELS);
    add_selection_lowerings(cx, &GPU_VIEW_KERNELS);
    add_shuffle_lowerings(cx, &GPU_VIEW_KERNELS);
    add_norm_lowerings(cx, &GPU_VIEW_KERNELS);
    add_assignment_lowerings(cx, &GPU_VIEW_KERNELS);
    add_sequence_lowerings(cx, &GPU_VIEW_KERNELS);
    add_programs(cx);
    add_order_lowerings(cx);
    add_inverse_lowering(cx);
    add_float_lowerings(cx);
    add_table_lowerings(cx);
    add_quantizers(cx);
}
