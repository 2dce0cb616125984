/* Which values of two graphs stand for each other, and which ops of the second are not as in the first. */
#ifndef HOST_PAIRING_H
#define HOST_PAIRING_H

#include "ir/graph.h"

typedef enum {
    BY_PLACE, /* both are the same operand of like ops: a guess, so they need not agree */
    BY_NAME,
    AS_OUTPUT
} pair_kind;

typedef struct {
    pair_kind kind;
    const char *name;
    uint32_t expected, actual; /* values; for outputs, ops */
} pair;

/* An op of the second graph. */
typedef struct {
    uint32_t counterpart;
    bool alike; /* the same op with the same attributes */
    bool same;  /* alike, and on operands that are paired or equal */
    uint32_t
        other_weight; /* the first graph's weight, where only its numbers keep the op from being the same */
} op_match;

typedef struct {
    const graph *expected, *actual;
    LIST(pair) pairs; /* the outputs come last */
    size_t inner_count;
    op_match *ops;
    uint32_t *counterparts; /* by value of the second graph */
    uint32_t *pair_numbers; /* likewise: 1 + an index into pairs, or 0 */
    bool *taken;            /* by value of the first graph */
} pairing;

/* The graphs must have as many inputs, and outputs, as each other. */
pf_status pair_graphs(pf_ctx *cx, pairing *made, const graph *expected, const graph *actual);
void pairing_free(pairing *made);
/* "output NAME" or "inner value NAME". Scratch. */
const char *describe_pair(pf_ctx *cx, const pairing *paired, size_t number);

/* Whether an op makes the value while the graph runs. */
bool is_computed(const graph *g, uint32_t value);

#endif
