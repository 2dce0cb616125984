/* Kernels that each break one of CUDA's rules, for the emulator to catch. */
#include "cuda/internal/collectives.cuh"
#include "cuda/internal/packs.cuh"

using namespace pfg;

enum { THREADS = 32 };

// clang-format off
static __global__ void sound(float *x)
{
    __shared__ float tile[THREADS];
    await_earlier_kernels();
    tile[threadIdx.x] = threadIdx.x;
    __syncthreads();
    x[blockIdx.x * THREADS + threadIdx.x] = tile[THREADS - 1 - threadIdx.x];
}

static __global__ void divergent_barrier(float *) { if (threadIdx.x < 7) __syncthreads(); }
static __global__ void two_barriers(float *)
{
    if (threadIdx.x < 7)
        __syncthreads();
    else
        __syncthreads();
}
static __global__ void race_in_block(float *x) { await_earlier_kernels(); x[blockIdx.x] = threadIdx.x; }
static __global__ void race_between_blocks(float *x) { await_earlier_kernels(); x[threadIdx.x] = blockIdx.x; }
static __global__ void write_after_other_blocks_read(float *x) { await_earlier_kernels(); x[THREADS * (1 - blockIdx.x) + threadIdx.x] = x[threadIdx.x + THREADS * 2 * blockIdx.x]; }
static __global__ void atomic_and_plain(float *x) { await_earlier_kernels(); if (threadIdx.x + blockIdx.x == 0) *x = 0; else atomicExch(x, 1.0F); }
static __global__ void static_overrun(float *) { [[maybe_unused]] __shared__ volatile float tile[THREADS - 1]; tile[threadIdx.x] = 0; }
static __global__ void dynamic_overrun(float *) { reinterpret_cast<float *>(shared_memory)[threadIdx.x + 1] = 0; }
static __global__ void unwritten_shared(float *x) { await_earlier_kernels(); x[threadIdx.x] = reinterpret_cast<float *>(shared_memory)[0]; }
static __global__ void global_overrun(float *x) { await_earlier_kernels(); x[4 * THREADS + 1] = 0; }
static __global__ void misaligned(float *x) { await_earlier_kernels(); store(x + 1, Pack<4>{}); }
static __global__ void starts_too_early(float *x) { x[blockIdx.x * THREADS + threadIdx.x] = 0; }
float on_host;
static __global__ void host_pointer(float *) { on_host = 1; }
static __global__ void storage_reused(float *)
{
    __shared__ cub::BlockReduce<int, THREADS>::TempStorage storage;
    for (int round = 0; round < 2; round++)
        cub::BlockReduce<int, THREADS>(storage).Reduce(1, [](int a, int b) { return a + b; });
}

template <auto KERNEL> static void launch_two_blocks(pfg_queue *queue, float *x)
{
    launch<KERNEL>(queue, {2, THREADS, THREADS * sizeof(float)}, x);
}

#define CASE(kernel) if (strcmp(name, #kernel) == 0) return launch_two_blocks<kernel>(queue, x), void();

/* `x` has 128 floats. */
extern "C" void launch_named(const char *name, pfg_queue *queue, float *x)
{
    CASE(sound) CASE(divergent_barrier) CASE(two_barriers) CASE(race_in_block) CASE(race_between_blocks)
    CASE(write_after_other_blocks_read) CASE(atomic_and_plain) CASE(static_overrun) CASE(dynamic_overrun)
    CASE(unwritten_shared) CASE(global_overrun) CASE(misaligned) CASE(starts_too_early) CASE(host_pointer)
    CASE(storage_reused)
    fail(queue, "there is no such kernel");
}
