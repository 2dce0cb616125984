/* A second batch size shows a fault at any image size, and most models take smaller images than they declare.
 * A pass may rely on the declared sizes, so only agreement counts. */
#include "compare/comparer.h"

enum { IMAGE_RANK = 4, FIRST_PIXEL_AXIS = 2 };

static pf_graph with_dynamic_images(pf_ctx *cx, pf_graph original)
{
    pf_graph copy = copy_of(cx, original);
    port_list ports = copy.id ? ports_of(cx, "input") : (port_list){0};
    for (size_t i = 0; i < ports.len; i++) {
        pf_type type = pf_type_of(cx, ports.at[i].value);
        for (int axis = FIRST_PIXEL_AXIS; type.rank == IMAGE_RANK && axis < IMAGE_RANK; axis++)
            type.dims[axis] = PF_UNKNOWN;
        pf_set_type(cx, ports.at[i].value, type);
    }
    return copy;
}

static bool has_fixed_image(pf_ctx *cx, pf_graph model)
{
    port_list ports = pf_select(cx, model) ? (port_list){0} : ports_of(cx, "input");
    for (size_t i = 0; i < ports.len; i++) {
        pf_type type = pf_type_of(cx, ports.at[i].value);
        if (type.rank == IMAGE_RANK && type.dims[0] < 0 && type.dims[FIRST_PIXEL_AXIS] > 0)
            return true;
    }
    return false;
}

static bool agree_on(pf_ctx *cx, comparer *c, lockstep *runs, const pf_tensor *inputs)
{
    close_lane(cx, &c->runs.first);
    close_lane(cx, &c->runs.second);
    runs->first.session = runs->second.session = (pf_session){0};
    runs->first.entered = runs->second.entered = NULL;
    runs->first.inputs = runs->second.inputs = inputs;
    finding *unused = pf_alloc(cx, c->paired.pairs.len, sizeof *unused);
    trial done = unused ? run_trial(cx, &c->paired, runs, c->asked->tolerance, unused) : (trial){0};
    close_lane(cx, &runs->first);
    close_lane(cx, &runs->second);
    return !done.refusal && !done.difference && !pf_check(cx);
}

const pf_tensor *agree_on_small_batch(pf_ctx *cx, comparer *c, const recipe *how)
{
    bool straight =
        c->paired.expected->tables[BLOCKS].len == BODY_ID + 1; /* a branch may turn on the sizes */
    if (!straight || c->between.optimised || !has_fixed_image(cx, c->between.expected))
        return NULL;
    lockstep runs = c->runs;
    runs.second.graph = with_dynamic_images(cx, runs.second.graph);
    runs.first.graph = with_dynamic_images(cx, runs.first.graph);
    const pf_tensor *inputs = pf_check(cx) ? NULL : make_inputs_by(cx, c->asked, how);
    bool agree = inputs && bytes_of(inputs, runs.input_count) < bytes_of(c->usable, runs.input_count) / 2 &&
                 sizes_fit(cx, ports_of(cx, "input"), inputs) && agree_on(cx, c, &runs, inputs);
    clear_error(cx);
    pf_close(cx, runs.first.graph);
    pf_close(cx, runs.second.graph);
    return agree ? inputs : NULL;
}
