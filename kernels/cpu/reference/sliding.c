/* Each element of the result is worked out on its own. */
#include "cpu/reference/sliding.h"

#include "cpu/reference/map.h"

#include <float.h>

static int64_t lesser(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

typedef struct {
    int64_t start, end, padded_length;
} span;

/* Paddle counts the padding at the far end as if it were as wide as that at the near end. */
static span window_at(const pfk_ref_axis *axis, bool adaptive, int64_t position)
{
    if (adaptive)
        return (span){position * axis->in / axis->out,
                      ((position + 1) * axis->in + axis->out - 1) / axis->out, 0};
    int64_t start = position * axis->stride - axis->before,
            end = lesser(start + axis->kernel, axis->in + axis->before);
    return (span){start < 0 ? 0 : start, lesser(end, axis->in), end - start};
}

static double pool_window(const pfk_ref_pooling *pooling, const pfk_view *x, int64_t plane, span down,
                          span across)
{
    double largest = x->dtype == PFK_F64 ? -DBL_MAX : -FLT_MAX, total = 0;
    for (int64_t y = down.start; y < down.end; y++) {
        pfk_row row = pfk_view_row(x, plane * pooling->height.in + y);
        for (int64_t i = across.start; i < across.end; i++) {
            double number = pfk_load(row, i);
            largest = number > largest ? number : largest;
            total += number;
        }
    }
    if (pooling->max)
        return largest;
    if (pooling->exclusive || pooling->adaptive)
        return total / (double)((down.end - down.start) * (across.end - across.start));
    return total / (double)(down.padded_length * across.padded_length);
}

void pfk_ref_pool(const pfk_ref_pooling *pooling, pfk_view x, pfk_view out)
{
    for (int64_t r = 0; r < pfk_view_row_count(&out); r++) {
        pfk_row row = pfk_view_row(&out, r);
        span down = window_at(&pooling->height, pooling->adaptive, r % pooling->height.out);
        for (int64_t i = 0; i < row.length; i++)
            pfk_store(row, i,
                      pool_window(pooling, &x, r / pooling->height.out, down,
                                  window_at(&pooling->width, pooling->adaptive, i)));
    }
}

typedef struct {
    int64_t first, second;
    double weight; /* of the second */
} sample;

/* In float, because that decides which pixel Paddle takes. */
static sample sample_at(const pfk_ref_resizing *resizing, int axis, int64_t position, int64_t size)
{
    float step = resizing->step[axis], source = step * (float)position;
    if (resizing->centred)
        source = resizing->linear ? (float)(step * ((double)position + 0.5) - 0.5) : source + 0.5F;
    source = source < 0 ? 0 : source;
    int64_t first = source < (float)size ? lesser((int64_t)source, size - 1) : size - 1;
    return (sample){first, lesser(first + 1, size - 1), source - (float)first};
}

static double blend(pfk_row row, sample across)
{
    return pfk_load(row, across.first) * (1 - across.weight) + pfk_load(row, across.second) * across.weight;
}

void pfk_ref_resize(const pfk_ref_resizing *resizing, pfk_view x, pfk_view out)
{
    for (int64_t r = 0; r < pfk_view_row_count(&out); r++) {
        sample down = sample_at(resizing, 0, r % out.dims[2], x.dims[2]);
        int64_t top = r / out.dims[2] * x.dims[2];
        pfk_row upper = pfk_view_row(&x, top + down.first), lower = pfk_view_row(&x, top + down.second);
        pfk_row row = pfk_view_row(&out, r);
        for (int64_t i = 0; i < row.length; i++) {
            sample across = sample_at(resizing, 1, i, x.dims[3]);
            pfk_store(row, i,
                      resizing->linear
                          ? blend(upper, across) * (1 - down.weight) + blend(lower, across) * down.weight
                          : pfk_load(upper, across.first));
        }
    }
}

static int64_t padding_source(pfk_pad_mode mode, int64_t position, int64_t length)
{
    if (mode == PFK_PAD_CIRCULAR)
        return (position % length + length) % length;
    if (mode == PFK_PAD_REFLECT)
        return position < 0 ? -position : 2 * (length - 1) - position;
    return position < 0 ? 0 : length - 1;
}

void pfk_ref_pad_axis(pfk_pad_mode mode, pfk_view padded, int axis, int64_t before, int64_t length)
{
    for (int64_t i = 0; i < padded.dims[axis]; i++)
        if (i < before || i >= before + length)
            pfk_ref_copy(pfk_view_narrow(padded, axis, before + padding_source(mode, i - before, length), 1),
                         pfk_view_narrow(padded, axis, i, 1));
}
