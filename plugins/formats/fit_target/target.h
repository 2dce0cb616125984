/* What a target takes. */
#ifndef FIT_TARGET_TARGET_H
#define FIT_TARGET_TARGET_H

#include "forms.h"
#include "kit/mappings/op_mappings.h"

#include <pf_targets.h>

typedef LIST(pf_op) op_list;

typedef struct {
    pf_ctx *cx;
    const char *name; /* "" where there is only a format to suit */
    const char *format;
    bool legacy;
    bool converting;                            /* the graph came from another format */
    const char *ops, *without, *avoid, *passes; /* words; no `ops` means all */
    mapping_index mappings;                     /* those of other types can say nothing */
    forms_file *forms;                          /* NULL: every form is taken */
    const char *trusted; /* words: types that are taken although `forms` says nothing of them */
    table *converted;    /* by op: those that were legal before fit_operands changed them */
} target;

typedef struct {
    const char *reason; /* NULL for a legal op */
    const char *traits; /* those of its form that are to blame, each after a blank; or "" */
} objection;

/* Whether the reader is a release of Paddle itself. */
static inline bool is_paddle(const target *t)
{
    return t->forms && t->forms->types;
}

/* target.c */
target target_of_options(pf_ctx *cx);
bool takes_type(const target *t, const char *type);
/* Whether the target has some form of an op of the vocabulary, and whether it has every one that the format
 * has. */
bool takes_some_form(const target *t, const char *op);
bool takes_every_form(const target *t, const char *op);
/* Whether the reader is a release of Paddle, and the op is as that format's file had it. */
bool is_native(const target *t, pf_op op);
/* Why the target cannot take an op as it is. */
objection objection_to(const target *t, pf_op op);

/* target_files.c */
extern const pf_targets_api TARGETS_EXTENSION;

/* legalise.c */
/* Replaces an illegal op by legal ones, if there is a way. Returns whether it changed the graph. */
bool legalise(const target *t, pf_op op);
bool has_rewrite(pf_ctx *cx, pf_op op);
/* Backwards, so that what a rewrite leaves unused is erased and not rewritten. Returns whether a visit
 * changed the graph. */
bool visit_ops(const target *t, bool (*visit)(const target *t, pf_op op));

/* refusal.c */
/* A line for each illegal op and reason, with their count. */
const char *objections_left(const target *t);
/* A further line that says what the user can do about them, or "". */
const char *remedy_for_objections(const target *t);
void note_refused_ops(const target *t);

/* avoided_forms.c */
bool avoids(const target *t, const char *form);
pf_status check_forms(const target *t);
/* The avoided form that an op has, or NULL. */
const char *avoided_form_of(const target *t, pf_op op);
bool yields_in_else(pf_ctx *cx, pf_op op);

/* operands.c: gives shapes, axes and the like the forms that the op's mapping has a place for. Returns
 * whether it changed any. */
bool fit_operands(const target *t, pf_op op);
bool needs_variable_attribute(const target *t, pf_op op);

/* pitfalls.c */
/* Whether any input of the graph has sequence offsets. */
bool takes_sequences(pf_ctx *cx);
/* Why Paddle would refuse or misread an op that has an op mapping, or NULL. */
const char *pitfall_of(const target *t, pf_op op);
/* Sets what the other format keeps elsewhere. Once for each op, when converting. */
void carry_over(const target *t, pf_op op);

/* blocks.c */
/* Takes from loops and branches what the target avoids in them, before ops are legalised. */
void simplify_blocks(const target *t);
void drop_unread_results(pf_ctx *cx);
/* After a change to what a loop carries, on which the types of later ops depend. */
void infer_again(pf_ctx *cx);

/* stack_arrays.c: makes a tensor of each array that can be one. */
void stack_arrays(pf_ctx *cx);

/* fusion_barriers.c */
void insert_fusion_barriers(pf_ctx *cx);

/* releases.c: why the reader may give the op another meaning than its attribute `release` does, or NULL. */
const char *disagreement_of(const target *t, pf_op op);

/* empty_rows.c */
bool guard_empty_rows(const target *t); /* returns whether it changed any op */

/* empty_tensors.c */
/* Whether an op reads or makes a tensor that has a size of 0, other than a list of axes or sizes. */
bool computes_on_empty_tensor(pf_ctx *cx, pf_op op);
bool makes_empty_tensor(pf_ctx *cx, pf_op op);
/* Makes constants of those whose sizes are all known. Returns whether there were any. */
bool fold_empty_tensors(const target *t);

/* nan_reductions.c */
void propagate_nans_in_reductions(pf_ctx *cx);

/* size_guards.c */
void guard_declared_sizes(pf_ctx *cx);

/* box_counts.c */
void count_boxes(pf_ctx *cx, bool keeps_offsets);

/* folding.c */
/* Whether the traits to blame could go if shapes and constants were folded. */
bool wants_folding(objection found);
/* Folds shapes, and the operands of the illegal ops that are `chosen` (NULL: all), if there are any. Returns
 * whether it changed the graph. */
bool fold_for_illegal_ops(const target *t, bool (*chosen)(objection found));
bool inline_constant_branches(pf_ctx *cx); /* returns whether there were any */
bool fold_constant_subgraphs(const target *t); /* returns whether there were any */
bool erase_if_unused(const target *t, pf_op op);
void drop_loops_that_never_run(pf_ctx *cx);

/* block_copies.c */
void add_block_copies(const target *t);

#endif
