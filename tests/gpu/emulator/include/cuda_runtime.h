/* The part of CUDA C++ and of its runtime that the kernels use, on the emulator. */
#ifndef TESTS_CUDA_RUNTIME_H
#define TESTS_CUDA_RUNTIME_H

#include "../emulator.h"

#include <fp16.h> /* before __CUDA_ARCH__ is defined, which would have it call CUDA */
#include <math.h>
#include <string.h>
#include <type_traits>

#define __CUDACC__
#define __CUDA_ARCH__ 900
#define __CUDA_ARCH_LIST__ __CUDA_ARCH__
#define CUDART_VERSION 12030

#define __global__
#define __device__
#define __host__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __shared__ thread_local /* all of a block's fibres are on one thread */

#define threadIdx emulator_thread_index()
#define blockIdx emulator_block_index()
#define blockDim emulator_block_size()
#define gridDim emulator_grid_size()

#define EMULATOR_TEXT(number) #number
#define EMULATOR_SITE(line) __FILE__ ":" EMULATOR_TEXT(line)
#define __syncthreads() emulator_barrier(EMULATOR_SITE(__LINE__))
#define cudaGridDependencySynchronize emulator_await_earlier_kernels

inline void cudaTriggerProgrammaticLaunchCompletion()
{
}

#define EMULATOR_ATOMIC(name, new_value, ...)                                                      \
    template <class T> __attribute__((noinline, no_sanitize("thread"))) T name(T *at, __VA_ARGS__) \
    {                                                                                              \
        emulator_note_atomic(at, sizeof(T));                                                       \
        T old = *at;                                                                               \
        *at = new_value;                                                                           \
        return old;                                                                                \
    }
EMULATOR_ATOMIC(atomicCAS, old == expected ? value : old, T expected, T value)
EMULATOR_ATOMIC(atomicExch, value, T value)
EMULATOR_ATOMIC(atomicMax, old < value ? value : old, T value)

inline unsigned __float_as_uint(float number)
{
    return __builtin_bit_cast(unsigned, number);
}

template <class T> T min(T a, T b)
{
    return b < a ? b : a;
}

template <class T> T max(T a, T b)
{
    return a < b ? b : a;
}

struct dim3 : emulated_index {
    dim3(unsigned across = 1, unsigned down = 1, unsigned deep = 1) : emulated_index{across, down, deep}
    {
    }
};

using cudaError_t = const char *; /* its own description */
constexpr cudaError_t cudaSuccess = nullptr;

inline const char *cudaGetErrorString(cudaError_t error)
{
    return error;
}

enum cudaLaunchAttributeID { cudaLaunchAttributeProgrammaticStreamSerialization };
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize };

struct cudaLaunchAttribute {
    cudaLaunchAttributeID id;
    struct {
        int programmaticStreamSerializationAllowed;
    } val;
};

struct cudaLaunchConfig_t {
    dim3 grid, block;
    size_t dynamicSmemBytes;
    struct CUstream_st *stream;
    cudaLaunchAttribute *attrs;
    unsigned numAttrs;
};

struct cudaFuncAttributes {
    int ptxVersion;
};

template <class Kernel> cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, Kernel *)
{
    attributes->ptxVersion = __CUDA_ARCH__ / 10;
    return cudaSuccess;
}

template <class Kernel> cudaError_t cudaFuncSetAttribute(Kernel *kernel, cudaFuncAttribute, int bytes)
{
    return emulator_allow_shared_memory(reinterpret_cast<void (*)()>(kernel), bytes);
}

/* A linker, unlike nvcc, needs a definition of the array that kernels declare `extern __shared__`. */
char *dynamic_shared_memory();

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *config, void (*kernel)(Parameters...),
                               const Arguments &...arguments)
{
    auto call = [=] { kernel(arguments...); };
    using Call = decltype(call);
    static_assert(std::is_trivially_copy_constructible_v<Call>);
    emulated_launch launch = {config->stream,
                              config->grid,
                              config->block,
                              config->dynamicSmemBytes,
                              dynamic_shared_memory,
                              config->numAttrs && config->attrs->val.programmaticStreamSerializationAllowed,
                              EMULATOR_INSTRUMENTED,
                              reinterpret_cast<void (*)()>(kernel),
                              [](const void *kept) { (*static_cast<const Call *>(kept))(); }};
    return emulator_launch(&launch, &call, sizeof call);
}

#endif
