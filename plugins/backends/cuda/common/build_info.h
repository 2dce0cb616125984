/* The extension by which the kernels' plugins, which may be installed apart, tell the device what they need.
 */
#ifndef CUDA_COMMON_BUILD_INFO_H
#define CUDA_COMMON_BUILD_INFO_H

#include <stdint.h>

#define BUILD_INFO_EXTENSION GPU_NAME ".build_info/1"

typedef struct {
    uint32_t size;
    const int *runtime_version;   /* 13000 for CUDA 13.0 */
    const int *newest_capability; /* a card of a later generation has the driver compile PTX */
} build_info;

#endif
