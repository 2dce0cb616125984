/* Dynamic shared memory, under the name that kernels/cuda declares. */
#include <cuda_runtime.h>

namespace pfg
{
__shared__ __align__(16) char shared_memory[EMULATED_SHARED_BYTES];
}

char *dynamic_shared_memory()
{
    return pfg::shared_memory;
}
