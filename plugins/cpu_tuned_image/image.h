/* The two halves of cpu_tuned_image. */
#ifndef CPU_TUNED_IMAGE_H
#define CPU_TUNED_IMAGE_H

#include <pf.h>

pf_status accept_channels_last(pf_ctx *cx, pf_op op);

void add_pooling(pf_ctx *cx);
void add_resizing(pf_ctx *cx);

#endif
