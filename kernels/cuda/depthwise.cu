/* Depthwise convolution of channels-last images. A thread makes four channels of a run of pixels, which share
 * loads. */
#include "cuda/internal/methods.cuh"

namespace pfg
{

template <int KERNEL, int STRIDE, int RUN> struct Depthwise {
    static constexpr int SPAN = (RUN - 1) * STRIDE + KERNEL;
    Divisor packs, runs, rows;
    int in_height, in_width, out_width, channels, stride_down, top, left;
    const float *x, *filter;
    Finish finish;

    __device__ void operator()(uint32_t i) const
    {
        int channel = 4 * packs.split(i), first = RUN * runs.split(i), row = rows.split(i), image = i;
        Pack<4> sums[RUN] = {};
#pragma unroll
        for (int down = 0; down < KERNEL; down++) {
            int y = row * stride_down - top + down;
            Pack<4> pixels[SPAN];
#pragma unroll
            for (int across = 0; across < SPAN; across++) {
                int column = first * STRIDE - left + across;
                bool inside = y >= 0 && y < in_height && column >= 0 && column < in_width;
                pixels[across] =
                    inside ? load<4>(x + ((image * in_height + y) * in_width + column) * channels + channel)
                           : Pack<4>{};
            }
#pragma unroll
            for (int tap = 0; tap < KERNEL; tap++) {
                Pack<4> weights = load<4>(filter + (down * KERNEL + tap) * channels + channel);
#pragma unroll
                for (int pixel = 0; pixel < RUN; pixel++)
                    sums[pixel].add_product(pixels[pixel * STRIDE + tap], weights);
            }
        }
#pragma unroll
        for (int pixel = 0; pixel < RUN; pixel++)
            if (first + pixel < out_width)
                finish.put_at(((image * rows.value + row) * out_width + first + pixel) * channels + channel,
                              channel, sums[pixel]);
    }
};

template <int KERNEL, int STRIDE, int RUN>
static void launch_runs(pfg_queue *queue, const pfg_conv &conv, const pfg_buffers &buffers)
{
    const pfg_window &window = conv.window;
    const pfk_slide &down = window.axes[1], &across = window.axes[2];
    Depthwise<KERNEL, STRIDE, RUN> layer = {Divisor(window.inputs / 4),
                                            Divisor(divide_up(across.out, RUN)),
                                            Divisor(down.out),
                                            int(down.in),
                                            int(across.in),
                                            int(across.out),
                                            int(window.inputs),
                                            int(down.stride),
                                            int(down.before),
                                            int(across.before),
                                            buffers.x,
                                            buffers.weights,
                                            finish_of(conv, buffers)};
    launch_each(queue, window.batch * down.out * layer.runs.value * layer.packs.value, layer);
}

template <int KERNEL, int STRIDE>
static void launch_variant(pfg_queue *queue, const pfg_conv &conv, int variant, const pfg_buffers &buffers)
{
    static_assert(DEPTHWISE_VARIANTS == 3);
    (variant == 0   ? launch_runs<KERNEL, STRIDE, 2>
     : variant == 1 ? launch_runs<KERNEL, STRIDE, 1>
                    : launch_runs<KERNEL, STRIDE, 4>)(queue, conv, buffers);
}

bool plan_depthwise(const pfg_conv &conv, const pfg_method &method)
{
    const pfk_slide &deep = conv.window.axes[0], &down = conv.window.axes[1], &across = conv.window.axes[2];
    bool square = down.kernel == across.kernel && (down.kernel == 3 || down.kernel == 5) &&
                  deep.kernel * deep.in * deep.out == 1 && deep.before == 0;
    return is_depthwise(conv) && has_packs_of_four(conv.window) && square && down.dilation == 1 &&
           across.dilation == 1 && across.stride <= 2 && method.variant < DEPTHWISE_VARIANTS;
}

void convolve_depthwise(pfg_queue *queue, const pfg_conv &conv, const pfg_method &method,
                        const pfg_buffers &buffers)
{
    const pfk_slide &across = conv.window.axes[2];
    auto chosen = across.kernel == 3 ? (across.stride == 1 ? launch_variant<3, 1> : launch_variant<3, 2>)
                                     : (across.stride == 1 ? launch_variant<5, 1> : launch_variant<5, 2>);
    chosen(queue, conv, method.variant, buffers);
}

} // namespace pfg
