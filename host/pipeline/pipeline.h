/* Pipelines: lists of passes, with their options, and groups that are repeated until nothing changes. */
#ifndef HOST_PIPELINE_H
#define HOST_PIPELINE_H

#include "plugin/registry.h"

typedef struct {
    pf_op op;
    const char *reason; /* NULL voids the op's earlier ones */
} near_miss;

typedef struct {
    LIST(near_miss) list;
    arena reasons;
} near_misses;

typedef struct pipeline_step {
    const registration *pass;
    const json_t *options;
    const struct pipeline_step *caller; /* that is trying it, or NULL */
    near_misses *misses;                /* NULL unless they were asked for */
} pipeline_step;

typedef struct {
    const char *op;
    long added, removed;
} op_tally;

typedef struct {
    const char *pass;
    const json_t *options; /* or NULL */
    long round;            /* of the innermost repeat around it, from 1; 0 outside any */
    bool changed;
    double milliseconds;
    size_t moved;
    LIST(op_tally) tallies; /* in order of name */
    near_misses
        misses; /* if the watcher asks why: of the ops that are left, in the order of the last tries */
} pass_report;

/* Told of each pass that has run, with the graph as the pass left it. */
typedef struct {
    void (*passed)(pf_ctx *cx, void *arg, const pass_report *report);
    void *arg;
    pf_words why; /* the passes whose near misses are wanted */
} pipeline_watcher;

/* load.c. Steps are checked JSON, with included pipelines spelt out: {"pass": NAME, "options": {...}} or
 * {"repeat": [STEP...], "max_rounds": N, "dynamic_inputs": BOOL}. The caller frees them. NULL on failure. */
json_t *load_pipeline(pf_ctx *cx, const char *name_or_file);
/* The file of a pipeline or a target. A relative path counts from `folder`, if any. NULL on failure. */
const char *path_of_data(pf_ctx *cx, registration_kind kind, const char *name_or_file, const char *folder);
json_t *pipeline_of_passes(pf_ctx *cx, const char *comma_separated);
pf_status skip_pass(pf_ctx *cx, json_t *steps, const char *pass);
/* `assignment` is PASS.OPTION=VALUE. */
pf_status set_pass_option(pf_ctx *cx, json_t *steps, const char *assignment);
/* The same, but a pass that is not among the steps is no error. */
pf_status offer_pass_option(pf_ctx *cx, json_t *steps, const char *assignment);

/* manager.c. `watcher` may be NULL. */
pf_status run_steps(pf_ctx *cx, const json_t *steps, const pipeline_watcher *watcher);
/* Sorts the current graph, if it is not, with whichever pass provides that. */
pf_status ensure_sorted(pf_ctx *cx);

/* near_misses.c. The first two do nothing unless the running pass is asked why. */
/* With the reason of the latest skip, if it gave one. */
void note_near_miss(pf_ctx *cx, pf_op op);
void forget_near_misses(pf_ctx *cx, pf_op op);
/* Leaves only those that still stand. */
void settle_near_misses(pf_ctx *cx, near_misses *misses);
void free_near_misses(near_misses *misses);

/* rewrite.c. Both need an open transaction. */
pf_status apply_patterns(pf_ctx *cx, const registration *pass);
void erase_orphans(pf_ctx *cx);

#endif
