/* Converts floats to the float16 or bfloat16 that tensor cores multiply, and back. */
#include "cuda/internal/methods.cuh"

#include "common/element.h"

namespace pfg
{

template <int N> struct alignas(2 * N) Halves {
    uint16_t at[N];
};

template <int N>
static void round_packs(pfg_queue *queue, pfk_dtype dtype, int64_t packs, const float *x, void *out)
{
    launch_each(queue, packs, [=] __device__(uint32_t i) {
        Pack<N> floats = load<N>(x + N * size_t(i));
        Halves<N> halves;
#pragma unroll
        for (int k = 0; k < N; k++)
            halves.at[k] = dtype == PFK_F16 ? to_half(floats.at[k]) : to_bfloat(floats.at[k]);
        static_cast<Halves<N> *>(out)[i] = halves;
    });
}

void finish_halves(pfg_queue *queue, const Finish &finish, int64_t count, pfk_dtype dtype, const void *sums)
{
    launch_each(queue, count, [=] __device__(uint32_t i) {
        uint32_t bits = static_cast<const uint16_t *>(sums)[i], pixel = i;
        float sum = dtype == PFK_F16 ? from_half(bits) : float_of_bits(bits << 16);
        finish.put_at(i, finish.channels.split(pixel), Pack<1>{{sum}});
    });
}

} // namespace pfg

void pfg_round(pfg_queue *queue, pfk_dtype dtype, int64_t count, const float *x, void *out)
{
    if (count % 4 == 0)
        pfg::round_packs<4>(queue, dtype, count / 4, x, out);
    else
        pfg::round_packs<1>(queue, dtype, count, x, out);
}
