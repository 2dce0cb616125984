/* Finds each value's last use. A value is released as early as possible, inside the branch or at the start of
 * the loop that last reads it, so that an op there can reuse its buffer in place. */
#include "exec/plan.h"

typedef struct {
    pf_ctx *cx;
    const graph *g;
    step *steps;
    uint32_t *position; /* by op, in the schedule, from 1 */
    bool *is_output;    /* by value */
} liveness;

/* The op in `block` that holds a use, or 0: a capture is a use by the enclosing op. */
static uint32_t user_in_block(const graph *g, uint32_t user, uint32_t block)
{
    while (user && op_at(g, user)->parent != block)
        user = block_at(g, op_at(g, user)->parent)->parent;
    return user;
}

static uint32_t last_user_in(const liveness *live, uint32_t value, uint32_t block)
{
    const graph *g = live->g;
    uint32_t last = 0;
    for (uint32_t use = value_at(g, value)->first_use; use; use = use_at(g, use)->next) {
        uint32_t user = user_in_block(g, use_at(g, use)->op, block);
        last = live->position[user] > live->position[last] ? user : last;
    }
    return last;
}

static void plan_release_of(const liveness *live, uint32_t value, uint32_t block)
{
    const graph *g = live->g;
    uint32_t producer = value_at(g, value)->op, user = last_user_in(live, value, block);
    step *last = &live->steps[user];
    id_list *released = &last->last_uses;
    if (last->kind == STEP_IF) {
        for (uint32_t branch = op_at(g, user)->first_block; branch; branch = block_at(g, branch)->next)
            plan_release_of(live, value, branch);
        return;
    }
    if (!user && op_at(g, producer)->parent == block)
        released = &live->steps[producer].last_uses;
    else if (!user)
        released = &live->steps[block_at(g, block)->first_op].unused_in_block;
    else if (last->kind == STEP_WHILE && !last_user_in(live, value, op_at(g, user)->first_block))
        released = &last->loop_inputs;
    (void)PUSH(live->cx, *released, value);
}

static void plan_releases(const liveness *live, id_range values, uint32_t block)
{
    for (uint32_t value = values.first; value < values.first + values.count; value++)
        if (!live->is_output[value])
            plan_release_of(live, value, block);
}

void plan_liveness(pf_ctx *cx, pf_plan *plan)
{
    const graph *g = plan->graph;
    liveness live = {cx, g, plan->steps, heap_alloc(cx, g->tables[OPS].len, sizeof *live.position),
                     heap_alloc(cx, g->tables[VALUES].len, sizeof *live.is_output)};
    for (size_t i = 0; live.is_output && i < plan->outputs.len; i++)
        live.is_output[plan->outputs.at[i]] = true;
    for (uint32_t i = 0; live.position && i < plan->schedule.len; i++)
        live.position[plan->schedule.at[i]] = i + 1;
    for (size_t i = 0; live.position && live.is_output && i < plan->schedule.len; i++) {
        const op_node *node = op_at(g, plan->schedule.at[i]);
        if (!node->previous)
            plan_releases(&live, block_at(g, node->parent)->arguments, node->parent);
        if (!node->constant)
            plan_releases(&live, node->results, node->parent);
    }
    free(live.position);
    free(live.is_output);
}
