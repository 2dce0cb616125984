/* Scores are filtered by a histogram, and a bin of roi_align is a weighted sum of whole pixels. */
#include "cpu/tuned/boxes.h"

#include "cpu/tuned/internal/isa.h"

#include <math.h>

_Static_assert((int)PFK_ALIGN_OVERREAD >= (int)PFK_WEIGHTED_SUM_BLOCK, "the last block is read whole");

pfk_box_table_test *pfk_box_table_test_of(const pfk_cpu *cpu)
{
    return cpu->isa->box_table_clears;
}

int64_t pfk_drop_low_scores(pfk_candidate *list, int64_t count, int64_t wanted)
{
    enum { BUCKETS = 1024 };
    if (wanted < 0 || count < BUCKETS || count / 2 < wanted)
        return count;
    float low = list[0].score, high = low;
    for (int64_t i = 0; i < count; i++) {
        low = list[i].score < low ? list[i].score : low;
        high = list[i].score > high ? list[i].score : high;
    }
    /* Rounding never reverses an order, so a higher score is never in a lower bucket. */
    float scale = (BUCKETS - 2) / (high - low);
    if (!isnormal(scale))
        return count;
    uint32_t sizes[BUCKETS] = {0};
    for (int64_t i = 0; i < count; i++)
        sizes[(int)((list[i].score - low) * scale)]++;
    int lowest = BUCKETS - 1;
    for (int64_t above = sizes[lowest]; above < wanted; above += sizes[lowest])
        lowest--;
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++) {
        list[kept] = list[i];
        kept += (int)((list[i].score - low) * scale) >= lowest;
    }
    return kept;
}

static size_t padded_channels(const pfk_ref_box_pooling *pooling)
{
    return pfk_round_up((size_t)pooling->channels, PFK_WEIGHTED_SUM_BLOCK);
}

/* The workspace holds each bin's sums, and then an offset and a weight for each pixel that one bin may cover.
 */
size_t pfk_align_workspace_size(const pfk_ref_box_pooling *pooling)
{
    size_t sums = (size_t)(pooling->bins[0] * pooling->bins[1]) * padded_channels(pooling);
    size_t pixels = pfk_round_up((size_t)(pooling->size[0] * pooling->size[1]), PFK_LINE_FLOATS);
    return sums * sizeof(float) + pixels * (sizeof(size_t) + sizeof(float));
}

void pfk_align_box(const pfk_cpu *cpu, const pfk_ref_box_pooling *pooling, const pfk_box_tap *lists,
                   const float *pixels, void *workspace, float *out)
{
    size_t channels = (size_t)pooling->channels, stride = padded_channels(pooling);
    int64_t across = pooling->bins[0], bins = across * pooling->bins[1];
    float *sums = workspace;
    size_t *offsets = (size_t *)(sums + bins * stride);
    float *weights = (float *)(offsets + pooling->size[0] * pooling->size[1]);
    const pfk_box_tap *row_lists = lists + across * pfk_tap_capacity(pooling, 0);
    for (int64_t bin = 0; bin < bins; bin++) {
        const pfk_box_tap *columns = lists + bin % across * pfk_tap_capacity(pooling, 0);
        size_t taps = 0;
        for (const pfk_box_tap *row = row_lists + bin / across * pfk_tap_capacity(pooling, 1);
             row->pixel >= 0; row++)
            for (const pfk_box_tap *column = columns; column->pixel >= 0; column++) {
                offsets[taps] = (size_t)(row->pixel * pooling->size[0] + column->pixel) * channels;
                weights[taps++] = row->weight * column->weight;
            }
        cpu->isa->weighted_sum(taps, weights, offsets, pixels, sums + bin * stride, channels);
    }
    cpu->isa->transpose((size_t)bins, channels, sums, stride, out, (size_t)bins);
}
