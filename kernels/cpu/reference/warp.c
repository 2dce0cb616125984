/* A position becomes a blend of the pixels around it once, and that serves every channel. */
#include "cpu/reference/warp.h"

#include "common/windows.h"

#include <string.h>

typedef struct {
    int count;
    int32_t pixels[8];
    float weights[8];
} blend;

/* Pixels outside the image are left out, and so count as zeros. */
static void blend_around(const float *position, const int64_t *size, int axes, float weight, blend *mix)
{
    *mix = (blend){1, {0}, {weight}};
    int64_t stride = 1;
    for (int axis = 0; axis < axes; stride *= size[axis++]) {
        float low = floorf(position[axis]), beyond = position[axis] - low;
        blend so_far = *mix;
        mix->count = 0;
        for (int high = 0; high <= (beyond > 0); high++) {
            double pixel = (double)low + high;
            for (int i = 0; i < so_far.count && pixel >= 0 && pixel < (double)size[axis]; i++) {
                mix->pixels[mix->count] = (int32_t)(so_far.pixels[i] + (int64_t)pixel * stride);
                mix->weights[mix->count++] = so_far.weights[i] * (high ? beyond : 1 - beyond);
            }
        }
    }
}

static void apply_blends(const blend *mixes, int64_t count, const float *plane, float *out)
{
    for (int64_t point = 0; point < count; point++) {
        float sum = 0;
        for (int i = 0; i < mixes[point].count; i++)
            sum += mixes[point].weights[i] * plane[mixes[point].pixels[i]];
        out[point] = sum;
    }
}

typedef struct {
    int64_t image, first, count;
} tile;

static tile tile_of(int64_t task, int64_t points)
{
    int64_t tiles = pfk_warp_tiles(points), first = task % tiles * PFK_WARP_TILE;
    return (tile){task / tiles, first, points - first < PFK_WARP_TILE ? points - first : PFK_WARP_TILE};
}

void pfk_ref_sample_tile(const pfk_grid_sampling *sampling, int64_t task)
{
    tile part = tile_of(task, sampling->points);
    const float *coordinates = sampling->grid + (part.image * sampling->points + part.first) * sampling->axes;
    blend mixes[PFK_WARP_TILE];
    for (int64_t point = 0; point < part.count; point++) {
        float position[3];
        for (int axis = 0; axis < sampling->axes; axis++)
            position[axis] = position_along(sampling, axis, *coordinates++);
        blend_around(position, sampling->size, sampling->axes, 1, &mixes[point]);
    }
    int64_t pixels = sampling->size[0] * sampling->size[1] * (sampling->axes == 3 ? sampling->size[2] : 1);
    for (int64_t channel = 0; channel < sampling->channels; channel++) {
        int64_t plane = part.image * sampling->channels + channel;
        apply_blends(mixes, part.count, sampling->x + plane * pixels,
                     sampling->out + plane * sampling->points + part.first);
    }
}

/* A pixel's centre, on a scale from -1 to 1. */
/* As in Paddle, aligned corners give NaN along a side of 1. */
static double coordinate_of(int64_t pixel, int64_t size, bool corners)
{
    return (double)(2 * pixel + 1 - size) / (double)(size - corners);
}

void pfk_ref_affine_grid(const float *theta, int axes, const int64_t *size, bool corners, float *grid)
{
    int64_t points = size[0] * size[1] * (axes == 3 ? size[2] : 1);
    for (int64_t point = 0; point < points; point++)
        for (const float *row = theta; row < theta + axes * (axes + 1); row += axes + 1) {
            double sum = row[axes];
            for (int64_t axis = 0, rest = point; axis < axes; rest /= size[axis++])
                sum += row[axis] * coordinate_of(rest % size[axis], size[axis], corners);
            *grid++ = (float)sum;
        }
}

static float tap_position(const pfk_slide *axis, int64_t point, int64_t tap)
{
    return (float)(point * axis->stride - axis->before + tap * axis->dilation);
}

static void blend_tap(const pfk_ref_deformable *conv, tile part, int64_t group, int64_t tap, blend *mixes)
{
    const pfk_slide *height = &conv->height, *width = &conv->width;
    int64_t points = height->out * width->out;
    int64_t plane = (part.image * conv->offset_groups + group) * height->kernel * width->kernel + tap;
    const float *down = conv->offsets + 2 * plane * points, *across = down + points;
    for (int64_t point = part.first; point < part.first + part.count; point++) {
        float position[] = {tap_position(width, point % width->out, tap % width->kernel) + across[point],
                            tap_position(height, point / width->out, tap / width->kernel) + down[point]};
        blend_around(position, (int64_t[]){width->in, height->in}, 2,
                     conv->mask ? conv->mask[plane * points + point] : 1, mixes++);
    }
}

static void gather_samples(const pfk_ref_deformable *conv, tile part, float *samples)
{
    int64_t taps = conv->height.kernel * conv->width.kernel, pixels = conv->height.in * conv->width.in;
    int64_t group_size = conv->in_channels / conv->offset_groups;
    blend mixes[PFK_WARP_TILE] = {{0}}; /* those beyond a short tile stay empty */
    for (int64_t group = 0; group < conv->offset_groups; group++)
        for (int64_t tap = 0; tap < taps; tap++) {
            blend_tap(conv, part, group, tap, mixes);
            for (int64_t channel = group * group_size; channel < (group + 1) * group_size; channel++)
                apply_blends(mixes, PFK_WARP_TILE,
                             conv->x + (part.image * conv->in_channels + channel) * pixels,
                             samples + (channel * taps + tap) * PFK_WARP_TILE);
        }
}

void pfk_ref_deformable_tile(const pfk_ref_deformable *conv, int64_t task, float *samples)
{
    int64_t points = conv->height.out * conv->width.out;
    int64_t depth = conv->in_channels / conv->groups * conv->height.kernel * conv->width.kernel;
    tile part = tile_of(task, points);
    gather_samples(conv, part, samples);
    for (int64_t channel = 0; channel < conv->out_channels; channel++) {
        const float *own = samples + channel / (conv->out_channels / conv->groups) * depth * PFK_WARP_TILE;
        float sums[PFK_WARP_TILE] = {0};
        for (int64_t k = 0; k < depth; k++)
            for (int i = 0; i < PFK_WARP_TILE; i++)
                sums[i] += conv->filter[channel * depth + k] * own[k * PFK_WARP_TILE + i];
        memcpy(conv->out + (part.image * conv->out_channels + channel) * points + part.first, sums,
               (size_t)part.count * sizeof *sums);
    }
}
