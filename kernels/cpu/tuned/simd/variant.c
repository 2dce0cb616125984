/* The table through which the rest of the library reaches this variant. */
#include "cpu/tuned/simd/variant.h"

#define QUOTE_EXPANDED(name) #name
#define QUOTE(name) QUOTE_EXPANDED(name)

const pfk_isa VARIANT(isa) = {
    .name = QUOTE(PFK_VARIANT),
    .lanes = LANES,
    .panel_vectors = PANEL_VECTORS,
    .tile_sums = TILE_SUMS,
    .depthwise_rows = DEPTHWISE_ROWS,
    .gemm_microkernel = VARIANT(gemm_microkernel),
#ifdef PFK_HAS_BF16
    .bf16 = VARIANT(bf16),
#endif
    .stem = VARIANT(stem),
    .depthwise = VARIANT(depthwise),
    .weighted_sum = VARIANT(weighted_sum),
    .winograd_input = VARIANT(winograd_input),
    .winograd_output = VARIANT(winograd_output),
    .winograd_filter = VARIANT(winograd_filter),
    .activate = VARIANT(activate),
    .binary = VARIANT(binary),
    .unary = VARIANT(unary),
    .sum_rows = VARIANT(sum_rows),
    .pool = VARIANT(pool),
    .resize = VARIANT(resize),
    .blend = VARIANT(blend),
    .attend = VARIANT(attend),
    .softmax = VARIANT(softmax),
    .softmax_down = VARIANT(softmax_down),
    .layer_norm = VARIANT(layer_norm),
    .box_table_clears = VARIANT(box_table_clears),
    .max_plus = VARIANT(max_plus),
    .copy = VARIANT(copy),
    .transpose = VARIANT(transpose),
};
