/* Transactions: a pass's edits are logged, so that they can be undone and counted, and the affected ops
 * revisited. */
#ifndef HOST_UNDO_H
#define HOST_UNDO_H

#include "ir/graph.h"

typedef union {
    uint32_t saved_in;
    op_node op;
    value_node value;
    use_node use;
    block_node block;
} any_record;

typedef struct {
    table_kind kind;
    uint32_t id;
    any_record before;
} saved_record;

typedef struct transaction {
    uint32_t lengths[TABLE_COUNT]; /* of each table when the transaction began */
    uint64_t edits;
    bool sorted;
    LIST(saved_record) log;
    any_record discarded; /* receives writes when the log is out of memory */
    id_list orphans;      /* ops that may have lost their last use */
    id_list neighbours;   /* ops that a pattern may now match */
    size_t moves;
} transaction;

void transaction_begin(graph *g, transaction *open);
void transaction_commit(graph *g);
void transaction_undo(graph *g);

/* A record of the current graph, for writing. */
void *edit_record(pf_ctx *cx, table_kind kind, uint32_t id);

static inline op_node *edit_op(pf_ctx *cx, uint32_t id)
{
    return edit_record(cx, OPS, id);
}

static inline value_node *edit_value(pf_ctx *cx, uint32_t id)
{
    return edit_record(cx, VALUES, id);
}

static inline use_node *edit_use(pf_ctx *cx, uint32_t id)
{
    return edit_record(cx, USES, id);
}

static inline block_node *edit_block(pf_ctx *cx, uint32_t id)
{
    return edit_record(cx, BLOCKS, id);
}

#endif
