/* What the GPU's lowerings share. GPU_NAME is "cuda", or "stand_in" in the copies that the tests build. */
#ifndef CUDA_COMMON_GPU_H
#define CUDA_COMMON_GPU_H

#include "cuda/floats.h"
#include "cuda/images.h"
#include "kit/ops/window.h"
#include "kit/tuned/floats.h"
#include "kit/tuned/late_sum.h"

#include <pf_cuda.h>

/* The start of a pf_lowering's initialiser. A score above a view kernel's takes priority over it. */
#define ON_GPU(name, its_score) .op = (name), .device = GPU_NAME, .score = (its_score), .replayable = true

pfg_queue queue_of(const pf_call *call);
/* Fails the context if a launch has failed. */
pf_status check_queue(pf_ctx *cx, const pfg_queue *queue);

pfg_window gpu_window_of(const window *shape);

/* A copy in the GPU's memory, for the session or until it is released. NULL for NULL, and on failure. */
void *upload_copy(pf_ctx *cx, const pf_call *call, const void *bytes, size_t size);

/* Does nothing unless the late sum is needed. */
void queue_late_sum(pfg_queue *queue, const pf_call *call, const late_sum *late, const pf_tensor *residual,
                    const pfk_epilogue *epilogue);

#endif
