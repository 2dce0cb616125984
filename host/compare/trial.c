/* As each value is compared, the second graph's rounding of it is undone. So errors do not pile up, and a
 * sort, a threshold or a quantiser gets the same numbers in both graphs, and makes the same choice. Between
 * values that are far apart rounding may still be magnified; then a bound grows with how far a nudge moves
 * the value. */
#include "compare/judge.h"

#include <math.h>

static void record(probe *one, difference found)
{
    if (!one->found.compared || found.error * one->worst.bound > one->worst.error * found.bound ||
        (found.error > one->worst.error && !found.bound))
        one->worst = found;
    one->found.compared = true;
    one->found.strayed |= found.error > found.bound;
    one->found.telling |= found.telling;
    one->found.clear |= found.clear;
    one->found.tolerated |= found.tolerated;
}

/* An inner value may gain or lose offsets that nothing reads. */
static bool offsets_differ(const judge *j, size_t number, pf_ints expected, pf_ints actual)
{
    if (!expected.len || !actual.len)
        return expected.len != actual.len && number >= j->paired->inner_count;
    return expected.len != actual.len ||
           memcmp(expected.at, actual.at, expected.len * sizeof *expected.at) != 0;
}

static bool same_form(const judge *j, size_t number, const pf_tensor *expected, const pf_tensor *actual)
{
    return types_compatible(&expected->type, &actual->type) &&
           !offsets_differ(j, number, expected->offsets, actual->offsets);
}

static const char *describe_form(pf_ctx *cx, const pf_tensor *expected, const pf_tensor *actual)
{
    if (types_compatible(&expected->type, &actual->type))
        return pf_text(cx, "has the sequence offsets [%s], expected [%s]", offsets_text(cx, actual->offsets),
                       offsets_text(cx, expected->offsets));
    return pf_text(cx, "is %s, expected %s", pf_type_text(cx, actual->type),
                   pf_type_text(cx, expected->type));
}

difference measure_pair(pf_ctx *cx, const judge *j, size_t number, const pf_tensor *expected,
                        const pf_tensor *actual)
{
    difference found = measure(cx, expected, actual, j->tolerance);
    return same_form(j, number, expected, actual) ? found
                                                  : (difference){INFINITY, found.bound, found.magnitude};
}

static bool compare_value(pf_ctx *cx, void *arg, size_t number, const pf_tensor *expected,
                          const pf_tensor *actual, bool writable)
{
    judge *j = arg;
    if (!expected)
        return true;
    probe *one = &j->probes[number];
    difference found = measure_pair(cx, j, number, expected, actual);
    bool strays = found.error > found.bound, first_time = !one->found.strayed;
    record(one, found);
    one->found.has_elements |= pf_element_count(&expected->type) > 0;
    if (!strays && found.error > 0)
        one->inexact |= !writable || !undo_rounding(cx, expected, actual, j->tolerance);
    if (!strays || !must_agree(j, number))
        return true;
    one->reordered = first_time && same_form(j, number, expected, actual) &&
                     have_same_rows(cx, expected, actual, found.bound);
    if (first_time && !PUSH(cx, j->strays, (uint32_t)number))
        return false;
    if (!same_form(j, number, expected, actual)) {
        j->other_type = j->strays.at[0] == number ? describe_form(cx, expected, actual) : NULL;
        return false;
    }
    if (writable)
        memcpy(actual->data, expected->data, pf_byte_count(&actual->type));
    return true;
}

static bool nudge_value(pf_ctx *cx, void *arg, size_t number, const pf_tensor *expected,
                        const pf_tensor *actual, bool writable)
{
    judge *j = arg;
    if (!expected) {
        if (j->nudges_all && writable)
            nudge(cx, actual, j->nudge, j->tolerance, &j->source);
        return true;
    }
    probe *one = &j->probes[number];
    if (!must_agree(j, number) && (one->found.strayed || !one->found.compared))
        return true;
    if (one->found.strayed)
        one->movement = fmax(one->movement, j->gain * measure_pair(cx, j, number, expected, actual).error);
    const pairing *p = j->paired;
    bool comes_once =
        number >= p->inner_count ||
        op_at(p->expected, value_at(p->expected, p->pairs.at[number].expected)->op)->parent == BODY_ID;
    if (!same_form(j, number, expected, actual) ||
        (number == j->strays.at[0] && comes_once && !is_excused(one)))
        return false;
    if (writable) {
        memcpy(actual->data, expected->data, pf_byte_count(&actual->type));
        nudge(cx, actual, j->nudge, j->tolerance, &j->source);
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
            nudge(cx, &moved[i], j->nudge, j->tolerance, &j->source);
        j->nudges_all &= !pf_is_float(inputs[i].type.dtype);
    }
    return moved;
}

const probe *first_unexcused(const judge *j)
{
    for (size_t i = 0; i < j->strays.len; i++)
        if (!is_excused(&j->probes[j->strays.at[i]]))
            return &j->probes[j->strays.at[i]];
    return NULL;
}

/* Runs the first graph against itself. A small nudge shows smooth magnification, and larger ones tip near
 * ties. */
static void seek_excuses(pf_ctx *cx, judge *j)
{
    static const double NUDGES[] = {ROUNDING / 10, ROUNDING, ROUNDING};
    lockstep runs = *j->runs;
    runs.meet = nudge_value;
    runs.first.entered = NULL;
    runs.second = runs.first;
    runs.second.session = (pf_session){0};
    for (size_t i = 0; i < PF_COUNT(NUDGES) && first_unexcused(j) && !pf_check(cx); i++) {
        arena mark = host(cx)->scratch;
        j->nudge = NUDGES[i];
        j->gain = ROUNDING / NUDGES[i];
        runs.second.inputs = nudged_inputs(cx, j, runs.first.inputs, runs.input_count);
        run_lockstep(cx, &runs);
        arena_rewind(&host(cx)->scratch, mark);
    }
    close_lane(cx, &runs.second);
}

/* Returns whether the first graph took the inputs. */
static bool compare_runs(pf_ctx *cx, judge *j)
{
    memset(j->probes, 0, j->paired->pairs.len * sizeof *j->probes);
    j->strays.len = 0;
    j->other_type = NULL;
    j->runs->meet = compare_value;
    j->runs->arg = j;
    if (run_lockstep(cx, j->runs) || j->runs->first.failure)
        return false;
    seek_excuses(cx, j);
    return true;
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
    total->tolerated |= one->found.tolerated && !one->found.strayed;
    total->has_elements |= one->found.has_elements;
    total->compared |= one->found.compared;
    total->strayed |= one->found.strayed;
    total->telling |= one->found.telling || steady;
    total->clear |= one->found.clear || steady;
}

static trial sum_up(pf_ctx *cx, const judge *j, finding *findings)
{
    trial result = {0};
    const probe *failed = first_unexcused(j);
    if (failed)
        describe(cx, j, failed, &result);
    else if (j->runs->second.failure)
        result.difference = pf_text(cx, "only the second model fails: %s", j->runs->second.failure);
    for (size_t i = 0; i < j->paired->pairs.len; i++) {
        const probe *one = &j->probes[i];
        if (must_agree(j, i) && one->worst.error > 0 && isfinite(one->worst.error))
            result.worst = fmax(result.worst, one->worst.error / fmax(one->worst.bound, one->movement));
        add_finding(one, must_agree(j, i) && !result.difference, &findings[i]);
    }
    return result;
}

trial run_trial(pf_ctx *cx, const pairing *paired, lockstep *runs, double tolerance, finding *findings)
{
    judge j = {paired, runs, tolerance, heap_alloc(cx, paired->pairs.len, sizeof(probe))};
    if (!j.probes)
        return (trial){0};
    bool ran = compare_runs(cx, &j);
    while (!pf_check(cx) && settle_disagreement(cx, &j))
        ran = compare_runs(cx, &j);
    trial result = ran && !pf_check(cx) ? sum_up(cx, &j, findings) : (trial){.refusal = runs->first.failure};
    free(j.probes);
    free(j.strays.at);
    return result;
}
