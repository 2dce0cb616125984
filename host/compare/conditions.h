/* What must hold for a nested block to run. */
#ifndef HOST_CONDITIONS_H
#define HOST_CONDITIONS_H

#include "ir/graph.h"

typedef enum { ABOVE, AT_LEAST, EQUAL, UNEQUAL } relation;

/* `left` is to stand in a relation to `right`, or to zero if that is none. Both are read by the op `reader`.
 */
typedef struct {
    relation wanted;
    uint32_t left, right, reader;
} condition;

enum { MOST_CONDITIONS = 16 };

typedef struct {
    condition at[MOST_CONDITIONS]; /* those of outer blocks come first */
    size_t len;
} condition_list;

/* Both sides of an `or` are listed, as those of an `and` are, so a list may ask for more than is needed. */
condition_list conditions_of(const graph *g, uint32_t block);

#endif
