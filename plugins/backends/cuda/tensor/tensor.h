/* The parts of cuda_tensor. */
#ifndef CUDA_TENSOR_H
#define CUDA_TENSOR_H

#include "gpu.h"
#include "kit/views/views.h"

extern const view_kernels GPU_VIEW_KERNELS;

void add_float_lowerings(pf_ctx *cx);
void add_programs(pf_ctx *cx);
void add_order_lowerings(pf_ctx *cx);
void add_inverse_lowering(pf_ctx *cx);
void add_table_lowerings(pf_ctx *cx);
void add_quantizers(pf_ctx *cx);

#endif
