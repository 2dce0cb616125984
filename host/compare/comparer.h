/* One comparison in progress, as the files that choose its trials share it. */
#ifndef HOST_COMPARER_H
#define HOST_COMPARER_H

#include "compare/compare.h"
#include "compare/trial.h"
#include "request/inputs.h"

typedef struct {
    const request *asked;
    contest between; /* sorted copies */
    pairing paired;
    bool made_up; /* some input is */
    finding *findings;
    lockstep runs;           /* of labelled copies */
    const pf_tensor *usable; /* the last inputs that the first graph took */
    const char *refusal;     /* of the first that it did not */
    const char *when_forced; /* the difference in a block that was made to run */
    uint32_t last_forced, forced_count;
    comparison result;
} comparer;

static inline pf_graph copy_of(pf_ctx *cx, pf_graph original)
{
    return pf_select(cx, original) ? (pf_graph){0} : pf_clone(cx);
}

static inline size_t bytes_of(const pf_tensor *tensors, size_t count)
{
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += pf_byte_count(&tensors[i].type);
    return bytes;
}

/* compare.c */
/* Returns whether the first graph took the inputs. Its refusing them is no difference. */
bool try_inputs(pf_ctx *cx, comparer *c, const pf_tensor *inputs);
doubt doubt_left(pf_ctx *cx, const comparer *c);

/* small_batch.c */
/* Tries the recipe on smaller images than the graphs declare. Returns the inputs if both took them and
 * agreed. */
const pf_tensor *agree_on_small_batch(pf_ctx *cx, comparer *c, const recipe *how);

/* branches.c */
/* Tries inputs that take each side of the branches that have changed, where it can find some. */
void steer_inputs(pf_ctx *cx, comparer *c);
/* Makes both graphs run each changed block that no input has reached. */
void force_blocks(pf_ctx *cx, comparer *c);

#endif
