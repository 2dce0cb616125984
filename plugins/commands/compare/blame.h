/* Verifies a pipeline's result. On a difference, finds its cause and saves a reproducer. */
#ifndef COMPARE_BLAME_H
#define COMPARE_BLAME_H

#include "compare.h"

#include <pf_pipeline.h>

/* As pf_verify_pipeline. */
pf_comparison verify_pipeline(pf_ctx *cx, pf_graph original, const pf_pipeline *pipeline, const char *path,
                              const settings *chosen);

/* reproducer.c: saves the current graph in `path`.repro, with the text of a `pipeline` that shows the fault
 * on it at `chosen->only_inputs`. Sets the blame's reproducer and command, or else warns. */
void save_reproducer(pf_ctx *cx, const char *path, const char *pipeline, const settings *chosen,
                     pf_blame *blame);

#endif
