/* As each value is compared, the second graph's rounding of it is undone. So errors do not pile up, and a
 * sort, a threshold or a quantiser gets the same numbers in both graphs, and makes the same choice. Between
 * values that are far apart rounding may still be magnified; then a bound grows with how far a nudge moves
 * the value. */
#include "compare/trial.h"

#include "compare/kernels.h"
#include "compare/tolerance.h"

#include <math.h>

typedef struct {
    finding found;
    difference worst;
    double movement; /* what a nudge would excuse */
    bool reordered;  /* only its rows changed places */
    bool inexact;    /* the second graph went on from other bits than the first */
} probe;

typedef struct {
    const pairing *paired;
    lockstep *runs;
    double tolerance;
    probe *probes;
    id_list strays;         /* pairs that had to agree and did not, in the order of the run */
    const char *other_type; /* how the type or offsets of the first of them are wrong, if they are */
    double nudge, gain;     /* a nudge's size, and what its effect is multiplied by */
    bool nudges_all;        /* no input can be nudged, so every inner value is */
    noise source;
    size_t suspect; /* the pair that is being checked in isolation */
    bool confirmed;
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

static difference measure_pair(pf_ctx *cx, const judge *j, size_t number, const pf_tensor *expected,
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

static const probe *first_unexcused(const judge *j)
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

/* Moves an op of one graph to its reference kernel, and all that it depends on since the last values that
 * agreed. With `exactly`, those must have been left with the same bits in both graphs. */
static bool refer_back(pf_ctx *cx, const judge *j, lane *in, uint32_t op, bool exactly)
{
    const pairing *p = j->paired;
    if (!op || pf_select(cx, in->graph))
        return false;
    bool *boundary = heap_alloc(cx, host(cx)->graph->tables[VALUES].len, sizeof *boundary);
    for (size_t i = 0; boundary && i < p->inner_count; i++) {
        const probe *one = &j->probes[i];
        boundary[in == &j->runs->first ? p->pairs.at[i].expected : p->pairs.at[i].actual] =
            one->found.compared && !one->found.strayed && !(exactly && one->inexact);
    }
    bool moved = boundary && use_reference(cx, in, op, boundary);
    free(boundary);
    return moved;
}

static bool refer_pair(pf_ctx *cx, const judge *j, size_t number, bool exactly)
{
    const pairing *p = j->paired;
    const pair *one = &p->pairs.at[number];
    bool output = one->kind == AS_OUTPUT;
    bool moved = refer_back(cx, j, &j->runs->first,
                            output ? one->expected : value_at(p->expected, one->expected)->op, exactly);
    return refer_back(cx, j, &j->runs->second, output ? one->actual : value_at(p->actual, one->actual)->op,
                      exactly) ||
           moved;
}

static bool isolate_value(pf_ctx *cx, void *arg, size_t number, const pf_tensor *expected,
                          const pf_tensor *actual, bool writable)
{
    judge *j = arg;
    if (!expected)
        return true;
    probe *one = &j->probes[number];
    if (number == j->suspect) {
        difference found = measure_pair(cx, j, number, expected, actual);
        j->confirmed = found.error > fmax(found.bound, one->movement);
        one->worst = j->confirmed ? found : one->worst;
    }
    bool shared = must_agree(j, number) || (one->found.compared && !one->found.strayed);
    if (shared && writable && types_compatible(&expected->type, &actual->type))
        memcpy(actual->data, expected->data, pf_byte_count(&actual->type));
    return !j->confirmed;
}

/* Whether the last few ops before a pair differ by themselves: on reference kernels, and from equal operands.
 */
static bool differs_in_isolation(pf_ctx *cx, judge *j)
{
    j->runs->meet = isolate_value;
    j->confirmed = false;
    run_lockstep(cx, j->runs);
    return j->confirmed;
}

/* Moves the ops behind a disagreement or a failure to their reference kernels. Returns whether to run again.
 */
static bool settle_disagreement(pf_ctx *cx, judge *j)
{
    lane *first = &j->runs->first, *second = &j->runs->second;
    if (first->failure)
        return use_reference(cx, first, first->failed_op, NULL);
    const probe *failed = first_unexcused(j);
    if (!failed)
        return refer_back(cx, j, second, second->failed_op, true);
    j->suspect = (size_t)(failed - j->probes);
    bool moved = refer_pair(cx, j, j->suspect, false);
    if (!second->optimised && !first->options.reference && differs_in_isolation(cx, j))
        return false;
    for (size_t i = 0; i < j->strays.len; i++)
        if (!is_excused(&j->probes[j->strays.at[i]]))
            moved |= refer_pair(cx, j, j->strays.at[i], true);
    return moved;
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

trial run_trial(pf_ctx *cx, const pairing *paired, lockstep *runs, double tolerance, finding *findings)
{
    judge j = {paired, runs, tolerance, heap_alloc(cx, paired->pairs.len, sizeof(probe))};
    bool ran = j.probes && compare_runs(cx, &j);
    while (j.probes && !pf_check(cx) && settle_disagreement(cx, &j))
        ran = compare_runs(cx, &j);
    if (!ran || pf_check(cx)) {
        free(j.probes);
        free(j.strays.at);
        return (trial){.refusal = runs->first.failure};
    }
    trial result = {0};
    const probe *failed = first_unexcused(&j);
    if (failed)
        describe(cx, &j, failed, &result);
    else if (runs->second.failure)
        result.difference = pf_text(cx, "only the second model fails: %s", runs->second.failure);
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
