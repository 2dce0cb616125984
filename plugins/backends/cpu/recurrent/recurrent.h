/* The parts of cpu_tuned_recurrent. */
#ifndef CPU_TUNED_RECURRENT_H
#define CPU_TUNED_RECURRENT_H

#include "cpu/tuned/elementwise.h"
#include "cpu/tuned/matmul.h"

#include <pf.h>

typedef struct {
    pfk_linear linear;
    const float *packed;
} packed_matmul;

static inline void activate(const pfk_cpu *cpu, pfk_activation activation, int64_t count, const float *x,
                            float *y)
{
    pfk_activate(cpu, &(pfk_epilogue){activation}, (size_t)count, x, y);
}

void add_rnn(pf_ctx *cx);
void add_sequence_layers(pf_ctx *cx);
void add_sequence_pool(pf_ctx *cx);
void add_viterbi(pf_ctx *cx);

#endif
