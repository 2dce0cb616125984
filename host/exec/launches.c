/* Launches kernels on a device with its own memory, and replays sequences of launches that repeat.
 *
 * Every run walks the whole plan, so shapes, branches and buffers are always worked out afresh. Launches
 * whose shapes are unchanged are deferred until something needs the device. A deferred sequence with the same
 * buffers as an earlier one would enqueue the same commands, so it is captured when it is seen again. */
#include "exec/session.h"

enum { SHORTEST_SEQUENCE = 3, SEQUENCES_KEPT = 4 /* a loop may alternate between buffers */ };
enum { MOST_CAPTURES = 3 }; /* another thread can spoil one */

/* The ops, shapes and buffers of a sequence of launches. */
typedef struct {
    uintptr_t *at;
    size_t len;
} signature;

typedef struct captured_sequence {
    struct captured_sequence *next; /* less recently used */
    signature signature;
    int captures_tried;
    void *recording; /* the device's, or NULL */
} captured_sequence;

static void locate_once(pf_ctx *cx, session *s, const char *place)
{
    if (!s->error_located)
        pf_locate_error(cx, "%s", place);
    s->error_located = true;
}

static const char *op_text(pf_ctx *cx, uint32_t op)
{
    return pf_text(cx, "op %s", pf_describe(cx, (pf_op){op}));
}

static void enqueue_deferred(pf_ctx *cx, void *running)
{
    session *s = running;
    for (size_t i = 0; i < s->deferred.len && !pf_check(cx); i++) {
        kernel *k = &s->kernels[s->deferred.at[i]];
        if (call_lowering(cx, k->lowering->run, &k->call))
            locate_once(cx, s, op_text(cx, s->deferred.at[i]));
    }
}

/* Scratch. */
static signature signature_of_deferred(pf_ctx *cx, const session *s)
{
    size_t capacity = 0;
    for (size_t i = 0; i < s->deferred.len; i++) {
        const pf_call *call = &s->kernels[s->deferred.at[i]].call;
        capacity += 3 + call->in_count + call->out_count;
    }
    signature made = {pf_alloc(cx, capacity, sizeof *made.at)};
    for (size_t i = 0; made.at && i < s->deferred.len; i++) {
        const kernel *k = &s->kernels[s->deferred.at[i]];
        const pf_call *call = &k->call;
        made.at[made.len++] = call->op.id;
        made.at[made.len++] = k->reshapes;
        made.at[made.len++] = (uintptr_t)call->workspace;
        for (size_t j = 0; j < call->in_count + call->out_count; j++)
            made.at[made.len++] =
                (uintptr_t)(j < call->in_count ? call->in[j] : call->out[j - call->in_count]).data;
    }
    return made;
}

static void free_from(session *s, captured_sequence **link)
{
    while (*link) {
        captured_sequence *unwanted = *link;
        *link = unwanted->next;
        if (unwanted->recording)
            s->device->forget(s->opened, unwanted->recording);
        free(unwanted->signature.at);
        free(unwanted);
    }
}

void free_sequences(session *s, kernel *first)
{
    free_from(s, &first->sequences);
}

/* Looks the deferred sequence up in its first kernel's LRU cache. On a miss, adds it and returns NULL. */
static captured_sequence *look_up(pf_ctx *cx, session *s, signature wanted)
{
    captured_sequence **first = &s->kernels[s->deferred.at[0]].sequences, **link = first;
    size_t size = wanted.len * sizeof *wanted.at;
    for (int kept = 1; *link; link = &(*link)->next, kept++) {
        captured_sequence *known = *link;
        if (known->signature.len == wanted.len && memcmp(known->signature.at, wanted.at, size) == 0) {
            *link = known->next;
            known->next = *first;
            return *first = known;
        }
        if (kept == SEQUENCES_KEPT) {
            free_from(s, link);
            break;
        }
    }
    captured_sequence *added = heap_alloc(cx, 1, sizeof *added);
    if (!added)
        return NULL;
    *added = (captured_sequence){*first, {heap_alloc(cx, size, 1)}};
    *first = added;
    if (added->signature.at) {
        memcpy(added->signature.at, wanted.at, size);
        added->signature.len = wanted.len;
    }
    return NULL;
}

static void *recording_of_deferred(pf_ctx *cx, session *s)
{
    arena mark = host(cx)->scratch;
    signature wanted = signature_of_deferred(cx, s);
    captured_sequence *known = wanted.at ? look_up(cx, s, wanted) : NULL;
    arena_rewind(&host(cx)->scratch, mark);
    if (known && !known->recording && known->captures_tried < MOST_CAPTURES) {
        known->captures_tried++;
        known->recording = s->device->record(cx, s->opened, enqueue_deferred, s);
        s->error_located &= pf_check(cx) != PF_OK;
    }
    return known && !pf_check(cx) ? known->recording : NULL;
}

static const char *unfinished_work(pf_ctx *cx, const session *s)
{
    if (s->first_queued == s->last_queued)
        return s->first_queued ? op_text(cx, s->first_queued) : "a copy";
    return pf_text(cx, "between %s and %s", op_text(cx, s->first_queued), op_text(cx, s->last_queued));
}

pf_status flush_launches(pf_ctx *cx, session *s)
{
    if (!s->deferred.len)
        return pf_check(cx);
    bool worth_capturing = s->deferred.len >= SHORTEST_SEQUENCE && !pf_check(cx);
    void *recording = worth_capturing ? recording_of_deferred(cx, s) : NULL;
    if (recording) {
        s->device->replay(cx, s->opened, recording);
        s->info.traffic.replays++;
        s->info.traffic.replayed_ops += s->deferred.len;
    } else {
        enqueue_deferred(cx, s);
    }
    if (worth_capturing && pf_check(cx))
        locate_once(cx, s, unfinished_work(cx, s));
    s->deferred.len = 0;
    return pf_check(cx);
}

pf_status launch_kernel(pf_ctx *cx, session *s, kernel *k, bool may_defer)
{
    pf_call *call = &k->call;
    may_defer &= k->lowering->replayable && s->device->record && !s->device_memory.separate;
    for (size_t i = 0; i < call->out_count; i++)
        may_defer &= call->out[i].data != NULL;
    if (!may_defer)
        flush_launches(cx, s);
    s->first_queued = s->first_queued ? s->first_queued : call->op.id;
    s->last_queued = call->op.id;
    if (may_defer && !pf_check(cx))
        return PUSH(cx, s->deferred, call->op.id) ? PF_OK : PF_FAILED;
    return call_lowering(cx, k->lowering->run, call);
}

pf_status wait_for_device(pf_ctx *cx, session *s)
{
    pf_op culprit = {0};
    bool launched = flush_launches(cx, s) == PF_OK;
    if (s->device->wait && s->device->wait(cx, s->opened, &culprit) != PF_OK && launched) {
        pf_fail(cx, "%s failed without giving a reason", s->device->name);
        locate_once(cx, s, culprit.id ? op_text(cx, culprit.id) : unfinished_work(cx, s));
    }
    s->info.traffic.waits++;
    s->downloading = false;
    s->first_queued = s->last_queued = 0;
    return pf_check(cx);
}
