/* Positions in the volumes on either side of a window, in either layout. */
#ifndef PFG_VOLUME_CUH
#define PFG_VOLUME_CUH

#include "cuda/images.h"
#include "cuda/internal/walk.cuh"

namespace pfg
{

struct Position {
    uint32_t image, channel, along[3];
};

struct Volume {
    bool channels_last;
    int64_t count;
    Divisor packs, sizes[3];
    uint32_t pack, image_stride, channel_stride, strides[3];

    /* A thread takes `pack` channels, which must be 1 unless they are last. */
    Volume(const pfg_window &window, bool is_result, int pack_size)
        : channels_last(window.channels_last), pack(pack_size)
    {
        int64_t channels = is_result ? window.outputs : window.inputs, pixels = 1;
        for (int axis = 2; axis >= 0; axis--) {
            int64_t size = is_result ? window.axes[axis].out : window.axes[axis].in;
            sizes[axis] = Divisor(size);
            strides[axis] = pixels * (channels_last ? channels : 1);
            pixels *= size;
        }
        packs = Divisor(channels / pack);
        channel_stride = channels_last ? 1 : pixels;
        image_stride = pixels * channels;
        count = window.batch * pixels * channels;
    }

    /* Of the pack that is ith in memory. */
    __device__ Position position(uint32_t i) const
    {
        Position at;
        at.channel = channels_last ? packs.split(i) * pack : 0;
#pragma unroll
        for (int axis = 2; axis >= 0; axis--)
            at.along[axis] = sizes[axis].split(i);
        at.channel = channels_last ? at.channel : packs.split(i);
        at.image = i;
        return at;
    }

    __device__ uint32_t offset(uint32_t image, uint32_t channel, uint32_t z, uint32_t y, uint32_t x) const
    {
        return image * image_stride + channel * channel_stride + z * strides[0] + y * strides[1] +
               x * strides[2];
    }
};

inline bool has_packs_of_four(const pfg_window &window)
{
    return window.channels_last && window.outputs % 4 == 0;
}

/* False if there is nothing to do, or too much. */
inline bool is_countable(pfg_queue *queue, const pfg_window &window)
{
    is_countable(queue, Volume(window, false, 1).count);
    return is_countable(queue, Volume(window, true, 1).count);
}

} // namespace pfg
#endif
