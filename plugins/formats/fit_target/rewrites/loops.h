/* Builds a `while` that counts, for rewrites. */
#ifndef FIT_TARGET_LOOPS_H
#define FIT_TARGET_LOOPS_H

#include "rewrites.h"

enum { MOST_CARRIED = 3 };

/* `step` and `end` are numbers, as in build.h. */
typedef struct {
    pf_value step, end;
    pf_value carried[MOST_CARRIED];
    size_t count;
    pf_op op;
} counted_loop;

/* Moves the insertion point into the loop's body, and turns `step` and `carried` into its arguments. */
void begin_counted_loop(pf_ctx *cx, counted_loop *loop);
/* Yields `carried`, and turns it into the loop's results. The insertion point returns to before `rewritten`.
 */
void end_counted_loop(pf_ctx *cx, counted_loop *loop, pf_op rewritten);
/* x with its slice at `step` along the first axis replaced. `row` has x's rank. */
pf_value build_with_row(pf_ctx *cx, pf_value x, pf_value step, pf_value row);

#endif
