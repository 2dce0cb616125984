/* When a writer may let an op overwrite a value: after its last read on every path. */
#ifndef PF_KIT_PADDLE_LIFETIMES_H
#define PF_KIT_PADDLE_LIFETIMES_H

#include <pf.h>

/* Some readers give a loop's argument the name of its initial value, and an output that of its operand. Where
 * the root has this attribute, the PIR writer passes each a value of its own. */
#define UNALIASED_ATTR "unaliased"

/* Ops are numbered in the order in which a writer visits them. */
typedef struct {
    uint32_t *start, *end; /* by op; `end` comes after every op inside it */
    uint32_t *last_read;   /* by value */
} lifetimes;

/* The block of an `if` to visit first. A bare else, which hands on the earlier values, goes before the branch
 * that overwrites them, so that it does not keep them alive there. */
size_t first_branch(pf_ctx *cx, pf_op op);

/* Numbers the current graph's ops. No value has been read yet. */
pf_status number_ops(pf_ctx *cx, lifetimes *lives);
/* A read inside a loop of a value from outside it lasts to the loop's end. An output's never ends, since
 * Paddle looks at it only after the last op. */
void note_read(pf_ctx *cx, const lifetimes *lives, pf_value value, pf_op reader);

#endif
