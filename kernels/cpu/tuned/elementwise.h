/* Activations and broadcasting arithmetic. The output may be an input of the same shape. */
#ifndef PFK_ELEMENTWISE_H
#define PFK_ELEMENTWISE_H

#include "common/epilogue.h"
#include "cpu/tuned/broadcast.h"
#include "cpu/tuned/cpu.h"

/* PFK_PRELU is a where that is not negative, and a * b elsewhere. */
typedef enum { PFK_ADD, PFK_SUBTRACT, PFK_MULTIPLY, PFK_DIVIDE, PFK_PRELU } pfk_operator;

/* y = epilogue(x) */
void pfk_activate(const pfk_cpu *cpu, const pfk_epilogue *epilogue, size_t count, const float *x, float *y);

/* y = epilogue(a op b) */
void pfk_binary(const pfk_cpu *cpu, pfk_operator op, const pfk_broadcast *shapes,
                const pfk_epilogue *epilogue, const float *a, const float *b, float *y);

#endif
