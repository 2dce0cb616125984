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
    /* Whether the op is a detection op with a rewrite that keeps the precision of float64. The second call
     * builds that as pf_op_def's `decompose` does, and fails if the op's form has none. */
    bool (*has_exact_rewrite)(pf_ctx *cx, pf_op op);
    void (*build_exact_rewrite)(pf_ctx *cx, pf_op op, pf_value *results);
} pf_targets_api;

/* A format whose writer is code, and not op mappings, provides this extension to say which ops are legal.
 * Both calls find the target in attributes of the root: FORMAT_version, and the lists FORMAT_ops and
 * FORMAT_without. */
#define PF_LEGALITY_EXTENSION(format) "pf.legality." format "/1"
/* A note on the graph, a bool: the user chose FORMAT_version, so a target may not change it. */
#define PF_VERSION_GIVEN "version_given"
/* A note on the whole graph: it is read from, or legalised for, a format without sequence offsets. */
#define PF_WITHOUT_OFFSETS "without_offsets"

typedef struct {
    const char *reason; /* scratch; NULL for a legal op */
    const char *traits; /* those to blame (docs/forms.md), each after a blank; or "" */
} pf_objection;

typedef struct {
    uint32_t size;
    /* For a graph without a version, the legaliser takes the first one in this range at which all ops are
     * legal. */
    int64_t default_version, newest_version;
    pf_status (*check_version)(pf_ctx *cx);
    pf_objection (*objection)(pf_ctx *cx, pf_op op); /* it must not edit the graph */
} pf_legality_api;

#endif
