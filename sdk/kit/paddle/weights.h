/* Paddle's weight files, which both formats share: one tensor stream for each weight, in a file of its own or
 * all in one, in order of name. */
#ifndef PF_KIT_PADDLE_WEIGHTS_H
#define PF_KIT_PADDLE_WEIGHTS_H

#include "kit/base/containers.h"

typedef struct {
    const char *name;
    pf_type type;   /* as the graph declares it */
    pf_value value; /* the constant */
} weight;

typedef LIST(weight) weight_list;

/* Finds the weights beside the graph, checks each against its declaration, and makes a named constant of it.
 * Where there is no weight file, the constants have no elements. */
pf_status read_weights(pf_ctx *cx, const pf_source *source, weight_list weights);
/* Writes the named constants where Paddle looks for the weights of the graph at `graph_path`. */
pf_status write_weights(pf_ctx *cx, const char *graph_path, weight_list weights);
/* Writes the file that the graph was read from, and its weights. */
pf_status write_untouched(pf_ctx *cx, const char *graph_path, pf_bytes source);

/* Some readers cannot load a model without weights. Where the root has this attribute, a writer adds an
 * unused one. */
#define SPARE_WEIGHT_ATTR "spare_weight"
void add_spare_weight(pf_ctx *cx);

#endif
