/* Moves ops into and out of an op that owns a region (PF_OP_REGION). */
#ifndef PF_KIT_REGIONS_H
#define PF_KIT_REGIONS_H

#include <pf.h>

/* Makes an op `name` at the insertion point, and moves `ops` into its body. They must be in execution order,
 * own no blocks, and be convex: no path between two of them may pass through another op. The constants that
 * they read are moved in too, or copied if other ops read them. Afterwards the insertion point is in the
 * body. */
pf_op outline_region(pf_ctx *cx, const pf_op *ops, size_t count, const char *name, const pf_attr *attrs,
                     size_t attr_count);

/* Replaces each op of that name (NULL: any) that owns a region by the ops of its body. */
pf_status inline_regions(pf_ctx *cx, const char *name);

/* The next op of the whole graph in reading order. Unlike pf_next_op_within, it goes into the bodies of
 * regions. */
pf_op next_op_anywhere(pf_ctx *cx, pf_op op);

#define EACH_OP_ANYWHERE(cx, op)                                                                           \
    for (pf_op op = next_op_anywhere(cx, pf_root(cx)); (op).id; (op) = next_op_anywhere(cx, op)) /* NOLINT \
                                                                                                  */

#endif
