/* Hides declared sizes from passes. A runtime may run a model at other sizes than its file declares, so a
 * graph that is to be saved must not come to depend on them. */
#ifndef HOST_DECLARED_SIZES_H
#define HOST_DECLARED_SIZES_H

#include "base/context.h"

typedef struct {
    pf_value value;
    pf_type type;
    unsigned broadcast_axes; /* a bit for each at which the graph takes only that size, or 1 */
} declaration;

typedef LIST(declaration) declarations;

/* Lets passes rely on an input's sizes, because the user gave them. */
void trust_sizes_of(pf_ctx *cx, pf_value input);
/* The same for every input, as a session may: it refuses other sizes. */
void trust_all_input_sizes(pf_ctx *cx);

/* Makes dynamic each dimension of the other inputs at which the graph might take another size, and those of
 * opaque ops' results. `dry_run` must run the coming passes on the current graph, which is a copy during that
 * call. Neither this call nor the next is an edit. */
declarations hide_declared_sizes(pf_ctx *cx, void (*dry_run)(pf_ctx *cx, const void *arg), const void *arg);
/* Frees `hidden`. It restores the types even if the context has failed. */
void restore_declared_sizes(pf_ctx *cx, declarations hidden);

#endif
