/* Resizing and grid sampling: each result blends the pixels around a position. */
#include "cuda/internal/packs.cuh"
#include "cuda/internal/volume.cuh"

#include "common/windows.h"

namespace pfg
{

template <int N>
static void resize(pfg_queue *queue, const pfg_window &window, const pfk_ref_resizing *how, const float *x,
                   const float *residual, float *out)
{
    Volume from(window, false, N), to(window, true, N);
    float step[] = {how->step[0], how->step[1], how->step[2]};
    pfk_sampling sampling = how->sampling;
    bool centred = how->centred;
    launch_each(queue, to.count / N, [=] __device__(uint32_t i) {
        Position at = to.position(i);
        uint32_t low[3], high[3];
        float past[3];
#pragma unroll
        for (int axis = 0; axis < 3; axis++) {
            int size = from.sizes[axis].value;
            float source = resizing_source(sampling, centred, step[axis], size, at.along[axis]);
            low[axis] = nearest_inside(int(source), size), high[axis] = nearest_inside(int(source) + 1, size);
            past[axis] = source - floorf(source);
        }
        auto pixel = [&](int z, int y, int column) {
            return load<N>(x + from.offset(at.image, at.channel, z ? high[0] : low[0], y ? high[1] : low[1],
                                           column ? high[2] : low[2]));
        };
        auto blend = [&](int axis, auto at_side) {
            Pack<N> blended = at_side(0);
            if (sampling != PFK_SAMPLING_NEAREST && from.sizes[axis].value > 1)
                blended.change(at_side(1),
                               [&](float a, float b) { return a * (1 - past[axis]) + b * past[axis]; });
            return blended;
        };
        Pack<N> result = blend(0, [&](int z) {
            return blend(1, [&](int y) { return blend(2, [&](int column) { return pixel(z, y, column); }); });
        });
        if (residual)
            result += load<N>(residual + N * i);
        store(out + N * i, result);
    });
}

/* Pixels outside the image are left out, and so count as zeros. */
static __device__ float sample(const pfk_grid_sampling &how, const float *plane, const float *coordinates)
{
    float position[3] = {}, total = 0;
#pragma unroll
    for (int axis = 0; axis < 3; axis++)
        if (axis < how.axes)
            position[axis] = position_along(&how, axis, coordinates[axis]);
    for (int corner = 0; corner < 1 << how.axes; corner++) {
        float weight = 1;
        int64_t offset = 0, stride = 1;
        bool inside = true;
#pragma unroll
        for (int axis = 0; axis < 3; axis++) {
            int high = corner >> axis & 1;
            int64_t size = axis < how.axes ? how.size[axis] : 1;
            float low = floorf(position[axis]), beyond = position[axis] - low;
            inside &= (!high || beyond > 0) && low + high >= 0 && double(low) + high < size;
            offset += inside ? (int64_t(low) + high) * stride : 0;
            weight *= high ? beyond : 1 - beyond;
            stride *= size;
        }
        total += inside ? weight * plane[offset] : 0;
    }
    return total;
}

} // namespace pfg

using namespace pfg;

void pfg_resize(pfg_queue *queue, const pfg_window *window, const pfk_ref_resizing *how, const float *x,
                const float *residual, float *out)
{
    if (is_countable(queue, *window))
        (has_packs_of_four(*window) ? resize<4> : resize<1>)(queue, *window, how, x, residual, out);
}

void pfg_grid_sample(pfg_queue *queue, int64_t batch, const pfk_grid_sampling *sampling)
{
    pfk_grid_sampling how = *sampling;
    Divisor points(how.points), channels(how.channels);
    int64_t pixels = how.size[0] * how.size[1] * (how.axes == 3 ? how.size[2] : 1);
    launch_each(queue, batch * how.channels * how.points, [=] __device__(uint32_t i) {
        uint32_t plane = i, point = points.split(plane), image = plane;
        channels.split(image);
        how.out[i] = sample(how, how.x + plane * pixels, how.grid + (image * how.points + point) * how.axes);
    });
}
