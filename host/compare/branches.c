/* Gets the blocks that have changed to run: by other inputs if possible, and otherwise by force. */
#include "compare/comparer.h"
#include "compare/force.h"
#include "compare/search.h"
#include "request/inputs.h"

#include <math.h>

/* Steering may cost as much as the trials before it, or this where they were small. */
enum { LEAST_BUDGET = 16 << 20 };

/* One of the two graphs. */
typedef struct {
    const graph *g;
    lane *runs;
    bool *same; /* by op */
} side;

static void find_sides(pf_ctx *cx, comparer *c, side *first, side *second)
{
    const pairing *p = &c->paired;
    *first = (side){p->expected, &c->runs.first, pf_alloc(cx, p->expected->tables[OPS].len, sizeof(bool))};
    *second = (side){p->actual, &c->runs.second, pf_alloc(cx, p->actual->tables[OPS].len, sizeof(bool))};
    for (uint32_t op = 1; !pf_check(cx) && !c->between.optimised && op < p->actual->tables[OPS].len; op++)
        if (p->ops[op].same)
            first->same[p->ops[op].counterpart] = second->same[op] = true;
}

static bool is_live(const graph *g, uint32_t block)
{
    return op_at(g, block_at(g, block)->parent)->alive;
}

static bool has_changed_ops(const side *in, uint32_t block)
{
    EACH_OP(in->g, op, block)
        if (!in->same[op] && !op_at(in->g, op)->constant)
            return true;
    return false;
}

static bool have_changed(const side *in, const condition_list *conditions)
{
    for (size_t i = 0; i < conditions->len; i++)
        if (!in->same[conditions->at[i].reader])
            return true;
    return false;
}

/* Runs copies of the graphs that have been edited by `force`. Returns how they differ, or NULL. */
static const char *run_forced(pf_ctx *cx, comparer *c, uint32_t block,
                              bool (*force)(pf_ctx *, const pairing *, pf_graph, pf_graph, uint32_t))
{
    close_lane(cx, &c->runs.first); /* the copies may move ops to other kernels, and need the memory */
    close_lane(cx, &c->runs.second);
    lockstep runs = c->runs;
    runs.first.graph = copy_of(cx, runs.first.graph);
    runs.second.graph = copy_of(cx, runs.second.graph);
    runs.first.inputs = runs.second.inputs = c->usable;
    runs.may_not_end = true;
    bool forced = force(cx, &c->paired, runs.first.graph, runs.second.graph, block);
    trial done = forced ? run_trial(cx, &c->paired, &runs, c->asked->tolerance, c->findings) : (trial){0};
    close_lane(cx, &runs.first);
    close_lane(cx, &runs.second);
    pf_close(cx, runs.first.graph);
    pf_close(cx, runs.second.graph);
    return done.difference;
}

static bool ran_every_block(const side *in)
{
    for (uint32_t block = BODY_ID + 1; in->runs->entered && block < in->g->tables[BLOCKS].len; block++)
        if (is_live(in->g, block) && !in->runs->entered[block])
            return false;
    return in->runs->entered;
}

/* A block of the first graph is out of reach, and the second has none like it left to run. */
static void check_dropped_block(pf_ctx *cx, comparer *c, uint32_t block)
{
    const char *difference = run_forced(cx, c, block, force_first_into);
    if (difference)
        c->when_forced =
            pf_text(cx,
                    "a branch or loop that only the first model has does not run on these inputs; give "
                    "other inputs with --input\n        when it is made to run, %s",
                    difference);
}

/* With `boundaries`, also blocks that have run, since a condition that has moved shows only close to it. */
static void steer_side(pf_ctx *cx, comparer *c, input_search *search, const side *in, bool boundaries,
                       const side *other)
{
    for (uint32_t block = BODY_ID + 1; in->runs->entered && block < in->g->tables[BLOCKS].len; block++) {
        if (c->result.outcome == DIFFER || search->budget <= 0 || pf_check(cx))
            return;
        if (!is_live(in->g, block) || in->runs->entered[block] != boundaries)
            continue;
        condition_list conditions = conditions_of(in->g, block);
        if (!have_changed(in, &conditions) && (boundaries || !has_changed_ops(in, block)))
            continue;
        const pf_tensor *inputs = search_inputs(cx, search, in->runs, &conditions);
        double work = c->runs.first.work;
        if (inputs)
            try_inputs(cx, c, inputs);
        search->budget -= c->runs.first.work - work;
        if (in->runs == &c->runs.first && !in->runs->entered[block] && search->follows_elements &&
            c->result.outcome != DIFFER && ran_every_block(other))
            check_dropped_block(cx, c, block);
    }
}

void steer_inputs(pf_ctx *cx, comparer *c)
{
    side first, second;
    find_sides(cx, c, &first, &second);
    pf_select(cx, c->between.expected);
    port_list ports = ports_of(cx, "input");
    pf_type *declared = pf_alloc(cx, ports.len, sizeof *declared);
    for (size_t i = 0; declared && i < ports.len; i++)
        declared[i] = pf_type_of(cx, ports.at[i].value);
    input_search search = {{declared, c->usable, ports.len}, fmax(c->runs.first.work, LEAST_BUDGET)};
    c->runs.may_not_end = true;
    for (int boundaries = 0; boundaries < 2; boundaries++) {
        steer_side(cx, c, &search, &second, boundaries, &first);
        steer_side(cx, c, &search, &first, boundaries, &second);
    }
    c->runs.may_not_end = c->made_up;
    c->usable = search.start.at;
}

/* A pass may rely on a branch's condition, so a difference in a forced one is a doubt, and no verdict. */
void force_blocks(pf_ctx *cx, comparer *c)
{
    enum { MOST_FORCED = 32 };
    doubt left = doubt_left(cx, c);
    for (; left.block && left.block != c->last_forced && c->forced_count++ < MOST_FORCED;
         left = doubt_left(cx, c)) {
        c->last_forced = left.block;
        const char *difference = run_forced(cx, c, left.block, force_both_into);
        if (difference)
            c->when_forced = pf_text(cx, "%s\n        when it is made to run, %s", left.reason, difference);
    }
}
