/* placement: moves ops from a device with its own memory to the CPU, where the device would only add copies
 * and waits. */
#include "kit/base/containers.h"

#include <pf_exec_hooks.h>

enum { SMALL_ELEMENT_COUNT = 16 };

typedef struct {
    bool is_data;                     /* it is large or a float input, or depends on such a value */
    bool for_host, for_device;        /* where it is read */
    uint32_t component;               /* union-find parent; light ops and views connect their values */
    bool touches_device, touches_cpu; /* on a root: whose other ops use or make the component's values */
} value_facts;

typedef struct {
    pf_ctx *cx;
    const pf_placer *placer;
    LIST(pf_op) order;
    value_facts *of; /* by value */
    bool changed;
} analysis;

/* None for an op without results. */
static pf_value first_result(pf_ctx *cx, pf_op op)
{
    return pf_result_count(cx, op) ? pf_result(cx, op, 0) : pf_no_value();
}

static bool is_small(pf_ctx *cx, pf_value value)
{
    pf_type type = pf_type_of(cx, value);
    int64_t count = pf_element_count(&type);
    return count != PF_UNKNOWN && count <= SMALL_ELEMENT_COUNT;
}

static bool is_branch_or_loop(pf_ctx *cx, pf_op op)
{
    return pf_op_is(cx, op, "if") || pf_op_is(cx, op, "while");
}

static bool is_on_device(const analysis *in, pf_op op)
{
    return in->placer->in_device_memory(in->cx, op);
}

static bool is_view(const analysis *in, pf_op op)
{
    const pf_lowering *lowering = in->placer->lowering(in->cx, op);
    return lowering && !lowering->run;
}

static bool is_light(const analysis *in, pf_op op)
{
    return is_on_device(in, op) && in->placer->lowering(in->cx, op)->score < PF_SCORE_TUNED;
}

static pf_operand_access access_of(const analysis *in, pf_op op, size_t operand)
{
    return in->placer->access(in->cx, op, operand);
}

static void move_to_cpu(const analysis *in, pf_op op, const char *reason)
{
    if (!pf_is_region(in->cx, op)) /* the partitioner has placed it */
        in->placer->move_to_cpu(in->cx, op, reason);
}

static void mark_data(analysis *in, pf_value value, bool is_data)
{
    in->changed |= is_data && !in->of[value.id].is_data;
    in->of[value.id].is_data |= is_data;
}

/* From the last operands of `source` to the results of a branch or a loop, and to a loop's arguments. */
static void propagate_across_blocks(analysis *in, pf_op source, pf_op owner)
{
    pf_ctx *cx = in->cx;
    size_t count = pf_result_count(cx, owner);
    for (size_t i = 0; i < count; i++) {
        bool is_data = in->of[pf_operand(cx, source, pf_operand_count(cx, source) - count + i).id].is_data;
        mark_data(in, pf_result(cx, owner, i), is_data);
        if (pf_op_is(cx, owner, "while"))
            mark_data(in, pf_argument(cx, pf_block_at(cx, owner, 0), i), is_data);
    }
}

static void propagate_data(analysis *in, pf_op op)
{
    pf_ctx *cx = in->cx;
    if (is_branch_or_loop(cx, op)) {
        for (size_t i = 0; i < pf_block_count(cx, op); i++)
            propagate_across_blocks(in, pf_last_op(cx, pf_block_at(cx, op, i)), op);
        if (pf_op_is(cx, op, "while"))
            propagate_across_blocks(in, op, op);
        return;
    }
    bool is_data = false;
    for (size_t i = 0; i < pf_operand_count(cx, op); i++)
        is_data |= access_of(in, op, i) != PF_READ_NOWHERE && in->of[pf_operand(cx, op, i).id].is_data;
    for (size_t i = 0; i < pf_result_count(cx, op); i++) {
        pf_value result = pf_result(cx, op, i);
        bool float_input = pf_op_is(cx, op, "input") && !pf_is_integer(pf_type_of(cx, result).dtype);
        mark_data(in, result, is_data || float_input || !is_small(cx, result));
    }
}

/* Values that depend only on shapes, counters and small constants never need to leave the host. */
static void move_shape_arithmetic(analysis *in)
{
    do {
        in->changed = false;
        for (size_t i = 0; i < in->order.len; i++)
            propagate_data(in, in->order.at[i]);
    } while (in->changed);
    for (size_t at = 0; at < in->order.len; at++) {
        pf_op op = in->order.at[at];
        bool is_data = false;
        for (size_t i = 0; i < pf_result_count(in->cx, op); i++)
            is_data |= in->of[pf_result(in->cx, op, i).id].is_data;
        if (!is_data)
            move_to_cpu(in, op, "it is arithmetic on sizes, counts or flags");
    }
}

/* Whether an op's one result is small and read only on the host, and moving the op would download at most
 * one small tensor. */
static bool is_only_for_host(const analysis *in, pf_op op)
{
    pf_ctx *cx = in->cx;
    size_t copies = 0;
    for (size_t i = 0; i < pf_operand_count(cx, op); i++) {
        pf_value operand = pf_operand(cx, op, i);
        if (access_of(in, op, i) == PF_READ_ON_DEVICE && in->of[operand.id].is_data)
            copies += is_small(cx, operand) ? 1 : 2;
    }
    pf_value result = first_result(cx, op);
    return copies <= 1 && pf_result_count(cx, op) == 1 && is_small(cx, result) &&
           in->of[result.id].for_host && !in->of[result.id].for_device;
}

static void move_conditions(analysis *in)
{
    pf_ctx *cx = in->cx;
    for (size_t at = in->order.len; at--;) {
        pf_op op = in->order.at[at];
        if (is_light(in, op) && is_only_for_host(in, op))
            move_to_cpu(in, op, "only the CPU reads its few results");
        for (size_t i = 0; i < pf_operand_count(cx, op); i++) {
            value_facts *operand = &in->of[pf_operand(cx, op, i).id];
            const value_facts *viewed = i == 0 && is_view(in, op) ? &in->of[first_result(cx, op).id] : NULL;
            operand->for_host |= viewed ? viewed->for_host : access_of(in, op, i) == PF_READ_ON_HOST;
            operand->for_device |= viewed ? viewed->for_device : access_of(in, op, i) == PF_READ_ON_DEVICE;
        }
    }
}

static value_facts *component_of(const analysis *in, pf_value value)
{
    uint32_t id = value.id;
    for (; in->of[id].component; id = in->of[id].component)
        if (in->of[in->of[id].component].component)
            in->of[id].component = in->of[in->of[id].component].component;
    return &in->of[id];
}

static void connect(const analysis *in, pf_op op, pf_value value)
{
    pf_ctx *cx = in->cx;
    pf_op producer = pf_producer(cx, value);
    if (!in->of[value.id].is_data || pf_op_is(cx, producer, "constant"))
        return;
    value_facts *component = component_of(in, value), *joined = component_of(in, first_result(cx, op));
    if (!is_light(in, op) && !is_view(in, op)) {
        bool crosses_blocks = (pf_block_count(cx, op) && !pf_is_region(cx, op)) || pf_op_is(cx, op, "yield");
        component->touches_device |= is_on_device(in, op) || crosses_blocks;
        component->touches_cpu |= in->placer->lowering(cx, op) && !is_on_device(in, op);
    } else if (component != joined) {
        joined->touches_device |= component->touches_device || !producer.id;
        joined->touches_cpu |= component->touches_cpu;
        component->component = (uint32_t)(joined - in->of);
    }
}

/* A connected group of light ops that touches CPU ops and no heavier device op is not worth an upload and
 * a download. */
static void move_isolated_ops(analysis *in)
{
    pf_ctx *cx = in->cx;
    for (size_t at = 0; at < in->order.len; at++) {
        pf_op op = in->order.at[at];
        for (size_t i = 0; i < pf_operand_count(cx, op); i++) {
            pf_operand_access access = access_of(in, op, i);
            bool host_operand = access == PF_READ_ON_HOST && (is_on_device(in, op) || is_view(in, op));
            if (access != PF_READ_NOWHERE && !host_operand)
                connect(in, op, pf_operand(cx, op, i));
        }
        for (size_t i = 0; i < pf_result_count(cx, op); i++)
            connect(in, op, pf_result(cx, op, i));
    }
    for (size_t at = 0; at < in->order.len; at++) {
        pf_op op = in->order.at[at];
        const value_facts *component = component_of(in, first_result(cx, op));
        if (is_light(in, op) && component->touches_cpu && !component->touches_device)
            move_to_cpu(in, op, "its neighbours are on the CPU, and it is not worth a copy");
    }
}

static void avoid_copies(pf_ctx *cx, const pf_placer *placer)
{
    analysis in = {cx, placer, .of = pf_alloc(cx, pf_id_limit(cx), sizeof *in.of)};
    PF_EACH_OP_DEEP(cx, op, pf_root(cx))
        PUSH(cx, in.order, op);
    if (!in.of || pf_check(cx))
        return;
    move_shape_arithmetic(&in);
    move_conditions(&in);
    move_isolated_ops(&in);
}

PF_PLUGIN(cx)
{
    static const pf_placement_api PLACEMENT = {sizeof PLACEMENT, avoid_copies};
    pf_add_extension(cx, PF_PLACEMENT_EXTENSION, &PLACEMENT);
}
