/* What the methods of convolutions and matmuls share. */
#ifndef PFG_METHODS_CUH
#define PFG_METHODS_CUH

#include "cuda/conv_matmul.h"
#include "cuda/internal/packs.cuh"
#include "cuda/internal/volume.cuh"

namespace pfg
{

inline int64_t taps_of(const pfg_window &window)
{
    return window.axes[0].kernel * window.axes[1].kernel * window.axes[2].kernel;
}

/* Packed as [taps][channels]. */
inline bool is_depthwise(const pfg_conv &conv)
{
    const pfg_window &window = conv.window;
    return window.channels_last && !conv.transposed && conv.groups > 1 && conv.groups == window.inputs &&
           conv.groups == window.outputs;
}

/* A transposed convolution in which each pixel spreads over a patch of its own. Packed as
 * [taps][outputs][inputs]. Any other channels-last filter keeps its first axis, and has its second moved
 * behind the taps. */
inline bool spreads(const pfg_conv &conv)
{
    bool apart = conv.transposed && conv.window.channels_last && conv.groups == 1;
    for (const pfk_slide &axis : conv.window.axes)
        apart &= axis.kernel == axis.stride && axis.dilation == 1;
    return apart;
}

/* A convolution as [rows][depth] times the transpose of [columns][depth]. */
struct Gemm {
    int64_t rows, columns, depth;
    bool exists, plain; /* plain: the input is that matrix, as it lies */
};

Gemm gemm_of(const pfg_conv &conv);

/* Adds the bias and the residual to a Gemm's sums, and stores them after the epilogue. */
struct Finish {
    const float *bias, *residual;
    float *out;
    pfk_epilogue epilogue;
    uint32_t columns;
    bool spread;
    Divisor channels, patch_row, width;
    uint32_t patch_rows;

    template <int N> __device__ void put(uint32_t row, uint32_t column, Pack<N> sums) const
    {
        uint32_t offset = row * columns + column, channel = column;
        if (spread) {
            uint32_t x = width.split(row), within = patch_row.split(column);
            offset = ((row * patch_rows + column) * width.value + x) * patch_row.value + within;
            channel = channels.split(within);
        }
        put_at(offset, channel, sums);
    }

    template <int N> __device__ void put_at(uint32_t offset, uint32_t channel, Pack<N> sums) const
    {
        if (bias)
            sums += load<N>(bias + channel);
        if (residual)
            sums += load<N>(residual + offset);
        store(out + offset, finished(epilogue, sums));
    }

    __host__ __device__ bool is_wide() const
    {
        return channels.value % 4 == 0;
    }
};

Finish finish_of(const pfg_conv &conv, const pfg_buffers &buffers);

/* direct.cu */
void convolve_directly(pfg_queue *queue, const pfg_conv &conv, const pfg_buffers &buffers);
void multiply_directly(pfg_queue *queue, const pfg_matmul &matmul, const pfg_buffers &buffers);
/* For few rows, each sum is shared by a thread block. */
void multiply_by_dots(pfg_queue *queue, const pfg_conv &conv, const pfg_buffers &buffers);
/* Finishes the total of `parts` matrices of partial sums, which may be the result itself. */
void finish_sums(pfg_queue *queue, const Finish &finish, int64_t rows, int parts, const float *sums);

/* halves.cu. Finishes a convolution's sums, which lie as its results do. */
void finish_halves(pfg_queue *queue, const Finish &finish, int64_t count, pfk_dtype dtype, const void *sums);

/* depthwise.cu */
constexpr int DEPTHWISE_VARIANTS = 3;
bool plan_depthwise(const pfg_conv &conv, const pfg_method &method);
void convolve_depthwise(pfg_queue *queue, const pfg_conv &conv, const pfg_method &method,
                        const pfg_buffers &buffers);

/* tiles.cu */
size_t list_tilings(const pfg_queue *queue, const Gemm &gemm, pfg_method *methods);
bool plan_tiling(const pfg_queue *queue, const Gemm &gemm, pfg_method *method);
void multiply_by_tiles(pfg_queue *queue, const pfg_conv &conv, const pfg_method &method,
                       const pfg_buffers &buffers);

} // namespace pfg
#endif
