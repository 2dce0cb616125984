/* Takes ops off a device with its own memory where running them there would only cost copies and waits. */
#include "exec/session.h"

enum { FEW_ELEMENTS = 16 };

typedef struct {
    bool bulk;                 /* it is, or comes from, more than sizes, counts and flags */
    bool for_host, for_device; /* where it is read */
    uint32_t island;           /* a value that light ops join it to, towards the island's root */
    bool anchored, beside_cpu; /* of a root: the island touches the device's other work, or the CPU's */
} facts;

typedef struct {
    pf_ctx *cx;
    session *s;
    const graph *g;
    id_list order;
    facts *of; /* by value */
    bool changed;
} survey;

/* Or none. */
static uint32_t first_result(const op_node *node)
{
    return node->results.count ? node->results.first : 0;
}

static bool is_few(const survey *in, uint32_t value)
{
    int64_t count = pf_element_count(&value_at(in->g, value)->type);
    return count != PF_UNKNOWN && count <= FEW_ELEMENTS;
}

static bool is_view(const step *planned)
{
    return planned->lowering && !planned->lowering->run;
}

static bool is_light(const step *planned)
{
    return planned->on_device && planned->lowering->score < PF_SCORE_TUNED;
}

static void move_to_cpu(const survey *in, uint32_t op, const char *why)
{
    step *planned = &in->s->steps[op];
    bool movable = planned->on_device && !is_region(op_at(in->g, op)); /* the partitioner has placed it */
    const pf_lowering *lowering = movable ? best_lowering(in->cx, "cpu", (pf_op){op}, false) : NULL;
    if (!lowering)
        return;
    planned->lowering = lowering;
    planned->on_device = false;
    planned->why = why;
}

static void mark_bulk(survey *in, uint32_t value, bool bulk)
{
    in->changed |= bulk && !in->of[value].bulk;
    in->of[value].bulk |= bulk;
}

/* From the last operands of `source`. */
static void carry_bulk(survey *in, const op_node *source, id_range targets)
{
    for (uint32_t i = 0; i < targets.count; i++)
        mark_bulk(in, targets.first + i,
                  in->of[operand_id(in->g, source, source->operands.count - targets.count + i)].bulk);
}

static void spread_bulk(survey *in, uint32_t op)
{
    const op_node *node = op_at(in->g, op);
    if (node->block_count && !needs_lowering(node)) { /* a branch or a loop */
        for (uint32_t block = node->first_block; block; block = block_at(in->g, block)->next) {
            const op_node *yield = op_at(in->g, block_at(in->g, block)->last_op);
            carry_bulk(in, yield, node->results);
            carry_bulk(in, yield, block_at(in->g, block)->arguments);
        }
        if (node->block_count == 1) {
            carry_bulk(in, node, node->results);
            carry_bulk(in, node, block_at(in->g, node->first_block)->arguments);
        }
        return;
    }
    bool bulk = false;
    for (uint32_t i = 0; i < node->operands.count; i++)
        bulk |= reading_of(in->s, op, i) != READ_NOWHERE && in->of[operand_id(in->g, node, i)].bulk;
    for (uint32_t value = node->results.first; value < node->results.first + node->results.count; value++) {
        bool real_input =
            strcmp(node->name, "input") == 0 && !pf_is_integer(value_at(in->g, value)->type.dtype);
        mark_bulk(in, value, bulk || real_input || !is_few(in, value));
    }
}

/* What comes only from shapes, counters and small constants never needs to leave the processor. */
static void keep_shape_arithmetic(survey *in)
{
    do {
        in->changed = false;
        for (size_t i = 0; i < in->order.len; i++)
            spread_bulk(in, in->order.at[i]);
    } while (in->changed);
    for (size_t i = 0; i < in->order.len; i++) {
        id_range results = op_at(in->g, in->order.at[i])->results;
        bool bulk = false;
        for (uint32_t value = results.first; value < results.first + results.count; value++)
            bulk |= in->of[value].bulk;
        if (!bulk)
            move_to_cpu(in, in->order.at[i], "it is arithmetic on sizes, counts or flags");
    }
}

/* Whether an op makes a few numbers that only the host reads, out of at most one small tensor of the
 * device's. */
static bool only_informs_host(const survey *in, uint32_t op)
{
    const op_node *node = op_at(in->g, op);
    size_t copies = 0;
    for (uint32_t i = 0; i < node->operands.count; i++) {
        uint32_t operand = operand_id(in->g, node, i);
        if (reading_of(in->s, op, i) == READ_ON_DEVICE && in->of[operand].bulk)
            copies += is_few(in, operand) ? 1 : 2;
    }
    const facts *result = &in->of[first_result(node)];
    return copies <= 1 && node->results.count == 1 && is_few(in, first_result(node)) && result->for_host &&
           !result->for_device;
}

static void keep_conditions(survey *in)
{
    for (size_t at = in->order.len; at--;) {
        uint32_t op = in->order.at[at];
        const op_node *node = op_at(in->g, op);
        if (is_light(&in->s->steps[op]) && only_informs_host(in, op))
            move_to_cpu(in, op, "only the CPU reads its few results");
        for (uint32_t i = 0; i < node->operands.count; i++) {
            facts *operand = &in->of[operand_id(in->g, node, i)];
            const facts *viewed = i == 0 && is_view(&in->s->steps[op]) ? &in->of[first_result(node)] : NULL;
            operand->for_host |= viewed ? viewed->for_host : reading_of(in->s, op, i) == READ_ON_HOST;
            operand->for_device |= viewed ? viewed->for_device : reading_of(in->s, op, i) == READ_ON_DEVICE;
        }
    }
}

static facts *island_of(const survey *in, uint32_t value)
{
    for (; in->of[value].island; value = in->of[value].island)
        if (in->of[in->of[value].island].island)
            in->of[value].island = in->of[in->of[value].island].island;
    return &in->of[value];
}

static void touch_island(const survey *in, const step *by, const op_node *node, uint32_t value)
{
    const op_node *producer = op_at(in->g, value_at(in->g, value)->op);
    if (!in->of[value].bulk || producer->constant)
        return;
    facts *island = island_of(in, value), *joined = island_of(in, first_result(node));
    if (!is_light(by) && !is_view(by)) {
        bool crosses_blocks = (node->block_count && !is_region(node)) || strcmp(node->name, "yield") == 0;
        island->anchored |= by->on_device || crosses_blocks;
        island->beside_cpu |= by->lowering && !by->on_device;
    } else if (island != joined) {
        joined->anchored |= island->anchored || !value_at(in->g, value)->op;
        joined->beside_cpu |= island->beside_cpu;
        island->island = (uint32_t)(joined - in->of);
    }
}

/* Light ops that lie among the CPU's, and touch none of the device's real work, would be an upload and a
 * download for nothing. */
static void keep_stranded_ops(survey *in)
{
    for (size_t at = 0; at < in->order.len; at++) {
        uint32_t op = in->order.at[at];
        const op_node *node = op_at(in->g, op);
        for (uint32_t i = 0; i < node->operands.count; i++) {
            reading where = reading_of(in->s, op, i);
            bool setting =
                where == READ_ON_HOST && (in->s->steps[op].on_device || is_view(&in->s->steps[op]));
            if (where != READ_NOWHERE && !setting)
                touch_island(in, &in->s->steps[op], node, operand_id(in->g, node, i));
        }
        for (uint32_t i = 0; i < node->results.count; i++)
            touch_island(in, &in->s->steps[op], node, node->results.first + i);
    }
    for (size_t at = 0; at < in->order.len; at++) {
        uint32_t op = in->order.at[at];
        const facts *island = island_of(in, first_result(op_at(in->g, op)));
        if (is_light(&in->s->steps[op]) && island->beside_cpu && !island->anchored)
            move_to_cpu(in, op, "its neighbours are on the CPU, and it is not worth a copy");
    }
}

void spare_copies(pf_ctx *cx, session *s)
{
    survey in = {cx, s, s->graph, .of = heap_alloc(cx, s->graph->tables[VALUES].len, sizeof *in.of)};
    PF_EACH_OP_DEEP(cx, op, pf_root(cx))
        (void)PUSH(cx, in.order, op.id);
    if (in.of && !pf_check(cx)) {
        keep_shape_arithmetic(&in);
        keep_conditions(&in);
        keep_stranded_ops(&in);
    }
    free(in.order.at);
    free(in.of);
}
