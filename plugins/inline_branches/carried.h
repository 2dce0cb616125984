/* Trims the results of loops and branches. */
#ifndef INLINE_BRANCHES_CARRIED_H
#define INLINE_BRANCHES_CARRIED_H

#include <pf.h>

/* Moves all but the yield to the insertion point. */
void move_ops_of(pf_ctx *cx, pf_block block);

/* These replace the op by one without the results that nothing needs, or that are known outside it. */
void trim_if(pf_ctx *cx, pf_op op);
void trim_while(pf_ctx *cx, pf_op op);

#endif
