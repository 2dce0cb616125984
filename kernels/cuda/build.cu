/* What the kernels were compiled with, which decides the drivers that can run them. */
#include "cuda/internal/launch.cuh"

const int PFG_RUNTIME_VERSION = CUDART_VERSION, PFG_NEWEST_CAPABILITY = std::max({__CUDA_ARCH_LIST__}) / 10;
