/* Some ops magnify rounding errors. To measure by how much, the reference runs against a copy of itself whose
 * inputs and paired values are perturbed. */
#include "run_state.h"

#include <math.h>

typedef struct {
    run_state *state;
    lockstep runs;
    double share;      /* of each element's size, by which it is perturbed */
    bool perturbs_all; /* no input holds floats, so values without a pair are perturbed too */
} perturbed_run;

static bool is_computed_once(const pairing *p, size_t number)
{
    return number >= p->inner_count ||
           producer_of(p->reference, p->pairs.at[number].reference)->block == p->reference->body;
}

static bool perturb_pair(pf_ctx *cx, void *arg, size_t number, const pf_tensor *expected,
                         const pf_tensor *actual, bool writable)
{
    const perturbed_run *run = arg;
    run_state *state = run->state;
    if (!expected) {
        if (run->perturbs_all && writable)
            perturb(cx, actual, run->share, state->tolerance, &state->source);
        return true;
    }
    pair_result *one = &state->results[number];
    if (!must_agree(state, number) && !has_agreed(&one->seen))
        return true;
    if (one->seen.mismatched) {
        double movement = measure_pair(cx, state, number, expected, actual).error;
        one->sensitivity = fmax(one->sensitivity, ROUNDING / run->share * movement);
    }
    bool stays_unexplained = number == state->mismatches.at[0] && is_computed_once(state->paired, number) &&
                             !is_within_sensitivity(one);
    if (stays_unexplained || !same_form(state, number, expected, actual))
        return false;
    if (writable) {
        memcpy(actual->data, expected->data, pf_byte_count(&actual->type));
        perturb(cx, actual, run->share, state->tolerance, &state->source);
    }
    return true;
}

static void run_perturbed(pf_ctx *cx, void *arg)
{
    perturbed_run *run = arg;
    size_t count = run->runs.input_count;
    pf_tensor *inputs = scratch_copy(cx, run->runs.reference.inputs, count * sizeof *inputs);
    run->perturbs_all = true;
    for (size_t i = 0; inputs && i < count; i++) {
        inputs[i].data = scratch_copy(cx, inputs[i].data, pf_byte_count(&inputs[i].type));
        if (inputs[i].data)
            perturb(cx, &inputs[i], run->share, run->state->tolerance, &run->state->source);
        run->perturbs_all &= !pf_is_float(inputs[i].type.dtype);
    }
    run->runs.candidate.inputs = inputs;
    run_lockstep(cx, &run->runs);
}

/* The small perturbation measures smooth magnification. The larger ones flip choices between nearly equal
 * numbers, as in a sort. */
void measure_sensitivity(pf_ctx *cx, run_state *state)
{
    static const double SHARES[] = {ROUNDING / 10, ROUNDING, ROUNDING};
    perturbed_run run = {state, *state->runs};
    run.runs.on_pair = perturb_pair;
    run.runs.arg = &run;
    run.runs.reference.block_ran = NULL;
    run.runs.candidate = run.runs.reference;
    run.runs.candidate.session = (pf_session){0};
    for (size_t i = 0; i < PF_COUNT(SHARES) && first_unexplained(state) && !pf_check(cx); i++) {
        run.share = SHARES[i];
        pf_with_scratch(cx, run_perturbed, &run);
    }
    close_session(cx, &run.runs.candidate);
}
