/* A target: the ops and forms that its reader takes. */
#ifndef FIT_TARGET_TARGET_H
#define FIT_TARGET_TARGET_H

#include "forms.h"
#include "kit/mappings/op_mappings.h"

#include <pf_targets.h>

typedef LIST(pf_op) op_list;

typedef struct {
    pf_ctx *cx;
    const char *name; /* "" if the graph is legalised only for a format */
    const char *format;
    bool legacy;
    bool sizes_hidden;                          /* the inputs' declared sizes look dynamic */
    bool converting;                            /* the graph came from another format */
    const char *ops, *without, *avoid, *passes; /* blank-separated lists; an empty `ops` means all */
    mapping_index mappings;                     /* excludes the op types that the target lacks */
    forms_file *forms;                          /* NULL: every form is taken */
    const char *trusted;             /* op types that are legal although `forms` does not list them */
    table *converted;                /* by op id: ops that were legal before legalise_operands changed them */
    const pf_legality_api *legality; /* NULL for the formats of Paddle, whose op mappings say what is legal */
} target;

typedef pf_objection objection;

/* Whether the reader is a release of Paddle itself. */
static inline bool is_paddle(const target *t)
{
    return t->forms && t->forms->types;
}

/* target.c */
target target_of_options(pf_ctx *cx);
bool takes_type(const target *t, const char *type);
/* Whether the target takes some, or all, of the op types that the format maps to this op. */
bool takes_some_form(const target *t, const char *op);
bool takes_every_form(const target *t, const char *op);
/* Whether the reader is a release of Paddle, and the op is as that format's file had it. */
bool is_native(const target *t, pf_op op);
/* Why the target cannot take an op as it is. */
objection objection_to(const target *t, pf_op op);

/* target_files.c */
extern const pf_targets_api TARGETS_EXTENSION;

/* legalise.c */
/* Replaces an illegal op by legal ones, if some rewrite can. Returns whether it changed the graph. */
bool legalise(const target *t, pf_op op);
/* Legalises ops and their operands until nothing changes. */
void legalise_graph(const target *t);
bool has_rewrite(pf_ctx *cx, pf_op op);
/* These are slots of pf_targets_api. */
bool has_exact_rewrite(pf_ctx *cx, pf_op op);
void build_exact_rewrite(pf_ctx *cx, pf_op op, pf_value *results);
/* Visits the ops in reverse order, so that an op that a rewrite leaves unused is erased and not rewritten.
 * Returns whether a visit changed the graph. */
bool visit_ops(const target *t, bool (*visit)(const target *t, pf_op op));

/* opsets.c: the whole pass, for a target with `legality`. */
pf_status legalise_for_opset(const target *t);

/* refusal.c */
/* Returns a line for each illegal op type and reason, with its count. */
const char *objections_left(const target *t);
/* Returns a line that tells the user how to avoid those objections, or "". */
const char *remedy_for_objections(const target *t);
void note_refused_ops(const target *t);

/* avoided_forms.c */
bool avoids(const target *t, const char *form);
pf_status check_forms(const target *t);
/* Returns the name of the avoided idiom that an op uses, or NULL. */
const char *avoided_form_of(const target *t, pf_op op);
bool yields_in_else(pf_ctx *cx, pf_op op);
bool handles_arrays(pf_ctx *cx, pf_op op);

/* operands.c: converts an op's shapes, axes and bounds to the forms that its op mapping can write. Returns
 * whether it changed any. */
bool legalise_operands(const target *t, pf_op op);
bool needs_variable_attribute(const target *t, pf_op op);

/* pitfalls.c */
/* Whether any input of the graph has sequence offsets. */
bool takes_sequences(pf_ctx *cx);
/* Why Paddle would refuse or misread an op that has an op mapping, or NULL. */
const char *pitfall_of(const target *t, pf_op op);
/* Sets the attributes and operands that the two formats store differently. It is called once for each op of a
 * conversion. */
void carry_over(const target *t, pf_op op);

/* blocks.c */
/* Removes the avoided idioms from loops and branches, before ops are legalised. */
void simplify_blocks(const target *t);
void drop_unread_results(pf_ctx *cx);
/* Gives each placeholder that a loop starts with the rank of the later values. */
void rank_loop_values(pf_ctx *cx);
/* Infers all types again, after a change to a loop-carried value. */
void infer_again(pf_ctx *cx);

/* merge_branches.c */
void merge_branches(pf_ctx *cx);

/* stack_arrays.c: lowers each tensor array to a tensor, where that is possible. */
void stack_arrays(pf_ctx *cx);

/* fusion_barriers.c */
void insert_fusion_barriers(pf_ctx *cx);

/* releases.c: why the reader may compute the op otherwise than its attribute `release` says, or NULL. */
const char *disagreement_of(const target *t, pf_op op);
/* Marks a reshape as right for a reader other than Paddle. The writer would otherwise legalise it for Paddle,
 * into ops that the target may lack. Returns whether it changed the op. */
bool settle_release(const target *t, pf_op op);

/* empty_rows.c */
bool guard_empty_rows(const target *t); /* returns whether it changed any op */

/* empty_tensors.c */
/* Whether an op reads or makes a tensor that has a size of 0, other than a list of axes or sizes. */
bool computes_on_empty_tensor(pf_ctx *cx, pf_op op);
bool makes_empty_tensor(pf_ctx *cx, pf_op op);
/* Folds each empty tensor whose sizes are all known to a constant. Returns whether there were any. */
bool fold_empty_tensors(const target *t);

/* nan_reductions.c */
void propagate_nans_in_reductions(pf_ctx *cx);

/* size_guards.c */
void guard_declared_sizes(pf_ctx *cx);

/* box_counts.c */
void count_boxes(pf_ctx *cx, bool keeps_offsets);

/* folding.c */
/* Whether folding shapes and constants could remove the traits that make an op illegal. */
bool wants_folding(objection found);
/* Folds shapes, and the operands of the illegal ops that are `chosen` (NULL: all), if there are any. Returns
 * whether it changed the graph. */
bool fold_for_illegal_ops(const target *t, bool (*chosen)(objection found));
bool inline_constant_branches(pf_ctx *cx);     /* returns whether there were any */
bool fold_constant_subgraphs(const target *t); /* returns whether there were any */
bool erase_if_unused(const target *t, pf_op op);
void drop_loops_that_never_run(pf_ctx *cx);

/* block_copies.c */
void add_block_copies(const target *t);

#endif
