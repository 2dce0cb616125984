/* beam_search_decode: follows each beam back through the steps that beam_search chose. The results' outer
 * offsets group the sentences by source, best first, and their inner ones group the words by sentence. */
#include "array.h"
#include "kit/base/containers.h"
#include "kit/lowering/dense_views.h"
#include "kit/ops/layers.h"
#include "kit/ops/sequences.h"

#include <stdlib.h>

typedef struct {
    int64_t id;
    double score;
} word;

typedef struct {
    LIST(word) words; /* last first */
    int64_t row;      /* of the step being followed */
    size_t place;
} sentence;

static int by_score(const void *a, const void *b)
{
    const sentence *p = a, *q = b;
    if (!p->words.len != !q->words.len)
        return p->words.len ? -1 : 1;
    bool differ =
        p->words.len && (p->words.at->score < q->words.at->score || p->words.at->score > q->words.at->score);
    return differ ? (p->words.at->score < q->words.at->score ? 1 : -1)
                  : (p->place > q->place) - (p->place < q->place);
}

/* Takes the sentence's word from one step, and moves to its prefix, which is a row of the step before. */
static void follow(pf_ctx *cx, const pf_call *call, size_t step, int64_t first_prefix, sentence *beam)
{
    const pf_tensor *ids = &((const array *)call->in[0].data)->elements[step],
                    *scores = &((const array *)call->in[1].data)->elements[step];
    pf_ints starts = pf_inner_offsets(ids->offsets);
    if (beam->row >= starts.at[starts.len - 1]) {
        pf_fail(cx, "step %zu has fewer rows than the next has prefixes", step);
        return;
    }
    word taken = {pf_get_int(cx, ids, (size_t)beam->row), pf_get_float(cx, scores, (size_t)beam->row)};
    if (taken.id != pf_attr_int(cx, call->op, "end_id") || !beam->words.len)
        PUSH(cx, beam->words, taken);
    while (starts.at[first_prefix + 1] <= beam->row)
        first_prefix++;
    beam->row = first_prefix;
}

/* A source's beams start at the last step that has candidates for it. */
static void trace_source(pf_ctx *cx, const pf_call *call, size_t source, sentence *beams, int64_t beam_size)
{
    const array *steps = call->in[0].data;
    int64_t count = 0;
    for (size_t step = steps->len; step-- && !pf_check(cx);) {
        pf_ints outer = pf_outer_offsets(steps->elements[step].offsets),
                inner = pf_inner_offsets(steps->elements[step].offsets);
        if (!outer.at)
            return;
        int64_t first = inner.at[outer.at[source]];
        if (!count) {
            count = number_within(cx, inner.at[outer.at[source + 1]] - first, 0, beam_size,
                                  "a source's number of beams");
            for (int64_t i = 0; i < count; i++)
                beams[i] = (sentence){.row = first + i, .place = (size_t)i};
        }
        for (int64_t i = 0; i < count; i++)
            follow(cx, call, step, outer.at[source] < (int64_t)inner.len - 1 ? outer.at[source] : 0,
                   &beams[i]);
    }
    qsort(beams, (size_t)count, sizeof *beams, by_score);
}

static size_t checked_sources(pf_ctx *cx, const array *ids, const array *scores)
{
    size_t length = ids->len && ids->len == scores->len ? pf_outer_offsets(ids->elements[0].offsets).len : 0;
    for (size_t step = 0; length && step < ids->len; step++) {
        const pf_tensor *own = &ids->elements[step];
        if (pf_outer_offsets(own->offsets).len != length || !scores->elements[step].type.dtype ||
            pf_element_count(&own->type) != own->type.dims[0] ||
            pf_element_count(&scores->elements[step].type) != own->type.dims[0])
            length = 0;
    }
    if (!length)
        pf_fail(
            cx,
            "each step needs ids with two levels of offsets for the same sources, and a score for each id");
    return length ? length - 1 : 0;
}

pf_status run_beam_search_decode(pf_ctx *cx, pf_call *call)
{
    enum { WIDEST_BEAM = 1 << 16 };
    size_t sources = checked_sources(cx, call->in[0].data, call->in[1].data);
    size_t width = (size_t)attr_within(cx, call->op, "beam_size", 1, WIDEST_BEAM), count = sources * width;
    sentence *all = pf_alloc(cx, count + 1, sizeof *all);
    int64_t *outer = pf_alloc(cx, sources + 1, sizeof *outer),
            *inner = pf_alloc(cx, count + 1, sizeof *inner);
    if (pf_check(cx))
        return PF_FAILED;
    for (size_t source = 0; source < sources; source++) {
        trace_source(cx, call, source, all + source * width, (int64_t)width);
        outer[source + 1] = (int64_t)((source + 1) * width);
    }
    for (size_t i = 0; i < count; i++)
        inner[i + 1] = inner[i] + (int64_t)all[i].words.len;
    for (size_t i = 0; i < 2; i++)
        if (size_dynamic_axis(cx, call, i, inner[count]) ||
            set_nested_offsets(cx, call, i, (pf_ints){outer, sources + 1}, (pf_ints){inner, count + 1}))
            return PF_FAILED;
    for (size_t i = 0; i < count; i++)
        for (size_t back = 0; back < all[i].words.len; back++) {
            pf_put_int(cx, &call->out[0], (size_t)inner[i + 1] - 1 - back, all[i].words.at[back].id);
            pf_put_float(cx, &call->out[1], (size_t)inner[i + 1] - 1 - back, all[i].words.at[back].score);
        }
    return pf_check(cx);
}
