/* Boxes come from data, so a coordinate is brought within the image before it becomes an integer. */
#include "cpu/reference/box_pooling.h"

#include <float.h>
#include <math.h>

bool pfk_ref_can_align(const pfk_ref_box_pooling *pooling, const float *box)
{
    return pfk_divide_box(pooling, box, 0).samples <= PFK_MOST_SAMPLES &&
           pfk_divide_box(pooling, box, 1).samples <= PFK_MOST_SAMPLES;
}

size_t pfk_ref_align_scratch_size(const pfk_ref_box_pooling *pooling)
{
    return sizeof(pfk_box_tap) * (size_t)(pooling->bins[0] * pfk_tap_capacity(pooling, 0) +
                                          pooling->bins[1] * pfk_tap_capacity(pooling, 1));
}

static void add_weight(pfk_box_tap *list, int64_t pixel, float weight)
{
    while (list->pixel >= 0 && list->pixel != pixel)
        list++;
    if (list->pixel < 0) {
        list[1].pixel = -1;
        *list = (pfk_box_tap){(int32_t)pixel, 0};
    }
    list->weight += weight;
}

static void weigh_axis(const pfk_ref_box_pooling *pooling, const float *box, int axis, pfk_box_tap *lists)
{
    pfk_box_division along = pfk_divide_box(pooling, box, axis);
    int64_t last = pooling->size[axis] - 1;
    for (int64_t bin = 0; bin < pooling->bins[axis]; bin++) {
        pfk_box_tap *list = lists + bin * pfk_tap_capacity(pooling, axis);
        list->pixel = -1;
        for (int i = 0; i < (int)along.samples && last >= 0; i++) {
            float at = along.start + along.bin_size * ((float)bin + ((float)i + 0.5F) / along.samples);
            if (!(at >= -1 && at <= (float)(last + 1)))
                continue;
            double within = fmin(fmax(at, 0), (double)last);
            int64_t low = (int64_t)within;
            float beyond = (float)(within - (double)low);
            add_weight(list, low, (1 - beyond) / along.samples);
            add_weight(list, low + (low < last), beyond / along.samples);
        }
    }
}

static const float *plane_of(const pfk_ref_box_pooling *pooling, const float *image, int64_t channel)
{
    return image + channel * pooling->size[0] * pooling->size[1];
}

/* One bin of several channels, which share the walk along the lists. */
enum { CHANNELS_AT_ONCE = 8 };

static inline void align_bin(const pfk_ref_box_pooling *pooling, const float *planes, int channels,
                             const pfk_box_tap *rows, const pfk_box_tap *columns, float *out)
{
    float sums[CHANNELS_AT_ONCE] = {0};
    for (const pfk_box_tap *row = rows; row->pixel >= 0; row++) {
        float across[CHANNELS_AT_ONCE] = {0};
        for (const pfk_box_tap *column = columns; column->pixel >= 0; column++)
            for (int i = 0; i < channels; i++)
                across[i] += column->weight *
                             plane_of(pooling, planes, i)[row->pixel * pooling->size[0] + column->pixel];
        for (int i = 0; i < channels; i++)
            sums[i] += row->weight * across[i];
    }
    for (int i = 0; i < channels; i++)
        out[i * pooling->bins[0] * pooling->bins[1]] = sums[i];
}

void pfk_ref_find_taps(const pfk_ref_box_pooling *pooling, const float *box, pfk_box_tap *lists)
{
    weigh_axis(pooling, box, 0, lists);
    weigh_axis(pooling, box, 1, lists + pooling->bins[0] * pfk_tap_capacity(pooling, 0));
}

void pfk_ref_align_box(const pfk_ref_box_pooling *pooling, const float *image, const float *box,
                       void *scratch, float *out)
{
    pfk_box_tap *columns = scratch, *rows = columns + pooling->bins[0] * pfk_tap_capacity(pooling, 0);
    pfk_ref_find_taps(pooling, box, scratch);
    for (int64_t channel = 0; channel < pooling->channels;) {
        bool several = channel + CHANNELS_AT_ONCE <= pooling->channels;
        const float *planes = plane_of(pooling, image, channel);
        float *to = out + channel * pooling->bins[0] * pooling->bins[1];
        for (int64_t down = 0; down < pooling->bins[1]; down++)
            for (int64_t across = 0; across < pooling->bins[0]; across++) {
                const pfk_box_tap *bin_rows = rows + down * pfk_tap_capacity(pooling, 1);
                const pfk_box_tap *bin_columns = columns + across * pfk_tap_capacity(pooling, 0);
                if (several)
                    align_bin(pooling, planes, CHANNELS_AT_ONCE, bin_rows, bin_columns, to++);
                else
                    align_bin(pooling, planes, 1, bin_rows, bin_columns, to++);
            }
        channel += several ? CHANNELS_AT_ONCE : 1;
    }
}

/* The whole pixels of a bin along one axis. */
typedef struct {
    int64_t first, end;
} span;

static span span_within(float first, float end, int64_t size)
{
    return (span){(int64_t)fmin(fmax(first, 0), (double)size), (int64_t)fmin(fmax(end, 0), (double)size)};
}

static span rounded_span(const pfk_ref_box_pooling *pooling, const float *box, int axis, int64_t bin)
{
    float start = roundf(box[axis] * pooling->scale);
    float bin_size =
        fmaxf(roundf(box[axis + 2] * pooling->scale) - start + 1, 1) / (float)pooling->bins[axis];
    return span_within(start + floorf((float)bin * bin_size), start + ceilf((float)(bin + 1) * bin_size),
                       pooling->size[axis]);
}

static float largest_in(const float *plane, int64_t width, span rows, span columns, int64_t *place)
{
    float largest = rows.first < rows.end && columns.first < columns.end ? -FLT_MAX : 0;
    *place = -1;
    for (int64_t row = rows.first; row < rows.end; row++)
        for (int64_t at = row * width + columns.first; at < row * width + columns.end; at++)
            if (plane[at] > largest) {
                largest = plane[at];
                *place = at;
            }
    return largest;
}

void pfk_ref_max_pool_box(const pfk_ref_box_pooling *pooling, const float *image, const float *box,
                          float *out, int64_t *places)
{
    int64_t bins = pooling->bins[0] * pooling->bins[1];
    for (int64_t bin = 0; bin < bins; bin++) {
        span columns = rounded_span(pooling, box, 0, bin % pooling->bins[0]);
        span rows = rounded_span(pooling, box, 1, bin / pooling->bins[0]);
        for (int64_t channel = 0; channel < pooling->channels; channel++)
            out[channel * bins + bin] = largest_in(plane_of(pooling, image, channel), pooling->size[0], rows,
                                                   columns, &places[channel * bins + bin]);
    }
}

/* Here the box is rounded before it is scaled. */
static span sensitive_span(const pfk_ref_box_pooling *pooling, const float *box, int axis, int64_t bin)
{
    float start = roundf(box[axis]) * pooling->scale, end = (roundf(box[axis + 2]) + 1) * pooling->scale;
    float bin_size = fmaxf(end - start, 0.1F) / (float)pooling->bins[axis];
    return span_within(floorf((float)bin * bin_size + start), ceilf((float)(bin + 1) * bin_size + start),
                       pooling->size[axis]);
}

static float mean_in(const float *plane, int64_t width, span rows, span columns)
{
    double sum = 0;
    int64_t count = 0;
    for (int64_t row = rows.first; row < rows.end; row++)
        for (int64_t column = columns.first; column < columns.end; column++, count++)
            sum += plane[row * width + column];
    return count ? (float)(sum / (double)count) : 0;
}

void pfk_ref_sensitive_pool_box(const pfk_ref_box_pooling *pooling, const float *image, const float *box,
                                float *out)
{
    int64_t bins = pooling->bins[0] * pooling->bins[1];
    for (int64_t bin = 0; bin < bins; bin++) {
        span columns = sensitive_span(pooling, box, 0, bin % pooling->bins[0]);
        span rows = sensitive_span(pooling, box, 1, bin / pooling->bins[0]);
        for (int64_t at = bin; at < pooling->channels * bins; at += bins)
            out[at] = mean_in(plane_of(pooling, image, at), pooling->size[0], rows, columns);
    }
}
