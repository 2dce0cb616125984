/* cpu_tuned_move: transposes, joins, slices and other copies on the tuned kernels. */
#include "cpu/tuned/move.h"
#include "kit/ops/shapes.h"
#include "kit/tuned/lowering.h"
#include "kit/views/views.h"

typedef struct {
    pfk_cpu cpu;
    size_t shape[PF_MAX_RANK], order[PF_MAX_RANK];
} transpose_state;

static pf_status reshape_transpose(pf_ctx *cx, pf_call *call)
{
    transpose_state *state = call->state;
    const pf_type *x = &call->in[0].type;
    pf_ints perm = pf_attr_ints(cx, call->op, "perm");
    for (int i = 0; i < x->rank; i++) {
        state->shape[i] = x->dims[i];
        state->order[i] = checked_axis(cx, perm.at[i], x->rank);
    }
    return pf_check(cx);
}

static pf_status run_transpose(pf_ctx *cx, pf_call *call)
{
    (void)cx;
    const transpose_state *state = call->state;
    pfk_permute(&state->cpu, call->in[0].type.rank, state->shape, state->order, call->in[0].data,
                call->out[0].data);
    return PF_OK;
}

static pf_status accept_concat(pf_ctx *cx, pf_op op)
{
    for (size_t i = 0; i + 1 < pf_operand_count(cx, op); i++) {
        pf_type part = pf_operand_type(cx, op, i);
        if (part.kind != PF_TENSOR || part.dtype != PF_F32 || part.rank < 1)
            return pf_skip(cx, "operand %zu is not a float32 tensor with known axes", i);
    }
    return PF_OK;
}

static pf_status reshape_concat(pf_ctx *cx, pf_call *call)
{
    (void)cx;
    call->workspace_size = call->in_count * sizeof(pfk_concat_part);
    return PF_OK;
}

static pf_status run_concat(pf_ctx *cx, pf_call *call)
{
    const pf_type *joined = &call->out[0].type;
    size_t count = call->in_count - 1;
    int axis = checked_axis(cx, pf_get_int(cx, &call->in[count], 0), joined->rank);
    pfk_concat_part *parts = call->workspace;
    for (size_t i = 0; i < count; i++)
        parts[i] = (pfk_concat_part){call->in[i].data, size_product(&call->in[i].type, axis, joined->rank)};
    pfk_concat(call->state, size_product(joined, 0, axis), parts, count, call->out[0].data);
    return pf_check(cx);
}

static void copy(pf_ctx *cx, const pf_call *call, pfk_view from, pfk_view to)
{
    (void)call;
    if (from.dtype == to.dtype)
        pfk_copy(&(pfk_cpu){.threads = threads_of(cx)}, &from, &to);
    else
        pfk_ref_copy(from, to);
}

static void reduce(pf_ctx *cx, const pf_call *call, pfk_reduction reduction, pfk_view x, int reduced_axes,
                   pfk_view out)
{
    CPU_VIEW_KERNELS.reduce(cx, call, reduction, x, reduced_axes, out);
}

/* These rank below the float32 kernels of transpose and concat. */
static const view_kernels COPY_KERNELS = {"cpu", .copy = copy, .reduce = reduce, .score = PF_SCORE_LIGHT};

PF_PLUGIN(cx)
{
    static const pf_lowering LOWERINGS[] = {
        {TUNED("transpose", transpose_state), .accept = accept_float_input, .create = choose_cpu,
         .reshape = reshape_transpose, .run = run_transpose},
        {TUNED("concat", pfk_cpu), .accept = accept_concat, .create = choose_cpu, .reshape = reshape_concat,
         .run = run_concat},
    };
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
    add_move_lowerings(cx, &COPY_KERNELS);
    add_shuffle_lowerings(cx, &COPY_KERNELS);
    add_assignment_lowerings(cx, &COPY_KERNELS);
}
