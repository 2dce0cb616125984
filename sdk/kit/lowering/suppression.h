/* CPU lowerings of the ops that suppress each class's boxes, for any kernel of the greedy step. */
#ifndef PF_KIT_SUPPRESSION_H
#define PF_KIT_SUPPRESSION_H

#include "cpu/reference/box_nms.h"

#include <pf.h>

typedef struct {
    /* As pfk_ref_greedy_class. `state` is the call's. */
    int64_t (*greedy_class)(const void *state, const pfk_ref_nms *nms, pfk_candidate *list, int64_t count,
                            pfk_candidate *scratch);
} nms_kernel;

/* `row` gives the score, and the state and `create` if the kernel needs them. */
void add_suppression_lowerings(pf_ctx *cx, pf_lowering row, const nms_kernel *kernel);

#endif
