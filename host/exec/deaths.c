/* Finds where each value is last needed. A value dies as early as it can, inside the branch or at the start
 * of the loop that last reads it, so that an op there may take over its memory. */
#include "exec/session.h"

typedef struct {
    pf_ctx *cx;
    session *s;
    uint32_t *order; /* by op */
    bool *is_output; /* by value */
} survey;

/* The op in `block` that holds a use, or 0: a capture is a use by the enclosing op. */
static uint32_t user_in_block(const graph *g, uint32_t user, uint32_t block)
{
    while (user && op_at(g, user)->parent != block)
        user = block_at(g, op_at(g, user)->parent)->parent;
    return user;
}

static uint32_t last_user_in(const survey *in, uint32_t value, uint32_t block)
{
    const graph *g = in->s->graph;
    uint32_t last = 0;
    for (uint32_t use = value_at(g, value)->first_use; use; use = use_at(g, use)->next) {
        uint32_t user = user_in_block(g, use_at(g, use)->op, block);
        last = in->order[user] > in->order[last] ? user : last;
    }
    return last;
}

static void place_death(const survey *in, uint32_t value, uint32_t block)
{
    const graph *g = in->s->graph;
    uint32_t producer = value_at(g, value)->op, user = last_user_in(in, value, block);
    step *last = &in->s->steps[user];
    id_list *deaths = &last->deaths;
    if (last->kind == STEP_IF) {
        for (uint32_t branch = op_at(g, user)->first_block; branch; branch = block_at(g, branch)->next)
            place_death(in, value, branch);
        return;
    }
    if (!user && op_at(g, producer)->parent == block)
        deaths = &in->s->steps[producer].deaths;
    else if (!user)
        deaths = &in->s->steps[block_at(g, block)->first_op].unread;
    else if (last->kind == STEP_WHILE && !last_user_in(in, value, op_at(g, user)->first_block))
        deaths = &last->handed_over;
    (void)PUSH(in->cx, *deaths, value);
}

static void place_deaths(const survey *in, id_range values, uint32_t block)
{
    for (uint32_t value = values.first; value < values.first + values.count; value++)
        if (!in->is_output[value])
            place_death(in, value, block);
}

static void place_all_deaths(const survey *in)
{
    pf_ctx *cx = in->cx;
    const graph *g = in->s->graph;
    uint32_t count = 0;
    for (size_t i = 0; i < in->s->outputs.len; i++)
        in->is_output[in->s->outputs.at[i]] = true;
    PF_EACH_OP_DEEP(cx, op, pf_root(cx))
        in->order[op.id] = ++count;
    PF_EACH_OP_DEEP(cx, op, pf_root(cx)) {
        const op_node *node = op_at(g, op.id);
        if (!node->previous)
            place_deaths(in, block_at(g, node->parent)->arguments, node->parent);
        if (!node->constant)
            place_deaths(in, node->results, node->parent);
    }
}

void plan_deaths(pf_ctx *cx, session *s)
{
    survey in = {cx, s, heap_alloc(cx, s->graph->tables[OPS].len, sizeof *in.order),
                 heap_alloc(cx, s->graph->tables[VALUES].len, sizeof *in.is_output)};
    if (in.order && in.is_output)
        place_all_deaths(&in);
    free(in.order);
    free(in.is_output);
}
