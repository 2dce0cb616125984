/* The groups of the family's reference lowerings. */
#ifndef CPU_NN_LOWERINGS_H
#define CPU_NN_LOWERINGS_H

#include <pf.h>

void add_window_lowerings(pf_ctx *cx);
void add_channel_lowerings(pf_ctx *cx);
void add_rare_norm_lowerings(pf_ctx *cx);

#endif
