/* acme.gate(x, g) = x + x * hardsigmoid(g): the op, the pass that makes it, and its CPU kernel. */
#include "kit/ops/shapes.h"

#include <pf.h>

enum { RANK = 4 };

/* ---- The op. The result has the type of x, over which g is broadcast. ---- */

static pf_status infer_gate(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0), g = pf_operand_type(cx, op, 1);
    for (int i = 0; i < x.rank && g.rank == x.rank; i++)
        if (g.dims[i] >= 0 && g.dims[i] != 1)
            same_size(cx, x.dims[i], g.dims[i], "the sizes of x and the gate");
    return set_result(cx, op, x);
}

/* ---- The pass ---- */

static bool broadcasts_over(pf_type g, pf_type x)
{
    bool fits = x.dtype == PF_F32 && x.rank == RANK && g.rank == RANK;
    for (int i = 0; fits && i < RANK; i++)
        fits = g.dims[i] == 1 || (g.dims[i] == x.dims[i] && g.dims[i] != PF_UNKNOWN);
    return fits;
}

/* The operand of a binary op that is not `one`. None if neither is. */
static pf_value other_operand(pf_ctx *cx, pf_op op, pf_value one)
{
    pf_value a = pf_operand(cx, op, 0), b = pf_operand(cx, op, 1);
    return a.id == one.id ? b : b.id == one.id ? a : pf_no_value();
}

static pf_status fuse_gate(pf_ctx *cx, pf_op hardsigmoid)
{
    pf_value g = pf_operand(cx, hardsigmoid, 0), gate = pf_result(cx, hardsigmoid, 0);
    pf_op multiply = pf_sole_user(cx, gate);
    if (!pf_op_is(cx, multiply, "multiply"))
        return PF_SKIPPED;
    pf_value x = other_operand(cx, multiply, gate), gated = pf_result(cx, multiply, 0);
    pf_op add = pf_sole_user(cx, gated);
    if (!pf_op_is(cx, add, "add") || other_operand(cx, add, gated).id != x.id)
        return pf_skip(cx, "the product is not added to x");
    if (!broadcasts_over(pf_type_of(cx, g), pf_type_of(cx, x)))
        return pf_skip(cx, "the gate may not broadcast over a float32 image");

    pf_attr attrs[] = {pf_attr_of(cx, hardsigmoid, "slope"), pf_attr_of(cx, hardsigmoid, "offset")};
    pf_insert_before(cx, add);
    pf_value fused = pf_build(cx, "acme.gate", (pf_value[]){x, g}, 2, attrs, PF_COUNT(attrs));
    return pf_replace(cx, add, &fused, 1);
}

/* ---- The kernel. It follows the operands' shapes, and so does not care which axis holds the channels. ----
 */

typedef struct {
    float slope, offset;
    int64_t gate_strides[RANK]; /* 0 along the axes that the gate is broadcast over */
} gate_state;

static pf_status accept_images(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0), g = pf_operand_type(cx, op, 1);
    bool images = x.dtype == PF_F32 && g.dtype == PF_F32 && x.rank == RANK && g.rank == RANK;
    return images ? PF_OK : pf_skip(cx, "it takes only float32 tensors of rank 4");
}

static pf_status reshape_gate(pf_ctx *cx, pf_call *call)
{
    gate_state *state = call->state;
    const pf_type *g = &call->in[1].type;
    state->slope = (float)pf_attr_float(cx, call->op, "slope");
    state->offset = (float)pf_attr_float(cx, call->op, "offset");
    for (int i = 0; i < RANK; i++)
        state->gate_strides[i] = g->dims[i] == 1 ? 0 : size_product(g, i + 1, RANK);
    call->workspace_size = pf_byte_count(g);
    return PF_OK;
}

/* One task for each position along the first two axes. */
static void scale_plane(void *arg, size_t task, unsigned worker)
{
    (void)worker;
    const pf_call *call = arg;
    const int64_t *dims = call->in[0].type.dims, *strides = ((const gate_state *)call->state)->gate_strides;
    int64_t plane = (int64_t)task, length = dims[3];
    for (int64_t row = 0; row < dims[2]; row++) {
        int64_t start = (plane * dims[2] + row) * length;
        const float *x = (const float *)call->in[0].data + start;
        const float *factors = (const float *)call->workspace + plane / dims[1] * strides[0] +
                               plane % dims[1] * strides[1] + row * strides[2];
        float *out = (float *)call->out[0].data + start;
        if (strides[3])
            for (int64_t i = 0; i < length; i++)
                out[i] = x[i] * factors[i];
        else
            for (int64_t i = 0; i < length; i++)
                out[i] = x[i] * factors[0];
    }
}

static pf_status run_gate(pf_ctx *cx, pf_call *call)
{
    const gate_state *state = call->state;
    const float *g = call->in[1].data;
    float *factors = call->workspace;
    for (int64_t i = 0, count = pf_element_count(&call->in[1].type); i < count; i++) {
        float line = g[i] * state->slope + state->offset;
        factors[i] = 1 + (line < 0 ? 0 : line > 1 ? 1 : line);
    }
    pf_parallel(cx, (size_t)size_product(&call->in[0].type, 0, 2), scale_plane, call);
    return PF_OK;
}

PF_PLUGIN(cx)
{
    static const pf_op_def GATE = {
        .name = "acme.gate",
        .signature = "x, g -> out {slope: float, offset: float}",
        .infer = infer_gate,
        .traits = PF_OP_ANY_LAYOUT,
    };
    static const pf_lowering ON_CPU = {
        .op = "acme.gate",
        .device = "cpu",
        .score = PF_SCORE_REFERENCE,
        .accept = accept_images,
        .reshape = reshape_gate,
        .run = run_gate,
        .state_size = sizeof(gate_state),
        .in_place = 1 << 0,
    };
    pf_add_ops(cx, &GATE, 1);
    pf_add_pattern(cx, "fuse_gate", "hardsigmoid", fuse_gate);
    pf_add_lowerings(cx, &ON_CPU, 1);
}
