/* The inner loops of decoders. Their comparisons decide results, so this file is compiled without fused
 * multiply-adds, and rounds as the reference kernels do. */
#include "cpu/tuned/simd/variant.h"

INLINE vec_mask suppressing_boxes(const pfk_box_table *table, size_t first, size_t lanes, const float *a,
                                  float area, float pixel, float threshold)
{
    vec b[4];
    UNROLL
    for (int i = 0; i < 4; i++)
        b[i] = vec_load_first(table->sides[i] + first, lanes);
    vec_mask disjoint = (b[0] > a[2]) | (b[2] < a[0]) | (b[1] > a[3]) | (b[3] < a[1]);
    vec shared = (vec_min(b[2], vec_splat(a[2])) - vec_max(b[0], vec_splat(a[0])) + pixel) *
                 (vec_min(b[3], vec_splat(a[3])) - vec_max(b[1], vec_splat(a[1])) + pixel);
    vec overlap = shared / (area + vec_load_first(table->areas + first, lanes) - shared);
    return ~((vec)(~disjoint & (vec_mask)overlap) <= threshold) & vec_first(lanes);
}

bool VARIANT(box_table_clears)(const pfk_box_table *table, const float *a, float pixel, float threshold)
{
    float area = a[2] < a[0] || a[3] < a[1] ? 0 : (a[2] - a[0] + pixel) * (a[3] - a[1] + pixel);
    size_t count = (size_t)table->count, first = 0;
    for (; first + LANES <= count; first += LANES)
        if (vec_any(suppressing_boxes(table, first, LANES, a, area, pixel, threshold)))
            return false;
    return first == count ||
           !vec_any(suppressing_boxes(table, first, count - first, a, area, pixel, threshold));
}

void VARIANT(max_plus)(size_t count, const float *x, const float *matrix, float *best, float *winners)
{
    for (size_t column = 0; column < count; column += LANES) {
        size_t lanes = pfk_min(LANES, count - column);
        vec most = x[0] + vec_load_first(matrix + column, lanes), winner = {0};
        for (size_t row = 1; row < count; row++) {
            vec sum = x[row] + vec_load_first(matrix + row * count + column, lanes);
            winner = vec_select(sum > most, vec_splat((float)row), winner);
            most = vec_max(sum, most);
        }
        vec_store_first(best + column, most, lanes);
        vec_store_first(winners + column, winner, lanes);
    }
}
