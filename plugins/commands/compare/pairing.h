/* Which values of two graphs correspond, and which ops of the candidate are unchanged from the reference. */
#ifndef COMPARE_PAIRING_H
#define COMPARE_PAIRING_H

#include "snapshot.h"

typedef enum {
    BY_STRUCTURE, /* both are the same operand of matching ops; this is a guess, so they need not agree */
    BY_NAME,
    AS_OUTPUT
} pair_kind;

typedef struct {
    pair_kind kind;
    const char *name;
    uint32_t reference, candidate; /* values */
} pair;

/* How an op of the candidate relates to the reference. */
typedef struct {
    uint32_t counterpart;
    bool alike;              /* the same op with the same attributes */
    bool unchanged;          /* alike, and on operands that are paired or equal */
    uint32_t changed_weight; /* the reference's weight, if its elements are all that has changed */
} op_match;

typedef struct {
    const snapshot *reference, *candidate;
    LIST(pair) pairs; /* inner values, and then the outputs */
    size_t inner_count;
    op_match *ops;
    uint32_t *counterparts; /* by value of the candidate */
    uint32_t *pair_numbers; /* likewise: 1 + an index into `pairs`, or 0 */
} pairing;

/* The graphs must have as many inputs, and outputs, as each other. All memory is scratch. */
pf_status pair_graphs(pf_ctx *cx, pairing *made, pf_graph reference, pf_graph candidate);
/* "output NAME" or "inner value NAME". Scratch. */
const char *describe_pair(pf_ctx *cx, const pairing *paired, size_t number);

#endif
