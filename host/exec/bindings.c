/* Binds values to buffers, and copies elements between host and device memory when an op needs them there. */
#include "exec/session.h"

void bind_value(session *s, uint32_t value, const pf_type *type, value_binding at, pf_ints offsets)
{
    ((value_node *)record_at(&s->graph->tables[VALUES], value))->type = *type;
    s->bindings[value] = at;
    s->offsets[value] = offsets;
}

void share_value(session *s, uint32_t value, const pf_type *type, uint32_t source)
{
    memory_share(&s->host_memory, s->bindings[source].host);
    memory_share(&s->device_memory, s->bindings[source].device);
    bind_value(s, value, type, s->bindings[source], s->offsets[source]);
}

void release_value(session *s, uint32_t value)
{
    memory_drop(&s->host_memory, s->bindings[value].host);
    memory_drop(&s->device_memory, s->bindings[value].device);
    s->bindings[value] = (value_binding){0};
}

static size_t size_of(const session *s, uint32_t value)
{
    return pf_byte_count(&value_at(s->graph, value)->type);
}

/* Deferred launches go first, since they may still use the buffer that the copy is given. */
static void *upload(pf_ctx *cx, session *s, memory_pool *pool, const void *from, size_t size)
{
    void *to = flush_launches(cx, s) ? NULL : memory_take(cx, pool, size);
    if (to && size && s->device->upload(cx, s->opened, to, from, size) != PF_OK)
        pf_fail(cx, "a copy to %s failed", s->device->name);
    return pf_check(cx) ? NULL : to;
}

static void *constant_on_device(pf_ctx *cx, session *s, uint32_t constant)
{
    value_binding *at = &s->bindings[constant];
    if (at->device)
        return at->device;
    at->device = upload(cx, s, &s->device_constants, pf_constant_bytes(cx, (pf_value){constant}).at,
                        size_of(s, constant));
    s->info.traffic.constant_bytes += size_of(s, constant);
    constant_page_out(op_at(s->graph, value_at(s->graph, constant)->op)->constant);
    return at->device;
}

void *elements_on_device(pf_ctx *cx, session *s, uint32_t value)
{
    value_binding *at = &s->bindings[value];
    if (at->device || pf_check(cx))
        return at->device;
    if (at->constant)
        return at->device = constant_on_device(cx, s, at->constant);
    s->info.traffic.uploads++;
    s->info.traffic.uploaded_bytes += size_of(s, value);
    return at->device = upload(cx, s, &s->device_memory, at->host, size_of(s, value));
}

void *request_on_host(pf_ctx *cx, session *s, uint32_t value)
{
    value_binding *at = &s->bindings[value];
    pf_tensor constant;
    if (!at->host && at->constant && pf_known(cx, (pf_value){at->constant}, &constant))
        at->host = constant.data;
    if (at->host || !at->device || flush_launches(cx, s))
        return at->host;
    size_t size = size_of(s, value);
    at->host = memory_take(cx, &s->host_memory, size);
    if (!at->host || !size)
        return at->host;
    s->downloading = true;
    s->info.traffic.downloads++;
    s->info.traffic.downloaded_bytes += size;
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
