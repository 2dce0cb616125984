/* The parts of cpu_tuned_elementwise. */
#ifndef CPU_TUNED_ELEMENTWISE_H
#define CPU_TUNED_ELEMENTWISE_H

#include <pf.h>

void add_argmax(pf_ctx *cx);
void add_arithmetic(pf_ctx *cx);
void add_channel_norms(pf_ctx *cx);
void add_comparisons(pf_ctx *cx);
void add_conversions(pf_ctx *cx);
void add_normalizations(pf_ctx *cx);
void add_programs(pf_ctx *cx);
void add_sums(pf_ctx *cx);

#endif
