/* As each value is compared, the second graph's rounding of it is undone. So errors do not pile up, and a
 * sort, a threshold or a quantiser gets the same numbers in both graphs, and makes the same choice. Between
 * values that are far apart rounding may still be magnified; then a bound grows with how far a nudge moves
 * the value. */
#include "compare/trial.h"

#include "compare/tolerance.h"

#include <math.h>

typedef struct {
    finding found;
    difference worst;
    double movement; /* what a nudge would excuse */
    bool reordered;  /* only its rows changed places */
} probe;

typedef struct {
    const pairing *paired;
    probe *probes;
    id_list strays;         /* pairs that had to agree and did not, in the order of the run */
    const char *other_type; /* how the type of the first of them is wrong, if it is */
    double nudge, gain;     /* a nudge's size, and what its effect is multiplied by */
    bool nudges_all;        /* no input can be nudged, so every inner value is */
    noise source;
} judge;

static bool must_agree(const judge *j, size_t number)
{
    return j->paired->pairs.at[number].kind != BY_PLACE;
}

static void record(probe *one, difference found)
{
    if (!one->found.compared || found.error * one->worst.bound > one->worst.error * found.bound ||
        (found.error > one->worst.error && !found.bound))
        one->worst = found;
    one->found.compared = true;
    one->found.strayed |= found.error > found.bound;
    one->found.telling |= found.telling;
    one->found.clear |= found.telling && found.magnitude > found.bound;
}

static bool compare_value(pf_ctx *cx, void *arg, size_t number, const pf_tensor *expected,
                          const pf_tensor *actual, bool writable)
{
    judge *j = arg;
    if (!expected)
        return true;
    probe *one = &j->probes[number];
    difference found = measure(cx, expected, actual);
    bool strays = found.error > found.bound, first_time = !one->found.strayed;
    record(one, found);
    if (!strays && found.error > 0 && writable)
        undo_rounding(cx, expected, actual);
    if (!strays || !must_agree(j, number))
        return true;
    one->reordered = first_time && have_same_rows(cx, expected, actual, found.bound);
    if (first_time && !PUSH(cx, j->strays, (uint32_t)number))
        return false;
    if (!types_compatible(&expected->type, &actual->type)) {
        j->other_type = j->strays.at[0] != number
                            ? NULL
                            : pf_text(cx, "is %s, expected %s", pf_type_text(cx, actual->type),
                                      pf_type_text(cx, expected->type));
        return false;
    }
    if (writable)
        memcpy(actual->data, expected->data, pf_byte_count(&actual->type));
    return true;
}

static bool is_excused(const probe *one)
{
    return one->worst.error <= one->movement;
}

static bool nudge_value(pf_ctx *cx, void *arg, size_t number, const pf_tensor *expected,
                        const pf_tensor *actual, bool writable)
{
    judge *j = arg;
    if (!expected) {
        if (j->nudges_all && writable)
            nudge(cx, actual, j->nudge, &j->source);
        return true;
    }
    probe *one = &j->probes[number];
    if (!must_agree(j, number) && (one->found.strayed || !one->found.compared))
        return true;
    if (one->found.strayed)
        one->movement = fmax(one->movement, j->gain * measure(cx, expected, actual).error);
    const pairing *p = j->paired;
    bool comes_once =
        number >= p->inner_count ||
        op_at(p->expected, value_at(p->expected, p->pairs.at[number].expected)->op)->parent == BODY_ID;
    if (!types_compatible(&expected->type, &actual->type) ||
        (number == j->strays.at[0] && comes_once && !is_excused(one)))
        return false;
    if (writable) {
        memcpy(actual->data, expected->data, pf_byte_count(&actual->type));
        nudge(cx, actual, j->nudge, &j->source);
    }
    return true;
}

static const pf_tensor *nudged_inputs(pf_ctx *cx, judge *j, const pf_tensor *inputs, size_t count)
{
    pf_tensor *moved = arena_copy(cx, &host(cx)->scratch, inputs, count * sizeof *inputs);
    j->nudges_all = true;
    for (size_t i = 0; moved && i < count; i++) {
        moved[i].data = arena_copy(cx, &host(cx)->scratch, inputs[i].data, pf_byte_count(&inputs[i].type));
        if (moved[i].data)
            nudge(cx, &moved[i], j->nudge, &j->source);
        j->nudges_all &= !pf_is_float(inputs[i].type.dtype);
    }
    return moved;
}

static const probe *first_unexcused(const judge *j)
{
    for (size_t i = 0; i < j->strays.len; i++)
        if (!is_excused(&j->probes[j->strays.at[i]]))
            return &j->probes[j->strays.at[i]];
    return NULL;
}

/* Runs the first graph against itself. A small nudge shows smooth magnification, and larger ones tip near
 * ties. */
static void seek_excuses(pf_ctx *cx, judge *j, lockstep runs)
{
    static const double NUDGES[] = {ROUNDING / 10, ROUNDING, ROUNDING};
    runs.meet = nudge_value;
    runs.entered = NULL;
    for (size_t i = 0; i < PF_COUNT(NUDGES) && first_unexcused(j) && !pf_check(cx); i++) {
        arena mark = host(cx)->scratch;
        j->nudge = NUDGES[i];
        j->gain = ROUNDING / NUDGES[i];
        runs.second = runs.first;
        runs.second.inputs = nudged_inputs(cx, j, runs.first.inputs, runs.input_count);
        run_lockstep(cx, &runs);
        arena_rewind(&host(cx)->scratch, mark);
    }
}

static void describe(pf_ctx *cx, const judge *j, const probe *failed, trial *result)
{
    size_t number = (size_t)(failed - j->probes);
    const char *how = j->other_type ? j->other_type
                                    : pf_text(cx, "is off by %.3g, allowed %.3g", failed->worst.error,
                                              fmax(failed->worst.bound, failed->movement));
    result->value = j->paired->pairs.at[number].name;
    result->difference = pf_text(cx, "%s %s", describe_pair(cx, j->paired, number), how);
}

/* A value that rounding moves by more than a hundredth says nothing, unless it has only had its rows sorted.
 */
static void add_finding(const probe *one, bool binding, finding *total)
{
    bool excused = binding && one->found.strayed;
    bool steady = excused && (one->reordered || one->worst.error <= one->worst.magnitude / 100);
    total->compared |= one->found.compared;
    total->strayed |= one->found.strayed;
    total->telling |= one->found.telling || steady;
    total->clear |= one->found.clear || steady;
}

trial run_trial(pf_ctx *cx, const pairing *paired, lockstep runs, finding *findings)
{
    judge j = {paired, heap_alloc(cx, paired->pairs.len, sizeof(probe))};
    runs.meet = compare_value;
    runs.arg = &j;
    if (!j.probes || run_lockstep(cx, &runs) || runs.first.failure) {
        free(j.probes);
        free(j.strays.at);
        return (trial){.refusal = runs.first.failure};
    }
    seek_excuses(cx, &j, runs);
    trial result = {0};
    const probe *failed = first_unexcused(&j);
    if (failed)
        describe(cx, &j, failed, &result);
    else if (runs.second.failure)
        result.difference = pf_text(cx, "only the second model fails: %s", runs.second.failure);
    for (size_t i = 0; i < paired->pairs.len; i++) {
        const probe *one = &j.probes[i];
        if (must_agree(&j, i) && one->worst.error > 0 && isfinite(one->worst.error))
            result.worst = fmax(result.worst, one->worst.error / fmax(one->worst.bound, one->movement));
        add_finding(one, must_agree(&j, i) && !result.difference, &findings[i]);
    }
    free(j.probes);
    free(j.strays.at);
    return result;
}
