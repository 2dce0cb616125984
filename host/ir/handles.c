/* Maps handles to graphs, and tracks the current graph. */
#include "ir/handles.h"

#include "base/api.h"

/* This empty graph is current whenever no other is, so that no call has to check for NULL. */
static graph *blank_graph(pf_ctx *cx)
{
    return host(cx)->graphs.at[0];
}

pf_graph adopt_graph(pf_ctx *cx, graph *g)
{
    if (!g || !PUSH(cx, host(cx)->graphs, g)) {
        graph_free(g);
        return (pf_graph){0};
    }
    host(cx)->graph = g;
    return (pf_graph){(uint32_t)host(cx)->graphs.len - 1};
}

static pf_status refuse_if(pf_ctx *cx, bool busy)
{
    return busy ? pf_fail(cx, "whole graphs are handled only by commands and embedding programs")
                : pf_check(cx);
}

bool is_busy(pf_ctx *cx)
{
    return host(cx)->graph->transaction || host(cx)->graph->inferring || host(cx)->session;
}

pf_status check_may_run(pf_ctx *cx)
{
    return refuse_if(cx, is_busy(cx));
}

pf_status check_idle(pf_ctx *cx)
{
    return check_may_run(cx) ? PF_FAILED : refuse_if(cx, host(cx)->writing);
}

pf_graph sdk_clone(pf_ctx *cx)
{
    return check_idle(cx) ? (pf_graph){0} : adopt_graph(cx, graph_clone(cx, host(cx)->graph));
}

static graph *find_graph(pf_ctx *cx, pf_graph handle)
{
    if (handle.id && handle.id < host(cx)->graphs.len && host(cx)->graphs.at[handle.id])
        return host(cx)->graphs.at[handle.id];
    pf_fail(cx, "graph handle %u is %s", handle.id, handle.id ? "stale" : "none");
    return NULL;
}

pf_status sdk_select(pf_ctx *cx, pf_graph handle)
{
    graph *g = find_graph(cx, handle);
    if (g && !is_busy(cx) &&
        !host(cx)->writing) /* even after an error, so that callers can restore a graph */
        host(cx)->graph = g;
    return check_idle(cx);
}

pf_graph sdk_current_graph(pf_ctx *cx)
{
    uint32_t id = (uint32_t)host(cx)->graphs.len - 1;
    while (id && host(cx)->graphs.at[id] != host(cx)->graph)
        id--;
    return (pf_graph){id};
}

void sdk_close(pf_ctx *cx, pf_graph handle)
{
    graph *g = handle.id ? find_graph(cx, handle) : NULL;
    if (!g || (g->transaction && check_idle(cx)))
        return;
    blame_changed_file(cx, g->store);
    if (host(cx)->graph == g)
        host(cx)->graph = blank_graph(cx);
    host(cx)->graphs.at[handle.id] = NULL;
    graph_free(g);
}

bool blame_changed_files(pf_ctx *cx)
{
    for (size_t i = 0; i < host(cx)->graphs.len; i++)
        if (host(cx)->graphs.at[i] && blame_changed_file(cx, host(cx)->graphs.at[i]->store))
            return true;
    return blame_changed_file(cx, host(cx)->graph->store);
}
