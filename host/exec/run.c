/* Walks a planned graph: blocks, branches and loops. Values pass between blocks by sharing their buffers. */
#include "base/system.h"
#include "exec/session.h"

static pf_status run_block(pf_ctx *cx, session *s, uint32_t block);

static pf_tensor tensor_of(const session *s, uint32_t value)
{
    return (pf_tensor){value_at(s->graph, value)->type, s->bindings[value].host, s->offsets[value]};
}

static void release_values(session *s, const id_list *values)
{
    for (size_t i = 0; i < values->len; i++)
        release_value(s, values->at[i]);
}

static pf_status check_deadline(pf_ctx *cx, const session *s)
{
    bool late = s->options.timeout > 0 && now_ms() > s->deadline_ms;
    return late ? pf_fail(cx, "the run has taken more than %g seconds", s->options.timeout) : pf_check(cx);
}

/* Binds `targets` to the last operands of `source`. */
static void share_operands(session *s, const op_node *source, id_range targets)
{
    for (uint32_t i = 0; i < targets.count; i++) {
        uint32_t operand = operand_id(s->graph, source, source->operands.count - targets.count + i);
        share_value(s, targets.first + i, &value_at(s->graph, operand)->type, operand);
    }
}

static bool is_true(pf_ctx *cx, session *s, uint32_t condition)
{
    const pf_type *type = &value_at(s->graph, condition)->type;
    if (type->kind != PF_TENSOR || pf_element_count(type) != 1)
        pf_fail(cx, "the condition is %s, not one bool", pf_type_text(cx, *type));
    const uint8_t *flag = pf_check(cx) ? NULL : elements_on_host(cx, s, condition);
    return flag && *flag;
}

/* Runs a nested block, and binds what it yields to `results`. Returns a loop's next condition. */
static bool run_nested(pf_ctx *cx, session *s, uint32_t block, id_range results)
{
    uint32_t last = block_at(s->graph, block)->last_op;
    const op_node *yield = op_at(s->graph, last);
    if (run_block(cx, s, block))
        return false;
    bool again = yield->operands.count > results.count && is_true(cx, s, operand_id(s->graph, yield, 0));
    share_operands(s, yield, results);
    release_values(s, &s->plan->steps[last].last_uses);
    return again;
}

static void run_if(pf_ctx *cx, session *s, const op_node *op)
{
    bool taken = is_true(cx, s, operand_id(s->graph, op, 0));
    run_nested(cx, s, taken ? op->first_block : block_at(s->graph, op->first_block)->next, op->results);
}

/* Between iterations the loop's results hold the carried values, so that a yield may swap them. */
static void run_while(pf_ctx *cx, session *s, const op_node *op, const step *loop)
{
    id_range arguments = block_at(s->graph, op->first_block)->arguments;
    bool again = is_true(cx, s, operand_id(s->graph, op, 0));
    share_operands(s, op, op->results);
    release_values(s, &loop->loop_inputs);
    while (again && !check_deadline(cx, s) &&
           !flush_launches(cx, s)) { /* a kernel can have only one deferred launch */
        for (uint32_t i = 0; i < arguments.count; i++) {
            uint32_t carried = op->results.first + i;
            bind_value(s, arguments.first + i, &value_at(s->graph, carried)->type, s->bindings[carried],
                       s->offsets[carried]);
        }
        again = run_nested(cx, s, op->first_block, op->results);
    }
    flush_launches(cx, s);
}

static void observe_results(pf_ctx *cx, session *s, const op_node *op)
{
    for (uint32_t value = op->results.first; value < op->results.first + op->results.count; value++) {
        pf_tensor tensor = tensor_of(s, value);
        if (!*value_at(s->graph, value)->name || tensor.type.kind != PF_TENSOR)
            continue;
        tensor.data = elements_on_host(cx, s, value);
        if (tensor.data)
            s->options.observe(cx, s->options.observer, value_at(s->graph, value)->name, &tensor);
    }
}

static void run_kernel_step(pf_ctx *cx, session *s, pf_op op)
{
    kernel *k = &s->kernels[op.id];
    if (k->transient && instantiate_kernel(cx, s, op, true))
        return;
    if (s->options.profile)
        profile_kernel(cx, s, k);
    else if (run_kernel(cx, s, k))
        s->info.failed_op = op;
    if (k->transient)
        drop_packed_weights(s, op);
}

/* Leaves a nested block's yield to the caller. */
static pf_status run_block(pf_ctx *cx, session *s, uint32_t block)
{
    const step *steps = s->plan->steps;
    s->entered_in[block] = s->run_number;
    release_values(s, &steps[block_at(s->graph, block)->first_op].unused_in_block);
    EACH_OP(s->graph, id, block) {
        const op_node *op = op_at(s->graph, id);
        const step *next = &steps[id];
        if (pf_check(cx) || (block != BODY_ID && !op->next))
            break;
        if (next->kind == STEP_KERNEL)
            run_kernel_step(cx, s, (pf_op){id});
        else if (next->kind == STEP_IF)
            run_if(cx, s, op);
        else if (next->kind == STEP_WHILE)
            run_while(cx, s, op, next);
        if (s->options.observe && (block == BODY_ID || s->options.observe_nested) &&
            next->kind != STEP_NOTHING && !pf_check(cx))
            observe_results(cx, s, op);
        if (check_deadline(cx, s))
            return s->error_located ? PF_FAILED : pf_locate_error(cx, "op %s", pf_describe(cx, (pf_op){id}));
        release_values(s, &next->last_uses);
    }
    return pf_check(cx);
}

bool lies_in_buffers(const session *s, const pf_tensor *tensors, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (memory_spans(&s->host_memory, tensors[i].data) ||
            memory_spans(&s->device_memory, tensors[i].data))
            return true;
    return false;
}

/* The session's buffers are aligned, and keep their addresses for replay, so the input is copied to one. */
static void *copied_within_device(pf_ctx *cx, session *s, const pf_tensor *tensor)
{
    const char *name = tensor->type.device;
    if (strcmp(name, s->device->name) != 0 &&
        strcmp(name, pf_text(cx, "%s:%u", s->device->name, s->plan->device_index)) != 0)
        pf_fail(cx, "is on %s, and the model runs on %s:%u", name, s->device->name, s->plan->device_index);
    size_t size = pf_byte_count(&tensor->type);
    void *copy = pf_check(cx) ? NULL : memory_take(cx, &s->device_memory, size);
    if (copy && size && s->device->copy_in(cx, s->opened, copy, tensor->data, size) != PF_OK)
        pf_fail(cx, "a copy within %s failed", s->device->name);
    return copy;
}

static pf_status bind_input(pf_ctx *cx, session *s, size_t i, pf_tensor tensor)
{
    static max_align_t no_elements;
    const pf_type *declared = &value_at(s->plan->graph, s->plan->inputs.at[i])->type;
    if (!check_type(cx, &tensor.type) &&
        (!types_compatible(declared, &tensor.type) || !tensor.type.dtype || tensor.type.kind != PF_TENSOR ||
         pf_element_count(&tensor.type) == PF_UNKNOWN))
        pf_fail(cx, "is %s, and the graph takes %s", pf_type_text(cx, tensor.type),
                pf_type_text(cx, *declared));
    size_t size = pf_byte_count(&tensor.type);
    if (!tensor.data && size)
        pf_fail(cx, "has no elements");
    if (size && lies_in_buffers(s, &tensor, 1))
        pf_fail(cx, "lies in an output of the last run, which this run overwrites; copy it first");
    value_binding at = {.host = size ? tensor.data : &no_elements};
    if (host(cx)->ports_on_device && tensor.type.device && !pf_check(cx)) {
        at = (value_binding){.device = copied_within_device(cx, s, &tensor)};
        tensor.type.device = NULL;
    }
    if (pf_check(cx) || check_offsets(cx, &tensor))
        return pf_locate_error(
            cx, "input %s", pf_attr_string(cx, pf_producer(cx, (pf_value){s->plan->inputs.at[i]}), "name"));
    bind_value(s, s->plan->inputs.at[i], &tensor.type, at, tensor.offsets);
    return PF_OK;
}

/* Inputs are uploaded before the first launch, so that no upload splits a sequence that could be captured. */
static void upload_if_wanted(pf_ctx *cx, session *s, uint32_t input)
{
    size_t operand;
    for (pf_use use = pf_first_use(cx, (pf_value){input}); use.id; use = pf_next_use(cx, use)) {
        pf_op user = pf_user(cx, use, &operand);
        if (access_of(s->plan, user.id, operand) == PF_READ_ON_DEVICE && !elements_on_device(cx, s, input)) {
            pf_locate_error(cx, "op %s", pf_describe(cx, user));
            return;
        }
    }
}

static pf_tensor output_of(pf_ctx *cx, session *s, uint32_t value)
{
    pf_tensor output = tensor_of(s, value);
    if (host(cx)->ports_on_device) {
        output.data = elements_on_device(cx, s, value);
        output.type.device = s->device->name;
    } else {
        output.data = request_on_host(cx, s, value);
    }
    return output;
}

pf_status run_session(pf_ctx *cx, session *s, const pf_tensor *inputs, pf_tensor *outputs)
{
    if (host(cx)->ports_on_device && !s->device->copy_in)
        return pf_fail(cx, "%s takes and gives tensors only in the host's memory", s->device->name);
    if (s->device->enter)
        s->device->enter(s->opened);
    if (holds_excess_memory(s) && !lies_in_buffers(s, inputs, s->plan->inputs.len))
        release_run_memory(s);
    memory_reset(&s->host_memory);
    memory_reset(&s->device_memory);
    arena_free(&s->run_offsets);
    s->info.traffic = (pf_traffic){.constant_bytes = s->info.traffic.constant_bytes};
    s->error_located = false;
    s->info.failed_op.id = 0;
    s->run_number++;
    s->deadline_ms = now_ms() + 1e3 * s->options.timeout;
    for (size_t i = 0; i < s->plan->inputs.len && !pf_check(cx); i++)
        if (!bind_input(cx, s, i, inputs[i]) && has_own_memory(s->device))
            upload_if_wanted(cx, s, s->plan->inputs.at[i]);
    run_block(cx, s, BODY_ID);
    for (size_t i = 0; i < s->plan->outputs.len && !pf_check(cx); i++)
        outputs[i] = output_of(cx, s, s->plan->outputs.at[i]);
    record_peak_memory(s);
    wait_for_device(cx, s);
    if (s->device->leave)
        s->device->leave(s->opened);
    return pf_check(cx);
}
