/* Lists the current graph's inputs, outputs and named values, in scratch memory. */
#ifndef HOST_PORTS_H
#define HOST_PORTS_H

#include "request/request.h"

#include <pf_inputs.h>

typedef struct {
    const char *name;
    pf_value value;
} port;

typedef struct {
    port *at;
    size_t len;
} port_list;

typedef struct {
    pf_value *at;
    size_t len;
} value_list;

port_list ports_of(pf_ctx *cx, const char *kind);
value_list named_values(pf_ctx *cx);

static inline pf_graph load_model(pf_ctx *cx, const request *asked, const char *model)
{
    pf_graph loaded = pf_load(cx, model, asked->params);
    pf_apply_input_shapes(cx, asked->input_shapes, asked->output ? 0 : PF_SHAPES_LENIENT);
    return loaded;
}

#endif
