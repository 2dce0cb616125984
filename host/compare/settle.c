/* Tuned kernels raise a disagreement, and only reference kernels confirm one. As few ops as possible move to
 * those: first the ones since the last values that agreed, and then all whose rounding could have reached it.
 */
#include "compare/judge.h"
#include "compare/kernels.h"

#include <math.h>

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

bool settle_disagreement(pf_ctx *cx, judge *j)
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
