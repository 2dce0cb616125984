/* A forward dataflow analysis, for passes that write sizes into the graph or reshape sequences. */
#ifndef PF_KIT_DATAFLOW_H
#define PF_KIT_DATAFLOW_H

#include "kit/base/containers.h"

enum {
    MAY_HAVE_STALE_SIZES = 1, /* its sizes derive from those that a file declares for an opaque op */
    MAY_HAVE_OFFSETS = 2,     /* it may be a batch of sequences */
    FROM_SEQUENCES = 4        /* likewise, and not only because it derives from an opaque op */
};

typedef LIST(uint8_t) dataflow_facts; /* by value */

bool has_fact(const dataflow_facts *known, pf_value value, unsigned facts);

/* Whether the op drops its first operand's sequence offsets, or may, by changing the number of rows. A pass
 * that bypasses such an op must not give the offsets back to a later value, since they can reach an output.
 */
bool may_drop_offsets(pf_ctx *cx, const dataflow_facts *known, pf_op op);

/* Visits, in order and in every block, each op that has a schema and no stale sizes. The visitor may replace
 * its op, insert new ones before it and erase earlier ones, but must leave an op with blocks in place. */
typedef void (*dataflow_visitor)(pf_ctx *cx, pf_op op, const dataflow_facts *known, void *arg);
pf_status walk_with_facts(pf_ctx *cx, dataflow_visitor visit, void *arg);

#endif
