/* --input-shape: declares other sizes for inputs, and makes sure that the graph is right at them. */
#ifndef HOST_INPUT_SHAPES_H
#define HOST_INPUT_SHAPES_H

#include "request/inputs.h"

/* Loads a model, and applies --input-shape to it. Where the graph cannot be shown right at the new sizes, a
 * command with an output file fails. Any other says so, and keeps the graph as stored, as Paddle would. */
pf_graph load_model(pf_ctx *cx, const request *asked, const char *model);

/* The check that let the current graph's batch be changed. All zero if it was not changed. */
typedef struct {
    int64_t old_batch, items, outputs;
} batch_report;

batch_report batch_report_of(pf_ctx *cx);

/* batch_check.c: fails unless the current graph, which the pass `rebatch` made of `original`, gives for each
 * item of a batch what that gives for it. Only the batch may be dynamic in the current graph's inputs. */
batch_report check_each_item(pf_ctx *cx, pf_graph original, int64_t old_batch);

#endif
