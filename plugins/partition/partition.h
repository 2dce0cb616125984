/* What the files of the plugin share. pf_partition.h documents the functions that it publishes. */
#ifndef PARTITION_H
#define PARTITION_H

#include <pf_partition.h>

/* pass.c */
pf_status partition_graph(pf_ctx *cx, pf_op root);
const pf_declined_op *declined_ops(pf_ctx *cx, size_t *count);

/* eligible.c: why no region may hold the op, whatever the device; NULL if one may. Scratch. */
const char *obstacle_to_outlining(pf_ctx *cx, pf_op op, bool graph_has_opaque_ops);

/* lowering.c */
pf_status reshape_kernel(pf_ctx *cx, pf_call *call);
pf_status run_kernel(pf_ctx *cx, pf_call *call);
void destroy_kernel(void *state);
/* NULL, with an error, if the device has none. */
const pf_region_compiler *find_compiler(pf_ctx *cx, const char *device);

/* reference.c */
pf_status accept_for_reference(pf_ctx *cx, pf_op region);
pf_status run_reference(pf_ctx *cx, pf_call *call);

/* cache_key.c */
pf_cache_key cache_key(pf_ctx *cx, pf_op region, const char *extra);

/* cache.c */
pf_bytes cache_load(pf_ctx *cx, const char *folder, const pf_cache_key *key);
pf_status cache_store(pf_ctx *cx, const char *folder, const pf_cache_key *key, pf_bytes content);

#endif
