/* my_plugin: a lowering, which runs one op on one device. Try it with `passforge run MODEL --plugin-path
 * build`. */
#include <pf.h>

enum { ELEMENTS_PER_TASK = 16384 };

/* Asked once for each relu, when sizes may still be unknown. An op that is declined goes to the next bidder.
 */
static pf_status accept_float32(pf_ctx *cx, pf_op op)
{
    return pf_operand_type(cx, op, 0).dtype == PF_F32 ? PF_OK : pf_skip(cx, "it takes only float32");
}

/* Tasks run on several threads at once, so they must not use the context. */
static void relu_task(void *arg, size_t index, unsigned worker)
{
    (void)worker;
    const pf_call *call = arg;
    const float *x = call->in[0].data;
    float *y = call->out[0].data;
    size_t count = (size_t)pf_element_count(&call->out[0].type), first = index * ELEMENTS_PER_TASK;
    for (size_t i = first; i < count && i < first + ELEMENTS_PER_TASK; i++)
        y[i] = x[i] < 0 ? 0 : x[i];
}

/* The host has sized the result, and given it memory. */
static pf_status run_relu(pf_ctx *cx, pf_call *call)
{
    size_t count = (size_t)pf_element_count(&call->out[0].type);
    pf_parallel(cx, (count + ELEMENTS_PER_TASK - 1) / ELEMENTS_PER_TASK, relu_task, call);
    return PF_OK;
}

/* Whatever is registered here must be listed in plugin.json. */
PF_PLUGIN(cx)
{
    static const pf_lowering LOWERINGS[] = {{
        .op = "relu",
        .device = "cpu",
        .score = PF_SCORE_TUNED + 1, /* takes priority over the bundled kernels */
        .accept = accept_float32,
        .run = run_relu,
        .in_place = 1, /* the result may take over the memory of operand 0 */
    }};
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
