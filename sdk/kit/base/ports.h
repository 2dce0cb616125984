/* Lists the current graph's inputs, outputs and named values. The lists are scratch. */
#ifndef PF_KIT_PORTS_H
#define PF_KIT_PORTS_H

#include "kit/base/containers.h"

/* A value that enters or leaves a graph. */
typedef struct {
    pf_value value;
    const char *name;
    pf_op op; /* its `input` or `output` op, or none if it has none yet */
} port;

typedef LIST(port) port_list;

/* In the graph's order. `kind` is "input" or "output". */
port_list ports_of(pf_ctx *cx, const char *kind);
/* The results that have a name, in every block. */
value_list named_values(pf_ctx *cx);

#endif
