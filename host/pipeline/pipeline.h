/* Pipelines: lists of passes, with their options, and groups that are repeated until nothing changes. */
#ifndef HOST_PIPELINE_H
#define HOST_PIPELINE_H

#include "plugin/registry.h"

#include <pf_pipeline.h>

enum { PIPELINE_VERSION = 1 };

typedef struct pipeline_step {
    const registration *pass;
    const json_t *options;
    const struct pipeline_step *caller; /* the step that called pf_try_pass for it, or NULL */
    const pf_pass_observer *observer;   /* or NULL */
} pipeline_step;

/* load.c. Steps are checked JSON, with included pipelines expanded: {"pass": NAME, "options": {...}} or
 * {"repeat": [STEP...], "max_rounds": N, "dynamic_inputs": BOOL}. The caller frees them. NULL on failure. */
json_t *load_pipeline(pf_ctx *cx, const char *name_or_file);
/* A relative path counts from `folder`, unless that is NULL. `depth` counts the groups and files around it.
 */
void append_pipeline(pf_ctx *cx, json_t *steps, const char *name_or_file, const char *folder, int depth);
/* `options` is copied, and may be NULL. */
void append_pass(pf_ctx *cx, json_t *steps, const char *name, json_t *options);
/* As pf_pipeline_remove and pf_pipeline_set_option. */
pf_status remove_pass(pf_ctx *cx, pf_pipeline *steps, const char *pass);
pf_status set_pass_option(pf_ctx *cx, pf_pipeline *steps, const char *assignment);
/* As set_pass_option, but a pass that is not among the steps is no error. */
pf_status set_option_if_present(pf_ctx *cx, json_t *steps, const char *assignment);

/* manager.c. `observer` may be NULL. */
pf_status run_steps(pf_ctx *cx, const json_t *steps, const pf_pass_observer *observer);
/* That pass alone, with its options. The caller frees it. */
json_t *pipeline_of_step(pf_ctx *cx, const pipeline_step *step);
/* Sorts the current graph, if it is not, with whichever pass provides that. */
pf_status ensure_sorted(pf_ctx *cx);

/* declared_sizes.c */
typedef LIST(pf_retyping) declarations;
/* Lets passes rely on every input's sizes, as a session may: it refuses other sizes. */
void trust_all_input_sizes(pf_ctx *cx);
/* Gives the types that it replaced. `dry_run` must run the coming passes on the current graph, which is a
 * copy during that call. Neither this call nor the next is an edit. */
declarations hide_declared_sizes(pf_ctx *cx, void (*dry_run)(pf_ctx *cx, void *arg), void *arg);
/* Frees `hidden`. It restores the types even if the context has failed. */
void restore_declared_sizes(pf_ctx *cx, declarations hidden);
/* As pf_try_with_dynamic_inputs. */
pf_status try_with_dynamic_inputs(pf_ctx *cx, pf_op_fn run);

/* extension.c */
extern const pf_pipeline_api PIPELINE_EXTENSION;
const char *pipeline_text(pf_ctx *cx, const pf_pipeline *pipeline);

/* rewrite.c. Both need an open transaction. */
pf_status apply_patterns(pf_ctx *cx, const registration *pass);
void erase_orphans(pf_ctx *cx);

#endif
