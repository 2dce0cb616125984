/* Floats that are loaded and stored together, and the epilogue. */
#ifndef PFG_PACKS_CUH
#define PFG_PACKS_CUH

#include "common/epilogue.h"
#include "cuda/internal/launch.cuh"

#include <cuda_pipeline.h>

namespace pfg
{

template <int N> struct alignas(4 * N) Pack {
    float at[N];

    template <class F> __device__ void change(F f)
    {
#pragma unroll
        for (int i = 0; i < N; i++)
            at[i] = f(at[i]);
    }

    template <class F> __device__ void change(Pack other, F f)
    {
#pragma unroll
        for (int i = 0; i < N; i++)
            at[i] = f(at[i], other.at[i]);
    }

    __device__ void operator+=(Pack other)
    {
        change(other, [](float a, float b) { return a + b; });
    }

    __device__ void add_product(Pack a, Pack b)
    {
#pragma unroll
        for (int i = 0; i < N; i++)
            at[i] += a.at[i] * b.at[i];
    }

    static __device__ Pack of(float number)
    {
        Pack pack = {};
        pack.change([=](float) { return number; });
        return pack;
    }
};

template <int N> __device__ Pack<N> load(const float *from)
{
    return *reinterpret_cast<const Pack<N> *>(from);
}

template <int N> __device__ void store(float *to, Pack<N> pack)
{
    *reinterpret_cast<Pack<N> *>(to) = pack;
}

/* Starts an asynchronous copy of N floats to shared memory, or of zeros unless `wanted`. */
template <int N> __device__ void start_copy(float *to, const float *from, bool wanted)
{
    if (wanted)
        __pipeline_memcpy_async(to, from, sizeof(Pack<N>), 0);
    else
        __pipeline_memcpy_async(to, from, sizeof(Pack<N>), sizeof(Pack<N>));
}

__device__ inline float add_dot(float total, Pack<4> a, Pack<4> b)
{
#pragma unroll
    for (int i = 0; i < 4; i++)
        total += a.at[i] * b.at[i];
    return total;
}

/* NaN stays NaN, as it does on the CPU. */
__device__ inline float held_within(float x, float low, float high)
{
    return x < low ? low : x > high ? high : x;
}

__device__ inline float sigmoid(float x)
{
    return 1 / (1 + expf(-x));
}

template <int N> __device__ void activate(const pfk_epilogue &epilogue, Pack<N> &pack)
{
    const float alpha = epilogue.alpha, beta = epilogue.beta;
    switch (epilogue.activation) {
    case PFK_IDENTITY:
        break;
    case PFK_RELU:
        return pack.change([](float x) { return x > 0 ? x : 0; });
    case PFK_CLIP:
        return pack.change([=](float x) { return held_within(x, alpha, beta); });
    case PFK_LEAKY_RELU:
        return pack.change([=](float x) { return x < 0 ? alpha * x : x; });
    case PFK_HARDSIGMOID:
        return pack.change([=](float x) { return held_within(alpha * x + beta, 0, 1); });
    case PFK_HARDSWISH:
        return pack.change([=](float x) { return x * held_within(alpha * x + beta, 0, 1); });
    case PFK_SIGMOID:
        return pack.change([](float x) { return sigmoid(x); });
    case PFK_SWISH:
        return pack.change([](float x) { return x * sigmoid(x); });
    case PFK_GELU:
        return pack.change([](float x) { return x / 2 * erfcf(-x * float(M_SQRT1_2)); });
    case PFK_GELU_TANH:
        return pack.change(
            [](float x) { return x * sigmoid(float(M_2_SQRTPI * M_SQRT2) * (x + 0.044715F * x * x * x)); });
    case PFK_TANH:
        return pack.change([](float x) { return tanhf(x); });
    case PFK_EXP:
        return pack.change([](float x) { return expf(x); });
    }
}

template <int N> __device__ Pack<N> finished(const pfk_epilogue &epilogue, Pack<N> pack)
{
    activate(epilogue, pack);
    if (epilogue.affine)
        pack.change([&](float x) { return x * epilogue.scale + epilogue.shift; });
    return pack;
}

} // namespace pfg
#endif
