/* What the GPU's lowerings share. GPU_NAME is "cuda", or "stand_in" in the copies that the tests build. */
#ifndef SUPPORT_GPU_H
#define SUPPORT_GPU_H

#include "cuda/floats.h"
#include "cuda/images.h"
#include "support/ops/window.h"
#include "support/tuned/floats.h"

#include <pf_cuda.h>

/* The start of a pf_lowering's initialiser. One more than a view kernel's score outbids it. */
#define ON_GPU(name, its_score) .op = (name), .device = GPU_NAME, .score = (its_score), .replayable = true

pfg_queue queue_of(const pf_call *call);
/* Fails if a launch did. */
pf_status check_queue(pf_ctx *cx, const pfg_queue *queue);

pfg_window gpu_window_of(const window *shape);

/* A copy in the GPU's memory, for the session or until it is released. NULL for NULL, and on failure. */
void *upload_copy(pf_ctx *cx, const pf_call *call, const void *bytes, size_t size);
/* Adds room at the end of the workspace, aligned as a tensor is, and gives its offset. */
size_t extend_workspace(pf_call *call, size_t size);

/* A fused op's residual nearly always has the shape of the product that it is added to. But sizes that were
 * open may turn out to broadcast; the bare product then goes to the end of the workspace, for add_late. */
typedef struct {
    bool needed;
    size_t offset;
    pf_type product;
} late_sum;

bool broadcasts_residual(const pf_type *product, const pf_tensor *residual);
/* Call it from reshape once workspace_size holds what the kernel needs. */
late_sum plan_late_sum(pf_call *call, const pf_type *product, const pf_tensor *residual);
float *product_memory(const pf_call *call, const late_sum *late);
void add_late(pfg_queue *queue, const pf_call *call, const late_sum *late, const pf_tensor *residual,
              const pfk_epilogue *epilogue);

#endif
