/* What a value's origin says about it, beyond its type, for passes that write sizes into the graph. */
#ifndef PF_KIT_LINEAGE_H
#define PF_KIT_LINEAGE_H

#include "kit/base/containers.h"

enum {
    SIZES_DOUBTFUL = 1,  /* they rest on what a file declares for an opaque op, which may be stale */
    MAY_HAVE_OFFSETS = 2 /* it may be a batch of sequences */
};

typedef LIST(uint8_t) lineage; /* by value */

bool lineage_has(const lineage *known, pf_value value, unsigned marks);

/* Visits, in order and in every block, each op whose sizes are not doubtful. The visitor may replace its op,
 * put new ones before it and erase earlier ones. It leaves an op with blocks in place. */
typedef void (*lineage_visitor)(pf_ctx *cx, pf_op op, const lineage *known, void *arg);
pf_status walk_with_lineage(pf_ctx *cx, lineage_visitor visit, void *arg);

#endif
