/* Moves ops from a device with its own memory to the CPU, where the device would only add copies and waits.
 */
#include "exec/plan.h"

enum { SMALL_ELEMENT_COUNT = 16 };

typedef struct {
    bool is_data;                     /* it is large or a float input, or depends on such a value */
    bool for_host, for_device;        /* where it is read */
    uint32_t component;               /* union-find parent; light ops and views connect their values */
    bool touches_device, touches_cpu; /* on a root: whose other ops use or make the component's values */
} value_facts;

typedef struct {
    pf_ctx *cx;
    pf_plan *plan;
    const graph *g;
    id_list order;
    value_facts *of; /* by value */
    bool changed;
} analysis;

/* 0 for an op without results. */
static uint32_t first_result(const op_node *node)
{
    return node->results.count ? node->results.first : 0;
}

static bool is_small(const analysis *in, uint32_t value)
{
    int64_t count = pf_element_count(&value_at(in->g, value)->type);
    return count != PF_UNKNOWN && count <= SMALL_ELEMENT_COUNT;
}

static bool is_view(const step *planned)
{
    return planned->lowering && !planned->lowering->run;
}

static bool is_light(const step *planned)
{
    return planned->on_device && planned->lowering->score < PF_SCORE_TUNED;
}

static void move_to_cpu(const analysis *in, uint32_t op, const char *reason)
{
    step *planned = &in->plan->steps[op];
    bool movable = planned->on_device && !is_region(op_at(in->g, op)); /* the partitioner has placed it */
    const pf_lowering *lowering = movable ? best_lowering(in->cx, "cpu", (pf_op){op}, false) : NULL;
    if (!lowering)
        return;
    planned->lowering = lowering;
    planned->on_device = false;
    planned->reason = reason;
}

static void mark_data(analysis *in, uint32_t value, bool is_data)
{
    in->changed |= is_data && !in->of[value].is_data;
    in->of[value].is_data |= is_data;
}

/* From the last operands of `source` to `targets`. */
static void propagate_across_blocks(analysis *in, const op_node *source, id_range targets)
{
    for (uint32_t i = 0; i < targets.count; i++)
        mark_data(in, targets.first + i,
                  in->of[operand_id(in->g, source, source->operands.count - targets.count + i)].is_data);
}

static void propagate_data(analysis *in, uint32_t op)
{
    const op_node *node = op_at(in->g, op);
    if (node->block_count && !needs_lowering(node)) { /* a branch or a loop */
        for (uint32_t block = node->first_block; block; block = block_at(in->g, block)->next) {
            const op_node *yield = op_at(in->g, block_at(in->g, block)->last_op);
            propagate_across_blocks(in, yield, node->results);
            propagate_across_blocks(in, yield, block_at(in->g, block)->arguments);
        }
        if (node->block_count == 1) {
            propagate_across_blocks(in, node, node->results);
            propagate_across_blocks(in, node, block_at(in->g, node->first_block)->arguments);
        }
        return;
    }
    bool is_data = false;
    for (uint32_t i = 0; i < node->operands.count; i++)
        is_data |= access_of(in->plan, op, i) != READ_NOWHERE && in->of[operand_id(in->g, node, i)].is_data;
    for (uint32_t value = node->results.first; value < node->results.first + node->results.count; value++) {
        bool float_input =
            strcmp(node->name, "input") == 0 && !pf_is_integer(value_at(in->g, value)->type.dtype);
        mark_data(in, value, is_data || float_input || !is_small(in, value));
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
    for (size_t i = 0; i < in->order.len; i++) {
        id_range results = op_at(in->g, in->order.at[i])->results;
        bool is_data = false;
        for (uint32_t value = results.first; value < results.first + results.count; value++)
            is_data |= in->of[value].is_data;
        if (!is_data)
            move_to_cpu(in, in->order.at[i], "it is arithmetic on sizes, counts or flags");
    }
}

/* Whether an op's one result is small and read only on the host, and moving the op would download at most
 * one small tensor. */
static bool is_only_for_host(const analysis *in, uint32_t op)
{
    const op_node *node = op_at(in->g, op);
    size_t copies = 0;
    for (uint32_t i = 0; i < node->operands.count; i++) {
        uint32_t operand = operand_id(in->g, node, i);
        if (access_of(in->plan, op, i) == READ_ON_DEVICE && in->of[operand].is_data)
            copies += is_small(in, operand) ? 1 : 2;
    }
    const value_facts *result = &in->of[first_result(node)];
    return copies <= 1 && node->results.count == 1 && is_small(in, first_result(node)) && result->for_host &&
           !result->for_device;
}

static void move_conditions(analysis *in)
{
    for (size_t at = in->order.len; at--;) {
        uint32_t op = in->order.at[at];
        const op_node *node = op_at(in->g, op);
        if (is_light(&in->plan->steps[op]) && is_only_for_host(in, op))
            move_to_cpu(in, op, "only the CPU reads its few results");
        for (uint32_t i = 0; i < node->operands.count; i++) {
            value_facts *operand = &in->of[operand_id(in->g, node, i)];
            const value_facts *viewed =
                i == 0 && is_view(&in->plan->steps[op]) ? &in->of[first_result(node)] : NULL;
            operand->for_host |= viewed ? viewed->for_host : access_of(in->plan, op, i) == READ_ON_HOST;
            operand->for_device |= viewed ? viewed->for_device : access_of(in->plan, op, i) == READ_ON_DEVICE;
        }
    }
}

static value_facts *component_of(const analysis *in, uint32_t value)
{
    for (; in->of[value].component; value = in->of[value].component)
        if (in->of[in->of[value].component].component)
            in->of[value].component = in->of[in->of[value].component].component;
    return &in->of[value];
}

static void connect(const analysis *in, const step *by, const op_node *node, uint32_t value)
{
    const op_node *producer = op_at(in->g, value_at(in->g, value)->op);
    if (!in->of[value].is_data || producer->constant)
        return;
    value_facts *component = component_of(in, value), *joined = component_of(in, first_result(node));
    if (!is_light(by) && !is_view(by)) {
        bool crosses_blocks = (node->block_count && !is_region(node)) || strcmp(node->name, "yield") == 0;
        component->touches_device |= by->on_device || crosses_blocks;
        component->touches_cpu |= by->lowering && !by->on_device;
    } else if (component != joined) {
        joined->touches_device |= component->touches_device || !value_at(in->g, value)->op;
        joined->touches_cpu |= component->touches_cpu;
        component->component = (uint32_t)(joined - in->of);
    }
}

/* A connected group of light ops that touches CPU ops and no heavier device op is not worth an upload and
 * a download. */
static void move_isolated_ops(analysis *in)
{
    for (size_t at = 0; at < in->order.len; at++) {
        uint32_t op = in->order.at[at];
        const op_node *node = op_at(in->g, op);
        for (uint32_t i = 0; i < node->operands.count; i++) {
            operand_access access = access_of(in->plan, op, i);
            bool host_operand =
                access == READ_ON_HOST && (in->plan->steps[op].on_device || is_view(&in->plan->steps[op]));
            if (access != READ_NOWHERE && !host_operand)
                connect(in, &in->plan->steps[op], node, operand_id(in->g, node, i));
        }
        for (uint32_t i = 0; i < node->results.count; i++)
            connect(in, &in->plan->steps[op], node, node->results.first + i);
    }
    for (size_t at = 0; at < in->order.len; at++) {
        uint32_t op = in->order.at[at];
        const value_facts *component = component_of(in, first_result(op_at(in->g, op)));
        if (is_light(&in->plan->steps[op]) && component->touches_cpu && !component->touches_device)
            move_to_cpu(in, op, "its neighbours are on the CPU, and it is not worth a copy");
    }
}

void avoid_copies(pf_ctx *cx, pf_plan *plan)
{
    analysis in = {cx, plan, plan->graph, plan->schedule,
                   heap_alloc(cx, plan->graph->tables[VALUES].len, sizeof *in.of)};
    if (in.of) {
        move_shape_arithmetic(&in);
        move_conditions(&in);
        move_isolated_ops(&in);
    }
    free(in.of);
}
