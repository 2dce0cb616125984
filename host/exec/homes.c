/* Keeps track of where each value's elements are, and copies them to the side that needs them. */
#include "exec/session.h"

void bind_value(session *s, uint32_t value, const pf_type *type, homes at, pf_ints offsets)
{
    ((value_node *)record_at(&s->graph->tables[VALUES], value))->type = *type;
    s->homes[value] = at;
    s->offsets[value] = offsets;
}

void share_value(session *s, uint32_t value, const pf_type *type, uint32_t source)
{
    memory_share(&s->memory, s->homes[source].host);
    memory_share(&s->device_memory, s->homes[source].device);
    bind_value(s, value, type, s->homes[source], s->offsets[source]);
}

void drop_value(session *s, uint32_t value)
{
    memory_drop(&s->memory, s->homes[value].host);
    memory_drop(&s->device_memory, s->homes[value].device);
    s->homes[value] = (homes){0};
}

static size_t size_of(const session *s, uint32_t value)
{
    return pf_byte_count(&value_at(s->graph, value)->type);
}

/* Steps that are held back may still use the memory that a copy is given, or make what it copies. */
static void *upload(pf_ctx *cx, session *s, memory_pool *pool, const void *from, size_t size)
{
    void *to = queue_held_back(cx, s) ? NULL : memory_take(cx, pool, size);
    if (to && size && s->device->upload(cx, s->opened, to, from, size) != PF_OK)
        pf_fail(cx, "a copy to %s failed", s->device->name);
    return pf_check(cx) ? NULL : to;
}

static void *constant_on_device(pf_ctx *cx, session *s, uint32_t constant)
{
    homes *at = &s->homes[constant];
    if (at->device)
        return at->device;
    at->device =
        upload(cx, s, &s->constants, pf_constant_bytes(cx, (pf_value){constant}).at, size_of(s, constant));
    s->counted.constant_bytes += size_of(s, constant);
    constant_page_out(op_at(s->graph, value_at(s->graph, constant)->op)->constant);
    return at->device;
}

void *elements_on_device(pf_ctx *cx, session *s, uint32_t value)
{
    homes *at = &s->homes[value];
    if (at->device || pf_check(cx))
        return at->device;
    if (at->constant)
        return at->device = constant_on_device(cx, s, at->constant);
    s->counted.uploads++;
    s->counted.uploaded_bytes += size_of(s, value);
    return at->device = upload(cx, s, &s->device_memory, at->host, size_of(s, value));
}

void *request_on_host(pf_ctx *cx, session *s, uint32_t value)
{
    homes *at = &s->homes[value];
    pf_tensor constant;
    if (!at->host && at->constant && pf_known(cx, (pf_value){at->constant}, &constant))
        at->host = constant.data;
    if (at->host || !at->device || queue_held_back(cx, s))
        return at->host;
    size_t size = size_of(s, value);
    at->host = memory_take(cx, &s->memory, size);
    if (!at->host || !size)
        return at->host;
    s->downloading = true;
    s->counted.downloads++;
    s->counted.downloaded_bytes += size;
    if (s->device->download(cx, s->opened, at->host, at->device, size) != PF_OK)
        pf_fail(cx, "a copy from %s failed", s->device->name);
    return at->host;
}

pf_status finish_downloads(pf_ctx *cx, session *s)
{
    return s->downloading ? wait_for_device(cx, s) : pf_check(cx);
}

void *elements_on_host(pf_ctx *cx, session *s, uint32_t value)
{
    void *elements = request_on_host(cx, s, value);
    return finish_downloads(cx, s) ? NULL : elements;
}
