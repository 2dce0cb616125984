/* CUDA's asynchronous copies, on the emulator. */
#include <cuda_runtime.h>

#define __pipeline_memcpy_async emulator_start_copy
#define __pipeline_commit emulator_commit_copies
#define __pipeline_wait_prior(groups) emulator_await_copies(groups, EMULATOR_SITE(__LINE__))
