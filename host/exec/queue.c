/* Hands steps to a device with its own memory, and replays stretches of them that repeat.
 *
 * Every run walks the whole plan, so sizes, branches and memory are always worked out afresh. A step whose
 * shapes stand is held back until the device is needed. A stretch of such steps that has the same addresses
 * as before would queue the same work, so the second time that it is seen it is recorded. */
#include "exec/session.h"

enum { SHORTEST_STRETCH = 3, STRETCHES_KEPT = 4 /* a loop may alternate between buffers */ };

typedef LIST(uintptr_t) signature;

typedef struct stretch {
    struct stretch *next; /* less recently used */
    signature seen;
    bool offered; /* to the device, for recording */
    void *recording;
} stretch;

static void blame(pf_ctx *cx, session *s, const char *place)
{
    if (!s->blamed)
        pf_locate_error(cx, "%s", place);
    s->blamed = true;
}

static const char *op_text(pf_ctx *cx, uint32_t op)
{
    return pf_text(cx, "op %s", pf_describe(cx, (pf_op){op}));
}

static void run_held_back(pf_ctx *cx, void *running)
{
    session *s = running;
    for (size_t i = 0; i < s->held_back.len && !pf_check(cx); i++) {
        step *kernel = &s->steps[s->held_back.at[i]];
        if (call_lowering(cx, kernel->lowering->run, &kernel->call))
            blame(cx, s, op_text(cx, s->held_back.at[i]));
    }
}

/* Scratch. */
static signature sign_held_back(pf_ctx *cx, const session *s)
{
    signature made = {0};
    for (size_t i = 0; i < s->held_back.len; i++)
        made.room +=
            3 + s->steps[s->held_back.at[i]].call.in_count + s->steps[s->held_back.at[i]].call.out_count;
    made.at = pf_alloc(cx, made.room, sizeof *made.at);
    for (size_t i = 0; made.at && i < s->held_back.len; i++) {
        const step *kernel = &s->steps[s->held_back.at[i]];
        const pf_call *call = &kernel->call;
        made.at[made.len++] = call->op.id;
        made.at[made.len++] = kernel->shapings;
        made.at[made.len++] = (uintptr_t)call->workspace;
        for (size_t j = 0; j < call->in_count + call->out_count; j++)
            made.at[made.len++] =
                (uintptr_t)(j < call->in_count ? call->in[j] : call->out[j - call->in_count]).data;
    }
    return made;
}

static void forget_from(session *s, stretch **link)
{
    while (*link) {
        stretch *unwanted = *link;
        *link = unwanted->next;
        if (unwanted->recording)
            s->device->forget(s->opened, unwanted->recording);
        free(unwanted->seen.at);
        free(unwanted);
    }
}

void forget_stretches(session *s, step *first)
{
    forget_from(s, &first->stretches);
}

/* The stretch that is held back, if it was seen before. Either way it becomes the most recent. */
static stretch *recognise(pf_ctx *cx, session *s, signature now)
{
    stretch **first = &s->steps[s->held_back.at[0]].stretches, **link = first;
    size_t size = now.len * sizeof *now.at;
    for (int kept = 1; *link; link = &(*link)->next, kept++) {
        stretch *known = *link;
        if (known->seen.len == now.len && memcmp(known->seen.at, now.at, size) == 0) {
            *link = known->next;
            known->next = *first;
            return *first = known;
        }
        if (kept == STRETCHES_KEPT) {
            forget_from(s, link);
            break;
        }
    }
    stretch *fresh = heap_alloc(cx, 1, sizeof *fresh);
    if (!fresh)
        return NULL;
    *fresh = (stretch){*first, {heap_alloc(cx, size, 1)}};
    *first = fresh;
    if (fresh->seen.at) {
        memcpy(fresh->seen.at, now.at, size);
        fresh->seen.len = now.len;
    }
    return NULL;
}

static void *recording_of_held_back(pf_ctx *cx, session *s)
{
    arena mark = host(cx)->scratch;
    signature now = sign_held_back(cx, s);
    stretch *known = now.at ? recognise(cx, s, now) : NULL;
    arena_rewind(&host(cx)->scratch, mark);
    if (known && !known->offered) {
        known->offered = true;
        known->recording = s->device->record(cx, s->opened, run_held_back, s);
    }
    return known && !pf_check(cx) ? known->recording : NULL;
}

static const char *unfinished_work(pf_ctx *cx, const session *s)
{
    if (s->first_queued == s->last_queued)
        return s->first_queued ? op_text(cx, s->first_queued) : "a copy";
    return pf_text(cx, "between %s and %s", op_text(cx, s->first_queued), op_text(cx, s->last_queued));
}

pf_status queue_held_back(pf_ctx *cx, session *s)
{
    if (!s->held_back.len)
        return pf_check(cx);
    bool worth_it = s->held_back.len >= SHORTEST_STRETCH && !pf_check(cx);
    void *recording = worth_it ? recording_of_held_back(cx, s) : NULL;
    if (recording) {
        s->device->replay(cx, s->opened, recording);
        s->counted.replays++;
        s->counted.replayed_ops += s->held_back.len;
    } else {
        run_held_back(cx, s);
    }
    if (worth_it && pf_check(cx))
        blame(cx, s, unfinished_work(cx, s));
    s->held_back.len = 0;
    return pf_check(cx);
}

pf_status queue_step(pf_ctx *cx, session *s, step *kernel, bool may_wait)
{
    pf_call *call = &kernel->call;
    may_wait &= kernel->lowering->replayable && s->device->record && !s->device_memory.separate;
    for (size_t i = 0; i < call->out_count; i++)
        may_wait &= call->out[i].data != NULL;
    if (!may_wait)
        queue_held_back(cx, s);
    s->first_queued = s->first_queued ? s->first_queued : call->op.id;
    s->last_queued = call->op.id;
    if (may_wait && !pf_check(cx))
        return PUSH(cx, s->held_back, call->op.id) ? PF_OK : PF_FAILED;
    return call_lowering(cx, kernel->lowering->run, call);
}

pf_status wait_for_device(pf_ctx *cx, session *s)
{
    pf_op culprit = {0};
    bool sound = queue_held_back(cx, s) == PF_OK;
    if (s->device->wait && s->device->wait(cx, s->opened, &culprit) != PF_OK && sound) {
        pf_fail(cx, "%s failed without giving a reason", s->device->name);
        blame(cx, s, culprit.id ? op_text(cx, culprit.id) : unfinished_work(cx, s));
    }
    s->counted.waits++;
    s->downloading = false;
    s->first_queued = s->last_queued = 0;
    return pf_check(cx);
}
