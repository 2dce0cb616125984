/* `run --dump`: writes inner values as the run computes them. */
#ifndef RUN_DUMP_H
#define RUN_DUMP_H

#include "kit/base/containers.h"
#include "kit/commands/request.h"

typedef struct {
    const char *folder;
    table written; /* by name, for each value that is wanted: how many files it has so far */
    size_t files;
    bool failed; /* a file could not be written */
} dump;

/* Checks the names against the current graph, and has a session that is opened with `options` report to
 * `into`. Files go through pf_create_file. */
pf_status begin_dump(pf_ctx *cx, const request *asked, dump *into, pf_run_options *options);
/* The wanted inputs and constants, which no op computes. */
void dump_given_values(pf_ctx *cx, dump *into, const pf_tensor *inputs);

#endif
