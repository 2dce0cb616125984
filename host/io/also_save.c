/* A pass may ask for more to be written with a graph. All of it is one staged write. */
#include "io/io.h"
#include "plugin/registry.h"

pf_status save_with_extras(pf_ctx *cx, const char *path, pf_model_files *shipped)
{
    pf_attr also = pf_note(cx, PF_WHOLE_GRAPH, PF_ALSO_SAVE);
    if (also.kind != PF_ATTR_STRING || !also.len)
        return save_with_companions(cx, path, shipped);
    graph *own = host(cx)->graph;
    const registration *extra = open_registration(cx, KIND_FORMAT, also.items);
    pf_begin_files(cx);
    if (!pf_check(cx) && (!extra->format.def.write || call_writer(cx, &extra->format.def, path) != PF_OK))
        pf_fail(cx, "the %s writer failed without giving a reason", extra->name);
    host(cx)->graph = own;
    save_with_companions(cx, path, shipped);
    return pf_end_files(cx);
}
