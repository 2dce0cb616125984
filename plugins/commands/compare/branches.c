/* Covers the blocks that have changed: by other inputs if possible, and otherwise by forcing their
 * conditions. */
#include "comparer.h"
#include "force.h"
#include "search.h"

#include <math.h>

/* The search for inputs may do as much work as the tests before it, or this much if those were small. */
enum { LEAST_BUDGET = 16 << 20 };

/* One of the two graphs. */
typedef struct {
    runner *run;
    bool *unchanged; /* by op */
} side;

static void find_sides(pf_ctx *cx, comparer *c, side *reference, side *candidate)
{
    const pairing *p = &c->paired;
    *reference = (side){&c->runs.reference, pf_alloc(cx, p->reference->id_limit, sizeof(bool))};
    *candidate = (side){&c->runs.candidate, pf_alloc(cx, p->candidate->id_limit, sizeof(bool))};
    for (uint32_t op = 1; !pf_check(cx) && !c->runs.candidate.optimised && op < p->candidate->id_limit; op++)
        if (p->ops[op].unchanged)
            reference->unchanged[p->ops[op].counterpart] = candidate->unchanged[op] = true;
}

static bool has_changed_ops(const side *in, uint32_t block)
{
    const snapshot *g = in->run->structure;
    id_list ops = g->blocks[block].ops;
    for (size_t i = 0; i < ops.len; i++)
        if (!in->unchanged[ops.at[i]] && !op_is(&g->ops[ops.at[i]], "constant"))
            return true;
    return false;
}

static bool have_changed(const side *in, const condition_list *conditions)
{
    for (size_t i = 0; i < conditions->len; i++)
        if (!in->unchanged[conditions->at[i].user])
            return true;
    return false;
}

/* Tests copies of the graphs that `force` has edited. Returns how they differ, or NULL. */
static const char *run_forced(pf_ctx *cx, comparer *c, uint32_t block,
                              bool (*force)(pf_ctx *, const pairing *, pf_graph, pf_graph, uint32_t))
{
    close_sessions(cx, &c->runs); /* the copies need the memory, and may switch ops to other kernels */
    lockstep runs = c->runs;
    runs.reference.graph = copy_of(cx, runs.reference.graph);
    runs.candidate.graph = copy_of(cx, runs.candidate.graph);
    runs.reference.inputs = runs.candidate.inputs = c->accepted;
    runs.may_not_end = true;
    bool forced = force(cx, &c->paired, runs.reference.graph, runs.candidate.graph, block);
    test_result done =
        forced ? run_test(cx, &c->paired, &runs, c->chosen->tolerance, c->coverage) : (test_result){0};
    close_sessions(cx, &runs);
    pf_close(cx, runs.reference.graph);
    pf_close(cx, runs.candidate.graph);
    return done.difference;
}

static bool ran_every_block(const runner *run)
{
    id_list blocks = run->structure->nested_blocks;
    for (size_t i = 0; run->block_ran && i < blocks.len; i++)
        if (!run->block_ran[blocks.at[i]])
            return false;
    return run->block_ran;
}

/* For a block of the reference that no input reaches, when the candidate has no block left to run. */
static void check_dropped_block(pf_ctx *cx, comparer *c, uint32_t block)
{
    const char *difference = run_forced(cx, c, block, force_reference_block);
    if (difference)
        c->when_forced =
            pf_text(cx,
                    "a branch or loop that only the first model has does not run on these inputs; give "
                    "other inputs with --input\n        when it is made to run, %s",
                    difference);
}

/* Steers into the changed blocks that have not run. With `boundaries`, steers instead into those that have
 * run but whose condition has changed, since a moved threshold shows only on inputs close to it. */
static void steer_side(pf_ctx *cx, comparer *c, input_search *search, const side *in, bool boundaries)
{
    const runner *run = in->run;
    for (size_t i = 0; run->block_ran && i < run->structure->nested_blocks.len; i++) {
        uint32_t block = run->structure->nested_blocks.at[i];
        if (c->result.verdict == PF_DIFFER || search->budget <= 0 || pf_check(cx))
            return;
        if (run->block_ran[block] != boundaries)
            continue;
        condition_list conditions = conditions_of(run->structure, block);
        if (!have_changed(in, &conditions) && (boundaries || !has_changed_ops(in, block)))
            continue;
        const pf_tensor *inputs = search_inputs(cx, search, run, &conditions);
        double work = c->runs.reference.work;
        try_inputs(cx, c, inputs);
        search->budget -= c->runs.reference.work - work;
        if (run == &c->runs.reference && !run->block_ran[block] && search->depends_on_elements &&
            c->result.verdict != PF_DIFFER && ran_every_block(&c->runs.candidate))
            check_dropped_block(cx, c, block);
    }
}

void steer_inputs(pf_ctx *cx, comparer *c)
{
    const snapshot *g = c->paired.reference;
    side reference, candidate;
    find_sides(cx, c, &reference, &candidate);
    pf_type *declared = pf_alloc(cx, g->inputs.len, sizeof *declared);
    for (size_t i = 0; declared && i < g->inputs.len; i++)
        declared[i] = g->values[g->ops[g->inputs.at[i]].results.at[0]].type;
    input_search search = {{declared, c->accepted, g->inputs.len},
                           fmax(c->runs.reference.work, LEAST_BUDGET)};
    c->runs.may_not_end = true;
    for (int boundaries = 0; boundaries < 2; boundaries++) {
        steer_side(cx, c, &search, &candidate, boundaries);
        steer_side(cx, c, &search, &reference, boundaries);
    }
    c->runs.may_not_end = c->generates_inputs;
    c->accepted = search.start.at;
}

/* A pass may rely on a branch's condition, so a difference in a forced block is only inconclusive. */
void force_blocks(pf_ctx *cx, comparer *c)
{
    enum { MOST_FORCED = 32 };
    coverage_gap gap = remaining_gap(cx, c);
    for (; gap.block && gap.block != c->last_forced && c->forced_count++ < MOST_FORCED;
         gap = remaining_gap(cx, c)) {
        c->last_forced = gap.block;
        const char *difference = run_forced(cx, c, gap.block, force_candidate_block);
        if (difference)
            c->when_forced = pf_text(cx, "%s\n        when it is made to run, %s", gap.reason, difference);
    }
}
