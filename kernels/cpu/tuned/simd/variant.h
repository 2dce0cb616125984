/* The inner loops of the variant being compiled, whose name, PFK_VARIANT, ends all their symbols. */
#ifndef PFK_VARIANT_H
#define PFK_VARIANT_H

#include "cpu/tuned/internal/isa.h"
#include "cpu/tuned/simd/vec.h"

#define JOIN_EXPANDED(name, variant) pfk_##name##_##variant
#define JOIN(name, variant) JOIN_EXPANDED(name, variant)
#define VARIANT(name) JOIN(name, PFK_VARIANT)

/* The register tile of the GEMM microkernel. x86-64's baseline spends more of its 16 registers on
 * operands than AVX2 does, because it has no fused multiply-add. */
enum {
    PANEL_VECTORS = REGISTERS == 32 ? 4 : (LANES == 8 ? 3 : 2),
    TILE_SUMS = REGISTERS == 32 ? 24 : (LANES == 8 ? 12 : 8),
    DEPTHWISE_ROWS = REGISTERS == 32 ? 3 : 1,
};

pfk_gemm_microkernel VARIANT(gemm_microkernel), VARIANT(bf16_gemm_microkernel);
const pfk_bf16_loops *VARIANT(bf16)(void);
pfk_gemm_microkernel VARIANT(stem);
pfk_depthwise_loop VARIANT(depthwise);
pfk_weighted_sum_loop VARIANT(weighted_sum);
pfk_winograd_input_loop VARIANT(winograd_input);
pfk_winograd_output_loop VARIANT(winograd_output);
pfk_winograd_filter_loop VARIANT(winograd_filter);
pfk_activate_loop VARIANT(activate);
pfk_binary_loop VARIANT(binary);
pfk_unary_loop VARIANT(unary);
pfk_sum_rows_loop VARIANT(sum_rows);
pfk_pool_loop VARIANT(pool);
pfk_resize_loop VARIANT(resize);
pfk_blend_loop VARIANT(blend);
pfk_attend_loop VARIANT(attend), VARIANT(bf16_attend);
pfk_softmax_loop VARIANT(softmax);
pfk_softmax_down_loop VARIANT(softmax_down);
pfk_layer_norm_loop VARIANT(layer_norm);
pfk_box_table_test VARIANT(box_table_clears);
pfk_max_plus_loop VARIANT(max_plus);
pfk_move_loop VARIANT(copy), VARIANT(transpose);

#endif
