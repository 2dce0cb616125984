/* The undo log saves each record the first time that a transaction writes it. */
#include "ir/undo.h"

void transaction_begin(graph *g, transaction *open)
{
    *open = (transaction){.edits = g->edits, .sorted = g->sorted};
    for (int kind = 0; kind < TABLE_COUNT; kind++)
        open->lengths[kind] = g->tables[kind].len;
    g->transaction = open;
    g->transactions++;
}

void *edit_record(pf_ctx *cx, table_kind kind, uint32_t id)
{
    graph *g = host(cx)->graph;
    transaction *open = g->transaction;
    uint32_t *record = record_at(&g->tables[kind], id);
    if (!open || id >= open->lengths[kind] || *record == g->transactions)
        return record;
    saved_record saved = {.kind = kind, .id = id};
    memcpy(&saved.before, record, g->tables[kind].record_size);
    if (!PUSH(cx, open->log, saved))
        return memcpy(&open->discarded, record, g->tables[kind].record_size);
    *record = g->transactions;
    return record;
}

static void drop_constant(graph *g, uint32_t id)
{
    op_node *op = record_at(&g->tables[OPS], id);
    constant_release(op->constant);
    op->constant = NULL;
}

static void finish(graph *g)
{
    free(g->transaction->log.at);
    free(g->transaction->orphans.at);
    free(g->transaction->neighbours.at);
    g->transaction = NULL;
    g->insertion.block = BODY_ID;
    g->insertion.before = 0;
}

void transaction_commit(graph *g)
{
    const transaction *open = g->transaction;
    for (size_t i = 0; i < open->log.len; i++)
        if (open->log.at[i].kind == OPS && !op_at(g, open->log.at[i].id)->alive)
            drop_constant(g, open->log.at[i].id);
    for (uint32_t id = open->lengths[OPS]; id < g->tables[OPS].len; id++)
        if (!op_at(g, id)->alive)
            drop_constant(g, id);
    finish(g);
}

void transaction_undo(graph *g)
{
    const transaction *open = g->transaction;
    for (uint32_t id = open->lengths[OPS]; id < g->tables[OPS].len; id++)
        drop_constant(g, id);
    for (size_t i = 0; i < open->log.len; i++) {
        const saved_record *saved = &open->log.at[i];
        const table *records = &g->tables[saved->kind];
        memcpy(record_at(records, saved->id), &saved->before, records->record_size);
    }
    for (int kind = 0; kind < TABLE_COUNT; kind++)
        g->tables[kind].len = open->lengths[kind];
    g->edits = open->edits;
    g->verified = false;
    g->sorted = open->sorted;
    finish(g);
}
