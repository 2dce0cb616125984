/* launch.cuh's ThreadBlock on a GPU. */
#include <cuda_runtime.h>

#define BODY __device__ __forceinline__
#define BODY_OR_HOST __host__ __device__
#define LAMBDA [=] __device__

namespace pfg
{

template <int THREADS> struct ThreadBlock {
    static constexpr int SIZE = THREADS;
    Grid place;

    /* A phase: every thread calls f(thread), and then waits for the others. */
    template <class F> BODY void each(F f) const
    {
        f(int(threadIdx.x));
        __syncthreads();
    }

    /* A phase whose writes no other thread reads before the end of the next. */
    template <class F> BODY void last(F f) const
    {
        f(int(threadIdx.x));
    }

    template <class T> BODY T *shared() const
    {
        extern __shared__ __align__(16) char shared_memory[];
        return reinterpret_cast<T *>(shared_memory);
    }
};

/* What a thread keeps from one phase to the next. */
template <class T, int THREADS> struct PerThread {
    T own;

    BODY T &operator[](int)
    {
        return own;
    }
};

/* Starts to copy 1 or 4 floats to shared memory, or zeros unless `wanted`. */
template <int FLOATS> BODY void start_copy(float *to, const float *from, bool wanted)
{
#if __CUDA_ARCH__ >= 800
    asm volatile(
        "cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(uint32_t(__cvta_generic_to_shared(to))),
        "l"(from), "n"(4 * FLOATS), "r"(wanted ? 4 * FLOATS : 0)
        : "memory");
#else
    if constexpr (FLOATS == 4)
        *reinterpret_cast<float4 *>(to) = wanted ? *reinterpret_cast<const float4 *>(from) : float4{};
    else
        *to = wanted ? *from : 0;
#endif
}

BODY void end_batch_of_copies()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

/* Waits for all but the thread's last LEFT batches. */
template <int LEFT> BODY void await_copies()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(LEFT) : "memory");
#endif
}

template <class T> BODY T swap_if_equal(T *at, T expected, T wanted)
{
    return atomicCAS(at, expected, wanted);
}

BODY void raise_to(uint32_t *at, uint32_t least)
{
    atomicMax(at, least);
}

/* From Hopper on, a kernel is set up while the one before it still runs, and waits here for its results. */
template <class Body>
__global__ __launch_bounds__(Body::THREADS,
                             Body::BLOCKS_AT_ONCE) void kernel(const __grid_constant__ Body body)
{
#if __CUDA_ARCH__ >= 900
    cudaGridDependencySynchronize();
    cudaTriggerProgrammaticLaunchCompletion();
#endif
    body(ThreadBlock<Body::THREADS>{{blockIdx.x, blockIdx.y, blockIdx.z}});
}

inline void check(pfg_queue *queue, cudaError_t status)
{
    if (status != cudaSuccess)
        fail(queue, cudaGetErrorString(status));
}

/* Calls body(block) for each place in the grid. */
template <class Body> void launch_blocks(pfg_queue *queue, Grid grid, size_t shared_bytes, const Body &body)
{
    constexpr size_t SHARED_BYTES_UNASKED = 48 << 10;
    /* The code that runs decides, not the card: a new one may be running what was compiled for an old one. */
    static const bool waits_for_results = [] {
        cudaFuncAttributes compiled = {};
        return cudaFuncGetAttributes(&compiled, kernel<Body>) == cudaSuccess && compiled.ptxVersion >= 90;
    }();
    cudaLaunchAttribute early = {};
    early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    early.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t config = {dim3(grid.x, grid.y, grid.z),
                                 dim3(Body::THREADS),
                                 shared_bytes,
                                 queue->stream,
                                 &early,
                                 waits_for_results && queue->capability >= 90};
    if (!queue->error && shared_bytes > SHARED_BYTES_UNASKED)
        check(queue, cudaFuncSetAttribute(kernel<Body>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                          int(shared_bytes)));
    if (!queue->error)
        check(queue, cudaLaunchKernelEx(&config, kernel<Body>, body));
}

/* Only the mock driver can check an address. */
inline void expect_on_gpu(pfg_queue *, std::initializer_list<const void *>)
{
}

} // namespace pfg
