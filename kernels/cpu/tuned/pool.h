/* Maximum and average pooling of channels-last images. */
#ifndef PFK_POOL_H
#define PFK_POOL_H

#include <stdbool.h>

#include "cpu/tuned/cpu.h"
#include "cpu/tuned/image.h"

typedef struct {
    size_t channels;
    bool maximum;  /* else the average */
    bool adaptive; /* the windows divide the input evenly and the fields below are unused; 1x1 is global */
    pfk_window vertical, horizontal; /* without dilation */
    bool counts_padding;             /* an average divides by the window's part of the padded image */
    size_t pad_bottom, pad_right;    /* where the padded image ends */
} pfk_pool;

size_t pfk_pool_workspace_size(const pfk_pool *pool, const pfk_extent *extent);

void pfk_pool_run(const pfk_cpu *cpu, const pfk_pool *pool, const pfk_extent *extent, const float *input,
                  float *output, void *workspace);

#endif
