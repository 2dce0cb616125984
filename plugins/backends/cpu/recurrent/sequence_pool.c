/* sequence_pool of float32. */
#include "cpu/tuned/reduce.h"
#include "kit/ops/sequences.h"
#include "kit/ops/shapes.h"
#include "kit/tuned/lowering.h"
#include "recurrent.h"

#include <math.h>

typedef struct {
    pfk_cpu cpu;
    sequence_pooling pooling;
    float filler;
} pool_state;

static pf_status create(pf_ctx *cx, pf_call *call)
{
    pool_state *state = call->state;
    state->pooling = sequence_pooling_of(cx, call->op);
    state->filler = (float)pf_attr_float(cx, call->op, "pad_value");
    return choose_cpu(cx, call);
}

static void pool(const pool_state *state, size_t rows, size_t width, const float *x, float *y)
{
    sequence_pooling pooling = state->pooling;
    double divisor = pooling == POOL_AVERAGE ? (double)rows : pooling == POOL_SQRT ? sqrt((double)rows) : 1;
    if (!rows)
        for (size_t i = 0; i < width; i++)
            y[i] = state->filler;
    else if (pooling == POOL_FIRST || pooling == POOL_LAST)
        memcpy(y, x + (pooling == POOL_LAST) * (rows - 1) * width, width * sizeof *y);
    else if (pooling == POOL_MAX || pooling == POOL_MIN)
        pfk_column_extremes(rows, width, pooling == POOL_MAX, x, y);
    else
        pfk_sum(&state->cpu, 1, rows, width, divisor, x, y);
}

static pf_status run(pf_ctx *cx, pf_call *call)
{
    const pf_tensor *x = &call->in[0];
    const int64_t *starts = pf_inner_offsets(x->offsets).at;
    pf_ints outer = pf_outer_offsets(x->offsets);
    pf_type type = call->out[0].type;
    int64_t width = size_product(&x->type, 1, x->type.rank);
    type.dims[0] = sequence_count(cx, call, 0);
    if (pf_check(cx) || pf_size_result(cx, call, 0, type))
        return PF_FAILED;
    for (int64_t i = 0; width && i < type.dims[0]; i++)
        pool(call->state, starts[i + 1] - starts[i], width, (const float *)x->data + starts[i] * width,
             (float *)call->out[0].data + i * width);
    return pf_set_offsets(cx, call, 0, outer.at, outer.len);
}

void add_sequence_pool(pf_ctx *cx)
{
    static const pf_lowering LOWERING = {TUNED("sequence_pool", pool_state), .accept = accept_float_input,
                                         .create = create, .run = run, .nested_offsets = true};
    pf_add_lowerings(cx, &LOWERING, 1);
}
