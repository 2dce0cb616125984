/* Runs a channels-last kernel on a planar (NCHW) image, by transposing through the workspace. */
#ifndef PF_KIT_TUNED_PLANAR_H
#define PF_KIT_TUNED_PLANAR_H

#include "kit/ops/window.h"

typedef struct {
    bool needed;
    size_t input, output; /* offsets into the workspace */
} planar_copies;

pf_status accept_float_image(pf_ctx *cx, pf_op op);

/* Extends the workspace, which must already have the size that the kernel asks for. */
planar_copies plan_planar_copies(pf_call *call, const window *shape);

/* Operand 0, with its channels last. */
const float *channels_last_input(const pf_call *call, const planar_copies *copies);
/* Where the kernel writes result 0. `finish_planar_output` then moves it into place. */
float *channels_last_output(const pf_call *call, const planar_copies *copies);
void finish_planar_output(const pf_call *call, const planar_copies *copies);

#endif
