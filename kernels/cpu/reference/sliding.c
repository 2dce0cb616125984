/* Each element of the result is worked out on its own. */
#include "cpu/reference/sliding.h"

#include "common/windows.h"

#include <float.h>
#include <math.h>
#include <string.h>

typedef struct {
    double total, largest;
    int64_t place;
} pooled;

static void pool_run(const pfk_ref_pooling *pooling, pfk_row row, span across, int64_t row_place,
                     pooled *so_far)
{
    for (int64_t i = across.start; i < across.end; i++) {
        double number = pfk_load(row, i);
        so_far->total += pooling->kind == PFK_POOLING_NORM ? pow(number, pooling->order) : number;
        /* Paddle skips a NaN if it keeps places. Otherwise a NaN replaces the largest so far, and is replaced
         * in turn. */
        if (pooling->places.data ? number > so_far->largest : !(so_far->largest > number)) {
            so_far->largest = number;
            so_far->place = row_place + i;
        }
    }
}

static double pooled_value(const pfk_ref_pooling *pooling, const span *spans, pooled all)
{
    if (pooling->kind != PFK_POOLING_MEAN)
        return pooling->kind == PFK_POOLING_MAX ? all.largest : pow(all.total, 1 / pooling->order);
    double count = 1;
    for (int i = 0; i < 3; i++)
        count *= (double)(pooling->exclusive || pooling->adaptive ? spans[i].end - spans[i].start
                                                                  : spans[i].padded_length);
    return all.total / count;
}

void pfk_ref_pool_row(const pfk_ref_pooling *pooling, int64_t row)
{
    const pfk_slide *depth = &pooling->axes[0], *height = &pooling->axes[1], *width = &pooling->axes[2];
    int64_t first_row = row / height->out / depth->out * depth->in * height->in;
    span spans[3] = {window_at(depth, pooling->adaptive, row / height->out % depth->out),
                     window_at(height, pooling->adaptive, row % height->out)};
    pfk_row out = pfk_view_row(&pooling->out, row);
    for (int64_t i = 0; i < out.length; i++) {
        pooled all = {0, out.dtype == PFK_F64 ? -DBL_MAX : -FLT_MAX, -1};
        spans[2] = window_at(width, pooling->adaptive, i);
        for (int64_t z = spans[0].start; z < spans[0].end; z++)
            for (int64_t y = z * height->in + spans[1].start; y < z * height->in + spans[1].end; y++)
                pool_run(pooling, pfk_view_row(&pooling->x, first_row + y), spans[2], y * width->in, &all);
        pfk_store(out, i, pooled_value(pooling, spans, all));
        if (pooling->places.data)
            pfk_store_int(pfk_view_row(&pooling->places, row), i, all.place);
    }
}

bool pfk_ref_unpool(pfk_view x, pfk_view places, pfk_view out)
{
    for (int64_t r = 0; r < pfk_view_row_count(&x); r++) {
        pfk_row from = pfk_view_row(&x, r), where = pfk_view_row(&places, r), to = pfk_view_row(&out, r);
        for (int64_t i = 0; i < from.length; i++) {
            int64_t place = pfk_load_int(where, i);
            if (place < 0 || place >= to.length)
                return false;
            memcpy(to.at + place * to.step, from.at + i * from.step, (size_t)x.item_size);
        }
    }
    return true;
}

enum { MOST_TAPS = 4 };

/* The input positions along one axis that an output position blends. */
typedef struct {
    int count;
    int64_t at[MOST_TAPS];
    double weight[MOST_TAPS];
} taps;

/* Keys' kernel, with a = -0.75. */
static double cubic_weight(double distance)
{
    return distance <= 1 ? (1.25 * distance - 2.25) * distance * distance + 1
                         : -0.75 * (((distance - 5) * distance + 8) * distance - 4);
}

static taps taps_at(const pfk_ref_resizing *resizing, int axis, int64_t position)
{
    int64_t size = resizing->x.dims[2 + axis];
    bool nearest = resizing->sampling == PFK_SAMPLING_NEAREST,
         cubic = resizing->sampling == PFK_SAMPLING_CUBIC;
    float source =
        resizing_source(resizing->sampling, resizing->centred, resizing->step[axis], size, position);
    int64_t first = (int64_t)floorf(source);
    double past = source - (float)first;
    if (nearest || size == 1)
        return (taps){1, {nearest_inside(first, size)}, {1}};
    if (!cubic)
        return (taps){2, {nearest_inside(first, size), nearest_inside(first + 1, size)}, {1 - past, past}};
    taps four = {.count = MOST_TAPS};
    for (int i = 0; i < MOST_TAPS; i++) {
        four.at[i] = nearest_inside(first - 1 + i, size);
        four.weight[i] = cubic_weight(fabs(past + 1 - i));
    }
    return four;
}

static double blend(pfk_row row, const taps *across)
{
    double total = 0;
    for (int i = 0; i < across->count; i++)
        total += pfk_load(row, across->at[i]) * across->weight[i];
    return total;
}

void pfk_ref_resize_row(const pfk_ref_resizing *resizing, int64_t row)
{
    const pfk_view *x = &resizing->x;
    int64_t depth = resizing->out.dims[2], height = resizing->out.dims[3], plane = row / height / depth;
    taps deep = taps_at(resizing, 0, row / height % depth), down = taps_at(resizing, 1, row % height);
    pfk_row rows[MOST_TAPS * MOST_TAPS] = {0}, out = pfk_view_row(&resizing->out, row);
    for (int r = 0; r < deep.count * down.count; r++)
        rows[r] = pfk_view_row(x, (plane * x->dims[2] + deep.at[r / down.count]) * x->dims[3] +
                                      down.at[r % down.count]);
    for (int64_t i = 0; i < out.length; i++) {
        taps across = taps_at(resizing, 2, i);
        if (!pfk_is_float(out.dtype) && resizing->sampling == PFK_SAMPLING_NEAREST) {
            pfk_store_int(out, i, pfk_load_int(rows[0], across.at[0]));
            continue;
        }
        double total = 0;
        for (int z = 0; z < deep.count; z++)
            for (int y = 0; y < down.count; y++)
                total += blend(rows[z * down.count + y], &across) * down.weight[y] * deep.weight[z];
        pfk_store(out, i, total);
    }
}

void pfk_ref_patches(const pfk_slide *axes, bool fold, pfk_view image, pfk_view patches)
{
    const pfk_slide *height = &axes[0], *width = &axes[1];
    for (int64_t r = 0; r < pfk_view_row_count(&patches); r++) {
        int64_t tap = r / height->out, plane = tap / width->kernel / height->kernel;
        int64_t y = pfk_slide_source(height, r % height->out, tap / width->kernel % height->kernel);
        if (y < 0)
            continue;
        pfk_row pixels = pfk_view_row(&image, plane * height->in + y), patch = pfk_view_row(&patches, r);
        for (int64_t i = 0; i < patch.length; i++) {
            int64_t x = pfk_slide_source(width, i, tap % width->kernel);
            if (x >= 0 && fold)
                pfk_store(pixels, x, pfk_load(pixels, x) + pfk_load(patch, i));
            else if (x >= 0)
                pfk_store(patch, i, pfk_load(pixels, x));
        }
    }
}
