/* A mismatch on tuned kernels counts only once the reference kernels confirm it. Those are slow, so as few
 * ops as possible switch to them: first the ops since the last values that agreed, and then all whose
 * rounding could have reached the mismatch. */
#include "kernels.h"
#include "kit/base/types.h"
#include "run_state.h"

#include <math.h>

/* Switches an op, and all that it depends on since the last values that agreed. With `exactly`, only values
 * that had the same bits in both graphs count as having agreed. */
static bool switch_slice(pf_ctx *cx, const run_state *state, runner *run, pf_op op, bool exactly)
{
    const pairing *p = state->paired;
    if (!op.id || pf_select(cx, run->graph))
        return false;
    bool *boundary = pf_alloc(cx, pf_id_limit(cx), sizeof *boundary);
    for (size_t i = 0; boundary && i < p->inner_count; i++) {
        const pair_result *one = &state->results[i];
        boundary[run == &state->runs->reference ? p->pairs.at[i].reference : p->pairs.at[i].candidate] =
            has_agreed(&one->seen) && !(exactly && one->inexact);
    }
    return boundary && switch_to_reference(cx, run, op, boundary);
}

/* The producer of an inner value, or an output's own op. */
static pf_op op_of_pair(const pairing *p, const snapshot *g, size_t number, uint32_t value)
{
    return (pf_op){number < p->inner_count ? g->values[value].op : g->outputs.at[number - p->inner_count]};
}

static bool switch_pair(pf_ctx *cx, const run_state *state, size_t number, bool exactly)
{
    const pairing *p = state->paired;
    pf_op in_reference = op_of_pair(p, p->reference, number, p->pairs.at[number].reference),
          in_candidate = op_of_pair(p, p->candidate, number, p->pairs.at[number].candidate);
    bool switched = switch_slice(cx, state, &state->runs->reference, in_reference, exactly);
    return switch_slice(cx, state, &state->runs->candidate, in_candidate, exactly) || switched;
}

typedef struct {
    run_state *state;
    size_t suspect; /* a pair */
    bool confirmed;
} isolated_run;

static bool isolate_pair(pf_ctx *cx, void *arg, size_t number, const pf_tensor *expected,
                         const pf_tensor *actual, bool writable)
{
    isolated_run *run = arg;
    if (!expected)
        return true;
    pair_result *one = &run->state->results[number];
    if (number == run->suspect) {
        difference found = measure_pair(cx, run->state, number, expected, actual);
        run->confirmed = found.error > fmax(found.bound, one->sensitivity);
        one->worst = run->confirmed ? found : one->worst;
    }
    bool shared = must_agree(run->state, number) || has_agreed(&one->seen);
    if (shared && writable && types_compatible(&expected->type, &actual->type))
        memcpy(actual->data, expected->data, pf_byte_count(&actual->type));
    return !run->confirmed;
}

/* Whether a pair still differs when the candidate is given the reference's elements for every other pair. */
static bool differs_in_isolation(pf_ctx *cx, run_state *state, size_t suspect)
{
    isolated_run run = {state, suspect};
    state->runs->on_pair = isolate_pair;
    state->runs->arg = &run;
    run_lockstep(cx, state->runs);
    state->runs->arg = state;
    return run.confirmed;
}

bool needs_rerun_on_reference(pf_ctx *cx, run_state *state)
{
    runner *reference = &state->runs->reference, *candidate = &state->runs->candidate;
    if (reference->failure)
        return switch_to_reference(cx, reference, reference->failed_op, NULL);
    const pair_result *failed = first_unexplained(state);
    if (!failed)
        return switch_slice(cx, state, candidate, candidate->failed_op, true);
    size_t suspect = (size_t)(failed - state->results);
    bool switched = switch_pair(cx, state, suspect, false);
    if (!candidate->optimised && !reference->options.reference && differs_in_isolation(cx, state, suspect))
        return false;
    for (size_t i = 0; i < state->mismatches.len; i++)
        if (!is_within_sensitivity(&state->results[state->mismatches.at[i]]))
            switched |= switch_pair(cx, state, state->mismatches.at[i], true);
    return switched;
}
