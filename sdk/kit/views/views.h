/* Lowerings that come down to a few kernels on strided views, written once for every device that has those.
 */
#ifndef PF_KIT_VIEWS_H
#define PF_KIT_VIEWS_H

#include "cpu/reference/reduce.h"
#include "cpu/reference/selection.h"
#include "kit/lowering/dense_views.h"

#define VIEW_KERNEL(name, ...) \
    void (*name)(pf_ctx * cx, const pf_call *call, __VA_ARGS__) /* NOLINT(bugprone-macro-parentheses) */

/* Each means what the reference kernel of its name does, and reports failure through the context. */
typedef struct {
    const char *device;
    size_t claim_size; /* the bytes that `put` needs at `claims` for each element of the result */
    VIEW_KERNEL(copy, pfk_view from, pfk_view to);
    VIEW_KERNEL(map, const char *formula, const pfk_view *arguments, size_t count, pfk_view out);
    VIEW_KERNEL(reduce, pfk_reduction reduction, pfk_view x, int reduced_axes, pfk_view out);
    VIEW_KERNEL(norm, double order, pfk_view x, int reduced_axes, pfk_view out);
    VIEW_KERNEL(arg_extreme, bool largest, pfk_view x, pfk_view out);
    VIEW_KERNEL(scan, pfk_reduction reduction, bool exclusive, bool reverse, pfk_view x, pfk_view out);
    VIEW_KERNEL(softmax, bool logarithmic, pfk_view x, pfk_view out);
    VIEW_KERNEL(take, const pfk_selection *from, pfk_view out);
    VIEW_KERNEL(put, pfk_put_mode mode, pfk_view values, const pfk_selection *to, void *claims);
    int score; /* of all its lowerings; 0 leaves each op its own */
} view_kernels;

/* on_cpu.c. Lowerings onto these are the reference ones. */
extern const view_kernels CPU_VIEW_KERNELS;

/* Maps a formula over a whole op. The arguments are its operands, and then its numeric attributes in the
 * schema's order. */
pf_status run_named_formula(pf_ctx *cx, const pf_call *call, const view_kernels *kernels,
                            const char *formula);

/* Each of these is defined in a file of its own. */
void add_formula_lowerings(pf_ctx *cx, const view_kernels *kernels);
void add_reduction_lowerings(pf_ctx *cx, const view_kernels *kernels);
void add_move_lowerings(pf_ctx *cx, const view_kernels *kernels);
void add_copy_lowerings(pf_ctx *cx, const view_kernels *kernels);
void add_shuffle_lowerings(pf_ctx *cx, const view_kernels *kernels);
void add_selection_lowerings(pf_ctx *cx, const view_kernels *kernels);
void add_norm_lowerings(pf_ctx *cx, const view_kernels *kernels);
void add_assignment_lowerings(pf_ctx *cx, const view_kernels *kernels);
void add_sequence_lowerings(pf_ctx *cx, const view_kernels *kernels);

/* ---- For those files ---- */

#define RUN_KERNEL(name, cx, call, ...) ((const view_kernels *)(call)->detail)->name(cx, call, __VA_ARGS__)

/* The start of a pf_lowering's initialiser. Its score counts only on a device with its own memory. */
#define LIGHT(name) .op = (name), .score = PF_SCORE_LIGHT
#define WEIGHTY(name) .op = (name), .score = PF_SCORE_TUNED

void add_view_lowerings(pf_ctx *cx, const view_kernels *kernels, const pf_lowering *rows, size_t count);
/* Starts result 0 as an operand, whose memory it may have taken over. */
pfk_view result_from_operand(pf_ctx *cx, const pf_call *call, size_t operand);

#endif
