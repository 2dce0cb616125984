/* Converts the SDK's types to the tuned kernels' types. */
#include "kit/tuned/lowering.h"

#include "cpu/tuned/elementwise.h"

#include <stdlib.h>

_Static_assert(PFK_MAX_RANK >= PF_MAX_RANK, "the kernels take every rank that a graph can hold");

static void run_on_host_threads(void *cx, size_t count, pf_task_fn task, void *arg)
{
    pf_parallel(cx, count, task, arg);
}

pfk_threads threads_of(pf_ctx *cx)
{
    return (pfk_threads){run_on_host_threads, cx, pf_thread_count(cx)};
}

pf_status choose_cpu(pf_ctx *cx, pf_call *call)
{
    pfk_cpu *cpu = call->state;
    *cpu = (pfk_cpu){pfk_isa_best(), threads_of(cx), pfk_cache_size()};
    if (!cpu->isa)
        return pf_fail(cx, "PASSFORGE_ISA is '%s', not baseline, avx2 or avx512", getenv("PASSFORGE_ISA"));
    return PF_OK;
}

pfk_extent extent_of(const window *shape)
{
    const window_axis *down = &shape->axes[0], *across = &shape->axes[1];
    return (pfk_extent){shape->batch, down->in,     across->in,    down->out,
                        across->out,  down->before, across->before};
}

pfk_broadcast broadcast_of(const pf_type *a, const pf_type *b)
{
    int rank = a->rank > b->rank ? a->rank : b->rank;
    pfk_broadcast shapes = {.rank = rank};
    for (int back = 1; back <= rank; back++) {
        shapes.a[rank - back] = back <= a->rank ? a->dims[a->rank - back] : 1;
        shapes.b[rank - back] = back <= b->rank ? b->dims[b->rank - back] : 1;
    }
    return shapes;
}

void add_late(const pf_call *call, const late_sum *late, const pf_tensor *residual,
              const pfk_epilogue *epilogue)
{
    if (!late->needed)
        return;
    pfk_broadcast shapes = broadcast_of(&late->raw_result, &residual->type);
    pfk_binary(call->state, PFK_ADD, &shapes, epilogue, raw_result_memory(call, late), residual->data,
               call->out[0].data);
}
