/* The graphs that a host holds for its commands. */
#ifndef HOST_HANDLES_H
#define HOST_HANDLES_H

#include "ir/graph.h"

/* Takes a graph, which may be NULL after a failure, and makes it current. */
pf_graph adopt_graph(pf_ctx *cx, graph *g);
/* Whether a pass, inference or a run is under way. */
bool is_busy(pf_ctx *cx);
/* Fails inside a pass, a run or a save, where the current graph must stay current. */
pf_status check_idle(pf_ctx *cx);
/* As check_idle, but allows it while files are being written, as by a session's observer. */
pf_status check_may_run(pf_ctx *cx);
/* As blame_changed_file, for every open graph. */
bool blame_changed_files(pf_ctx *cx);

#endif
