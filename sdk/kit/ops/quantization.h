/* Interprets the attributes of the quantisation ops, for shape inference, passes and kernels. */
#ifndef PF_KIT_QUANTIZATION_H
#define PF_KIT_QUANTIZATION_H

#include "cpu/reference/quantize.h"

#include <pf.h>

enum { WHOLE_TENSOR = -1 };

/* The highest level of a signed integer with this many bits. Fails unless `bits` is from 1 to 16. */
float highest_level(pf_ctx *cx, int64_t bits);
/* The quantisation levels of an op that has the attributes bit_length and round_type. */
pfk_levels levels_of(pf_ctx *cx, pf_op op);
/* The axis of its first operand along which an op's scale varies, or WHOLE_TENSOR. An axis that the operand
 * lacks fails. */
int scale_axis_of(pf_ctx *cx, pf_op op);

/* A tensor as `count` runs of `length` elements, of which run i has scale i % channels. */
typedef struct {
    int64_t count, length, channels;
} scale_runs;
scale_runs scale_runs_of(const pf_type *type, int axis);

/* The greatest magnitude in each channel. */
void measure_scales(scale_runs runs, const float *x, float *scales);

#endif
