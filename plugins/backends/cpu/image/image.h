/* The two halves of cpu_tuned_image. */
#ifndef CPU_TUNED_IMAGE_H
#define CPU_TUNED_IMAGE_H

#include <pf.h>

void add_pooling(pf_ctx *cx);
void add_resizing(pf_ctx *cx);

#endif
