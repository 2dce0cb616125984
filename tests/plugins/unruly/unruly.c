/* Passes and ops that misbehave or are unusual on purpose. */
#include <pf.h>
#include <signal.h>
#include <stdlib.h>

static pf_status replace_by(pf_ctx *cx, pf_op op, const char *name)
{
    pf_value x = pf_operand(cx, op, 0), made = pf_build(cx, name, &x, 1, NULL, 0);
    return pf_replace(cx, op, &made, 1);
}

static pf_op first_named(pf_ctx *cx, const char *name)
{
    PF_EACH_OP_DEEP(cx, op, pf_root(cx))
        if (pf_op_is(cx, op, name))
            return op;
    return (pf_op){0};
}

/* Makes every kind of edit first. */
static pf_status fail_late(pf_ctx *cx, pf_op root)
{
    pf_op tanh = first_named(cx, "tanh"), add = first_named(cx, "add");
    pf_insert_before(cx, tanh);
    pf_set_operand(cx, add, 1, pf_constant_number(cx, PF_F32, 7));
    pf_move(cx, first_named(cx, "constant"));
    replace_by(cx, tanh, "sin");
    pf_set_name(cx, pf_result(cx, add, 0), "renamed");
    pf_set_attr(cx, root, pf_int_attr("mark", 1));
    pf_set_type(cx, pf_result(cx, first_named(cx, "input"), 0), pf_tensor_type(PF_F32, 1, NULL));
    return pf_fail(cx, "it gave up");
}

static pf_status use_stale_handle(pf_ctx *cx, pf_op op)
{
    replace_by(cx, op, "sin");
    pf_operand(cx, op, 0);
    return PF_OK;
}

static pf_status break_scope(pf_ctx *cx, pf_op root)
{
    (void)root;
    return pf_set_operand(cx, first_named(cx, "output"), 0, pf_placeholder(cx));
}

static pf_status never_settle(pf_ctx *cx, pf_op op)
{
    return replace_by(cx, op, "tanh");
}

static pf_status edit_and_decline(pf_ctx *cx, pf_op op)
{
    pf_set_name(cx, pf_result(cx, op, 0), "renamed");
    return pf_skip(cx, "second thoughts");
}

static pf_status drop_relu(pf_ctx *cx, pf_op op)
{
    pf_value x = pf_operand(cx, op, 0);
    return pf_replace(cx, op, &x, 1);
}

/* One at a time, so that only a repeated group gets them all. */
static pf_status swap_one_tanh(pf_ctx *cx, pf_op root)
{
    (void)root;
    pf_op op = first_named(cx, "tanh");
    if (!op.id)
        return PF_OK;
    pf_insert_before(cx, op);
    return replace_by(cx, op, pf_option_string(cx, "to"));
}

/* The elements above zero: a result whose size depends on the data. */
static pf_status infer_positives(pf_ctx *cx, pf_op op)
{
    return pf_set_type(cx, pf_result(cx, op, 0), pf_tensor_type(PF_F32, 1, NULL));
}

static pf_status run_positives(pf_ctx *cx, pf_call *call)
{
    const float *x = call->in[0].data;
    int64_t count = 0, total = pf_element_count(&call->in[0].type);
    for (int64_t i = 0; i < total; i++)
        count += x[i] > 0;
    if (pf_size_result(cx, call, 0, pf_tensor_type(PF_F32, 1, &count)))
        return PF_FAILED;
    float *out = call->out[0].data;
    for (int64_t i = 0; i < total; i++)
        if (x[i] > 0)
            *out++ = x[i];
    return PF_OK;
}

static size_t recurse(size_t depth)
{
    volatile size_t frame[64] = {depth};
    return depth == SIZE_MAX ? 0 : recurse(depth + 1) + frame[depth % 64];
}

/* After an edit, which the reproducer must not have. */
static pf_status crash(pf_ctx *cx, pf_op op)
{
    pf_value x = pf_operand(cx, op, 0);
    pf_set_operand(cx, op, 0, pf_build(cx, "relu", &x, 1, NULL, 0));
    if (strcmp(pf_option_string(cx, "by"), "abort") == 0)
        abort();
    if (strcmp(pf_option_string(cx, "by"), "recurse") == 0)
        return pf_fail(cx, "%zu", recurse(0));
    return pf_fail(cx, "%d", raise(SIGSEGV));
}

static void crash_in_task(void *arg, size_t index, unsigned worker)
{
    (void)arg, (void)index, (void)worker;
    abort();
}

static pf_status run_crash(pf_ctx *cx, pf_call *call)
{
    pf_parallel(cx, 8, crash_in_task, call);
    return PF_OK;
}

PF_PLUGIN(cx)
{
    pf_add_ops(cx, &(pf_op_def){"unruly.crash", "x -> out", infer_positives, PF_OP_DATA_SIZED}, 1);
    pf_add_lowerings(cx, &(pf_lowering){"unruly.crash", "cpu", PF_SCORE_REFERENCE, .run = run_crash}, 1);
    pf_add_pattern(cx, "crash", "tanh", crash);
    pf_add_ops(cx, &(pf_op_def){"unruly.positives", "x -> out", infer_positives, PF_OP_DATA_SIZED, NULL}, 1);
    pf_add_lowerings(cx, &(pf_lowering){"unruly.positives", "cpu", PF_SCORE_REFERENCE, .run = run_positives},
                     1);
    pf_add_pass(cx, "fail_late", fail_late);
    pf_add_pattern(cx, "use_stale_handle", "tanh", use_stale_handle);
    pf_add_pass(cx, "break_scope", break_scope);
    pf_add_pattern(cx, "never_settle", "tanh", never_settle);
    pf_add_pattern(cx, "edit_and_decline", "tanh", edit_and_decline);
    pf_add_pattern(cx, "drop_relu", "relu", drop_relu);
    pf_add_pass(cx, "swap_one_tanh", swap_one_tanh);
}
