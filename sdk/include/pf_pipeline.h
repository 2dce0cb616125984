/* pf_pipeline.h: building pipelines, running them, and observing each pass. C11, and valid C++.
 *
 * The host provides this extension, since ABI 1.1. The rules at the top of pf.h hold here too. */
#ifndef PF_PIPELINE_H
#define PF_PIPELINE_H

#include "pf.h"

#ifdef __cplusplus
extern "C" {
#endif

#define PF_PIPELINE_EXTENSION "pf.pipeline/1"

/* A list of steps, each checked against the manifests when it is appended. */
typedef struct pf_pipeline pf_pipeline;

typedef struct {
    const char *op;
    long added, removed;
} pf_op_tally;

/* What one run of a pass did. Only `pass` outlives the observer's call. */
typedef struct {
    const char *pass;
    const pf_pipeline *step; /* this pass alone, with the options that it ran with */
    long round;              /* of the innermost repeat around it, from 1; 0 outside any */
    bool changed;
    double milliseconds;
    size_t moved;               /* ops */
    const pf_op_tally *tallies; /* in order of name */
    size_t tally_count;
} pf_pass_report;

typedef struct {
    /* Called after each pass that succeeds, with no pass running. It may clone, run and save graphs, but must
     * leave the same graph current. */
    void (*after_pass)(pf_ctx *cx, void *arg, const pf_pass_report *report);
    void *arg;
    /* Called inside a pass that declines an op with a reason, through pf_skip or pf_skip_op. A NULL reason
     * withdraws the op's earlier ones, because the pass tries it again or has rewritten it. It must not edit
     * the graph. May be NULL. */
    void (*near_miss)(pf_ctx *cx, void *arg, const char *pass, pf_op op, const char *reason);
} pf_pass_observer;

/* Slots are appended, never moved or removed. Call them as declared below. */
typedef struct {
    uint32_t size;
    pf_pipeline *(*create)(pf_ctx *cx);
    void (*release)(pf_pipeline *pipeline);
    pf_status (*include)(pf_ctx *cx, pf_pipeline *pipeline, const char *name_or_file);
    pf_status (*append)(pf_ctx *cx, pf_pipeline *pipeline, const char *pass, const pf_attr *options,
                        size_t count);
    pf_status (*set_option)(pf_ctx *cx, pf_pipeline *pipeline, const char *assignment);
    pf_status (*remove)(pf_ctx *cx, pf_pipeline *pipeline, const char *pass);
    const char *(*text)(pf_ctx *cx, const pf_pipeline *pipeline);
    pf_status (*run)(pf_ctx *cx, const pf_pipeline *pipeline, const pf_pass_observer *observer, size_t size);
    bool (*is_sorted)(pf_ctx *cx);
    pf_status (*try_with_dynamic_inputs)(pf_ctx *cx, pf_op_fn run);
} pf_pipeline_api;

// clang-format off

static inline const pf_pipeline_api *pf_pipeline_api_of(pf_ctx *cx)
    { return (const pf_pipeline_api *)pf_extension(cx, PF_PIPELINE_EXTENSION); }

/* An empty pipeline, which the caller releases. NULL on failure; the calls below then do nothing. */
static inline pf_pipeline *pf_pipeline_create(pf_ctx *cx) { return pf_pipeline_api_of(cx)->create(cx); }
static inline void pf_pipeline_release(pf_ctx *cx, pf_pipeline *pipeline) { pf_pipeline_api_of(cx)->release(pipeline); }

/* Appends the steps of a registered pipeline, or of a pipeline file. */
static inline pf_status pf_pipeline_include(pf_ctx *cx, pf_pipeline *pipeline, const char *name_or_file)
    { return pf_pipeline_api_of(cx)->include(cx, pipeline, name_or_file); }
/* Appends a pass. Each option is a bool, an int, a float or a string, as the pass's manifest declares it. */
static inline pf_status pf_pipeline_append(pf_ctx *cx, pf_pipeline *pipeline, const char *pass, const pf_attr *options, size_t count)
    { return pf_pipeline_api_of(cx)->append(cx, pipeline, pass, options, count); }
/* Applies "PASS.OPTION=VALUE" to every step of that pass. Fails if there is none. */
static inline pf_status pf_pipeline_set_option(pf_ctx *cx, pf_pipeline *pipeline, const char *assignment)
    { return pf_pipeline_api_of(cx)->set_option(cx, pipeline, assignment); }
/* Removes every step of a pass. Fails only if no plugin has the pass. */
static inline pf_status pf_pipeline_remove(pf_ctx *cx, pf_pipeline *pipeline, const char *pass)
    { return pf_pipeline_api_of(cx)->remove(cx, pipeline, pass); }
/* The content of a pipeline file with these steps, without a final newline. Scratch, and "" on failure. */
static inline const char *pf_pipeline_text(pf_ctx *cx, const pf_pipeline *pipeline)
    { return pf_pipeline_api_of(cx)->text(cx, pipeline); }

/* Runs the steps on the current graph, as pf_run_pipeline does. `observer` may be NULL. */
static inline pf_status pf_pipeline_run(pf_ctx *cx, const pf_pipeline *pipeline, const pf_pass_observer *observer)
    { return pf_pipeline_api_of(cx)->run(cx, pipeline, observer, sizeof *observer); }

/* Whether each op came after its operands' producers when the current graph was last verified. */
static inline bool pf_is_sorted(pf_ctx *cx) { return pf_pipeline_api_of(cx)->is_sorted(cx); }

/* For a whole-graph pass that has edited nothing yet. Calls `run` on the root, with each input dimension made
 * dynamic at which the graph could take another size than the declared one. If `run` fails, its edits are undone,
 * its error is dropped, and this call skips. If no such dimension exists, `run` is not called. */
static inline pf_status pf_try_with_dynamic_inputs(pf_ctx *cx, pf_op_fn run)
    { return pf_pipeline_api_of(cx)->try_with_dynamic_inputs(cx, run); }

// clang-format on

/* The host asks this extension which sizes to hide, for pf_try_with_dynamic_inputs and for a pipeline's
 * "dynamic_inputs". Both fail without it, unless every input has PF_TRUSTED_SIZES. The bundled provider is
 * `dynamic_inputs`. */
#define PF_DYNAMIC_INPUTS_EXTENSION "pf.dynamic_inputs/1"

typedef struct {
    pf_value value;
    pf_type type;
} pf_retyping;

typedef struct {
    const pf_retyping *at;
    size_t len;
} pf_retypings;

typedef struct {
    uint32_t size;
    /* The types (scratch) that passes are to see in place of the declared ones. It must not edit the current
     * graph. `dry_run` runs those passes, and may be called with a copy current. */
    pf_retypings (*find)(pf_ctx *cx, void (*dry_run)(pf_ctx *cx, void *arg), void *arg);
} pf_dynamic_inputs_api;

#ifdef __cplusplus
}
#endif
#endif
