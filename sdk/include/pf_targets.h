/* pf_targets.h: legalising a graph for a target, which is a description of what a reader of models accepts
 * (docs/targets.md). C11, and valid C++. Since ABI 1.1. The rules at the top of pf.h hold here too.
 *
 * The bundled plugin `fit_target` provides it. Most callers need only pf_fit_target and pf_save, which
 * forward here. A `target` is a registered name or a file. */
#ifndef PF_TARGETS_H
#define PF_TARGETS_H

#include "pf_pipeline.h"

#define PF_TARGETS_EXTENSION "pf.targets/1"
#define PF_TARGET_PASS "fit_target"

/* Slots are appended, never moved or removed. */
typedef struct {
    uint32_t size;
    /* Appends PF_TARGET_PASS with the target's options, for saving the current graph as `path`. Either name
     * may be NULL. Without a target, a change of format gets that format's default target; otherwise nothing
     * is appended, and the call skips. */
    pf_status (*append)(pf_ctx *cx, pf_pipeline *pipeline, const char *target, const char *path);
    /* As pf_fit_target. */
    pf_status (*legalise)(pf_ctx *cx, const char *target, const char *path, bool refuse);
    /* Rewrites the ops that a format cannot hold at all. pf_save calls it, on a copy of the graph. */
    pf_status (*legalise_for_format)(pf_ctx *cx, const char *format);
    /* The name of the format that a target takes. Scratch, and "" on failure. */
    const char *(*format_of)(pf_ctx *cx, const char *target);
} pf_targets_api;

#endif
