/* What the lowerings onto the tuned CPU kernels share. A plugin that uses it links Passforge::kernels_tuned.
 */
#ifndef PF_KIT_TUNED_LOWERING_H
#define PF_KIT_TUNED_LOWERING_H

#include "common/epilogue.h"
#include "cpu/tuned/broadcast.h"
#include "cpu/tuned/cpu.h"
#include "cpu/tuned/image.h"
#include "kit/ops/window.h"
#include "kit/tuned/floats.h"
#include "kit/tuned/late_sum.h"

/* Starts a pf_lowering whose state is a struct that begins with a pfk_cpu. */
#define TUNED(name, state_type) \
    .op = (name), .device = "cpu", .score = PF_SCORE_TUNED, .state_size = sizeof(state_type)

/* The running session's threads. */
pfk_threads threads_of(pf_ctx *cx);
/* Fills the pfk_cpu at the start of the call's state. It is all that most lowerings need as `create`. */
pf_status choose_cpu(pf_ctx *cx, pf_call *call);

/* Whether the run's `precision` lets convolutions and matmuls round their factors to bfloat16. */
static inline bool allows_bf16(pf_ctx *cx)
{
    return strcmp(pf_device_option_string(cx, "cpu", "precision"), "bf16") == 0;
}

/* An empty result may have huge other dimensions, which must cost neither time nor workspace. */
static inline bool result_is_empty(const pf_call *call)
{
    return pf_element_count(&call->out[0].type) == 0;
}

pfk_extent extent_of(const window *shape);

/* The two shapes, with ones put before the shorter. */
pfk_broadcast broadcast_of(const pf_type *a, const pf_type *b);

/* Does nothing unless the late sum is needed. */
void add_late(const pf_call *call, const late_sum *late, const pf_tensor *residual,
              const pfk_epilogue *epilogue);

#endif
