/* Depthwise convolution of planar (NCHW) images. */
#ifndef PFK_PLANAR_DEPTHWISE_H
#define PFK_PLANAR_DEPTHWISE_H

#include "cpu/tuned/cpu.h"
#include "cpu/tuned/image.h"

enum { PFK_PLANAR_MOST_TAPS = 81 };

typedef struct {
    size_t channels;
    pfk_window vertical, horizontal;
    pfk_extent extent; /* of an output that is not empty */
} pfk_planar_depthwise;

size_t pfk_planar_depthwise_workspace_size(const pfk_cpu *cpu, const pfk_planar_depthwise *conv);

/* The filter is [channels, height, width]. */
void pfk_planar_depthwise_run(const pfk_cpu *cpu, const pfk_planar_depthwise *conv, const float *input,
                              const float *filter, float *output, void *workspace);

#endif
