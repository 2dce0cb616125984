/* Collects why a pass left ops alone. An op may be tried many times, and only the last try counts. */
#include "base/api.h"
#include "ir/graph.h"
#include "pipeline/pipeline.h"

static near_misses *wanted_misses(pf_ctx *cx)
{
    return host(cx)->step ? host(cx)->step->misses : NULL;
}

void record_near_miss(pf_ctx *cx, pf_op op)
{
    near_misses *misses = wanted_misses(cx);
    const char *reason = host(cx)->skip_reason;
    if (misses && *reason)
        (void)PUSH(cx, misses->list, (pf_near_miss){op, arena_string(cx, &misses->reasons, reason)});
}

void forget_near_misses(pf_ctx *cx, pf_op op)
{
    near_misses *misses = wanted_misses(cx);
    if (misses)
        (void)PUSH(cx, misses->list, (pf_near_miss){op, NULL});
}

pf_status sdk_skip_op(pf_ctx *cx, pf_op op, const char *reason)
{
    find_op(cx, op);
    if (pf_skip(cx, "%s", reason) == PF_FAILED)
        return PF_FAILED;
    record_near_miss(cx, op);
    return PF_SKIPPED;
}

void prune_near_misses(pf_ctx *cx, near_misses *misses)
{
    bool *forgotten = misses->list.len ? heap_alloc(cx, pf_id_limit(cx), sizeof *forgotten) : NULL;
    size_t kept = 0;
    for (size_t i = misses->list.len; forgotten && i--;) {
        pf_near_miss *one = &misses->list.at[i];
        forgotten[one->op.id] |= !one->reason || !pf_op_exists(cx, one->op);
        one->reason = forgotten[one->op.id] ? NULL : one->reason;
    }
    for (size_t i = 0; forgotten && i < misses->list.len; i++)
        if (misses->list.at[i].reason)
            misses->list.at[kept++] = misses->list.at[i];
    misses->list.len = kept;
    free(forgotten);
}

void free_near_misses(near_misses *misses)
{
    free(misses->list.at);
    arena_free(&misses->reasons);
}
