/* One step of a beam search. Each row of the operands is a prefix, and a level of their offsets groups the
 * prefixes by source sentence. The results' outer offsets do the same, and their inner ones group the chosen
 * candidates by prefix. */
#include "kit/lowering/dense_views.h"
#include "lowerings.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    int64_t prefix, id, place;
    float score;
} candidate;

/* Among equal scores Paddle prefers the later candidate. */
static int by_score(const void *a, const void *b)
{
    const candidate *p = a, *q = b;
    float first = isnan(p->score) ? -INFINITY : p->score, second = isnan(q->score) ? -INFINITY : q->score;
    return first != second ? (first < second) - (first > second)
                           : (p->place < q->place) - (p->place > q->place);
}

static int by_prefix(const void *a, const void *b)
{
    const candidate *p = a, *q = b;
    return p->prefix != q->prefix ? (p->prefix > q->prefix) - (p->prefix < q->prefix) : by_score(a, b);
}

/* Lists a source's best candidates, by prefix. A prefix that has ended is its own only candidate, and a
 * source all of whose best have ended has none. */
static int64_t choose(pf_ctx *cx, const pf_call *call, int64_t first, int64_t end, candidate *list)
{
    const pf_tensor *ids = &call->in[2], *scores = &call->in[3];
    int64_t width = scores->type.dims[1], end_id = pf_attr_int(cx, call->op, "end_id"), count = 0;
    bool is_accumulated = pf_attr_bool(cx, call->op, "is_accumulated"), goes_on = false;
    for (int64_t prefix = first; prefix < end; prefix++) {
        float before = (float)pf_get_float(cx, &call->in[1], (size_t)prefix);
        bool has_ended = pf_get_int(cx, &call->in[0], (size_t)prefix) == end_id;
        if (has_ended)
            list[count] = (candidate){prefix, end_id, count, before}, count++;
        for (int64_t k = 0; !has_ended && k < width; k++, count++) {
            size_t at = (size_t)(prefix * width + k);
            float score = (float)pf_get_float(cx, scores, at);
            list[count] = (candidate){prefix, ids->type.dtype ? pf_get_int(cx, ids, at) : k, count,
                                      is_accumulated ? score : before + logf(score)};
        }
    }
    qsort(list, (size_t)count, sizeof *list, by_score);
    count = count < pf_attr_int(cx, call->op, "beam_size") ? count : pf_attr_int(cx, call->op, "beam_size");
    qsort(list, (size_t)count, sizeof *list, by_prefix);
    for (int64_t i = 0; i < count; i++)
        goes_on |= pf_get_int(cx, &call->in[0], (size_t)list[i].prefix) != end_id;
    return goes_on ? count : 0;
}

/* The row at which each source starts. Scratch. */
static pf_ints source_starts(pf_ctx *cx, const pf_call *call)
{
    pf_ints outer = pf_outer_offsets(call->in[3].offsets), inner = pf_inner_offsets(call->in[3].offsets);
    if (!inner.len || (!outer.len && pf_attr_int(cx, call->op, "level")))
        pf_fail(cx, "its scores lack that level of sequence offsets");
    int64_t *starts =
        outer.len && !pf_attr_int(cx, call->op, "level") ? pf_alloc(cx, outer.len, sizeof *starts) : NULL;
    for (size_t i = 0; starts && i < outer.len; i++)
        starts[i] = inner.at[outer.at[i]];
    return starts ? (pf_ints){starts, outer.len} : inner;
}

static pf_status size_candidates(pf_ctx *cx, pf_call *call)
{
    const pf_type *scores = &call->in[3].type;
    return reserve_numbers(cx, call,
                           (int64_t)(sizeof(candidate) / sizeof(double)) *
                               (pf_element_count(scores) + scores->dims[0]));
}

static pf_status run_beam_search(pf_ctx *cx, pf_call *call)
{
    pf_ints sources = source_starts(cx, call);
    candidate *chosen = call->workspace;
    int64_t prefixes = call->in[3].type.dims[0], count = 0,
            *starts = pf_alloc(cx, (size_t)prefixes + 1, sizeof *starts);
    for (size_t i = 1; i < sources.len && !pf_check(cx); i++)
        count += choose(cx, call, sources.at[i - 1], sources.at[i], chosen + count);
    for (size_t i = 0; i < call->out_count; i++)
        size_dynamic_axis(cx, call, i, count);
    if (pf_check(cx))
        return PF_FAILED;
    for (int64_t i = 0; i < count; i++) {
        pf_put_int(cx, &call->out[0], (size_t)i, chosen[i].id);
        pf_put_float(cx, &call->out[1], (size_t)i, chosen[i].score);
        pf_put_int(cx, &call->out[2], (size_t)i, chosen[i].prefix);
        starts[chosen[i].prefix + 1]++;
    }
    for (int64_t i = 0; i < prefixes; i++)
        starts[i + 1] += starts[i];
    for (size_t i = 0; i < 2; i++)
        set_nested_offsets(cx, call, i, sources, (pf_ints){starts, (size_t)prefixes + 1});
    return pf_check(cx) ? PF_FAILED : pf_set_offsets(cx, call, 2, NULL, 0);
}

void add_beam_search_lowering(pf_ctx *cx)
{
    static const pf_lowering LOWERING = {REFERENCE("beam_search"), .accept = accept_numbers,
                                         .reshape = size_candidates, .run = run_beam_search,
                                         .nested_offsets = true};
    pf_add_lowerings(cx, &LOWERING, 1);
}
