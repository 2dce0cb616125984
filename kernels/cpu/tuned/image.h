/* Sizes shared by the kernels on channels-last (NHWC) images. */
#ifndef PFK_IMAGE_H
#define PFK_IMAGE_H

#include <stddef.h>

/* A sliding window along one axis. All three are at least 1. */
typedef struct {
    size_t size, stride, dilation;
} pfk_window;

/* What may change from run to run. The output size implies the padding at the bottom and the right. */
typedef struct {
    size_t batch;
    size_t in_height, in_width;
    size_t out_height, out_width;
    size_t pad_top, pad_left;
} pfk_extent;

#endif
