/* What must hold for a nested block to run. */
#ifndef COMPARE_CONDITIONS_H
#define COMPARE_CONDITIONS_H

#include "snapshot.h"

typedef enum { ABOVE, AT_LEAST, EQUAL, UNEQUAL } relation;

/* Compares the value `left` with the value `right`, or with zero if that is none. Both are operands of
 * `user`.
 */
typedef struct {
    relation wanted;
    uint32_t left, right, user;
} condition;

enum { MOST_CONDITIONS = 16 };

typedef struct {
    condition at[MOST_CONDITIONS]; /* those of outer blocks come first */
    size_t len;
} condition_list;

/* Both sides of an `or` are listed, as those of an `and` are, so a list may ask for more than is needed. */
condition_list conditions_of(const snapshot *g, uint32_t block);

#endif
