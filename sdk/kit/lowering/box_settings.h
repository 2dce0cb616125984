/* The box ops' settings, as every device's kernels take them. */
#ifndef PF_KIT_BOX_SETTINGS_H
#define PF_KIT_BOX_SETTINGS_H

#include "cpu/reference/box_nms.h"
#include "cpu/reference/box_priors.h"
#include "cpu/reference/box_proposals.h"
#include "kit/lowering/box_batches.h"

/* Of prior_box, density_prior_box or anchor_generator. */
pfk_prior_grid prior_grid_of(pf_ctx *cx, const pf_call *call);
pfk_box_coding box_coding_of(pf_ctx *cx, const pf_call *call);
pfk_ref_yolo yolo_of(pf_ctx *cx, const pf_call *call);
/* Of the ops that suppress each class's boxes. */
pfk_ref_nms nms_rule_of(pf_ctx *cx, const pf_call *call);
pfk_ref_proposing proposing_of(pf_ctx *cx, const pf_call *call);
pfk_ref_pyramid pyramid_of(pf_ctx *cx, const pf_call *call);

#endif
