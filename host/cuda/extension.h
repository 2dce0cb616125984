/* The table that plugins get as PF_CUDA_EXTENSION. */
#ifndef HOST_CUDA_EXTENSION_H
#define HOST_CUDA_EXTENSION_H

#include <pf_cuda.h>

extern const pf_cuda CUDA_EXTENSION;

#endif
