/* Window ops in the terms of the kernels, which take volumes: lines and images gain leading axes of size 1.
 */
#ifndef PF_KIT_VOLUMES_H
#define PF_KIT_VOLUMES_H

#include "cpu/reference/warp.h"
#include "kit/ops/window.h"

pfk_slide kernel_axis(const window *shape, int i);
/* These two leave the views unset. */
pfk_ref_pooling pooling_of(pf_ctx *cx, pf_op op, const window *shape);
pfk_ref_resizing resizing_of(pf_ctx *cx, pf_op op, const window *shape);
/* The call's result must have elements. */
pfk_grid_sampling grid_sampling_of(pf_ctx *cx, const pf_call *call);

#endif
