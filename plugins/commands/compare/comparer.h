/* The state of one comparison, which the files that choose its test inputs share. */
#ifndef COMPARE_COMPARER_H
#define COMPARE_COMPARER_H

#include "compare.h"
#include "kit/inputs/generate.h"
#include "test_run.h"

typedef struct {
    const settings *chosen;
    pairing paired;
    pair_coverage *coverage; /* by pair */
    lockstep runs;
    bool generates_inputs;     /* some input was not given */
    const pf_tensor *accepted; /* the last inputs that the reference took */
    const char *rejection;     /* the reference's error on the first inputs that it did not take */
    const char *when_forced;   /* the difference in a block that was forced to run */
    uint32_t last_forced, forced_count;
    pf_comparison result;
} comparer;

static inline size_t bytes_of(const pf_tensor *tensors, size_t count)
{
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += pf_byte_count(&tensors[i].type);
    return bytes;
}

/* compare.c */
/* Runs one test, and returns whether the reference took the inputs. If it did not, that is no difference. */
bool try_inputs(pf_ctx *cx, comparer *c, const pf_tensor *inputs);
/* None once the graphs differ. */
coverage_gap remaining_gap(pf_ctx *cx, const comparer *c);

/* small_images.c: tries the recipe on smaller images than the graphs declare. Returns the inputs if both
 * graphs took them and agreed. */
const pf_tensor *agree_on_small_images(pf_ctx *cx, comparer *c, input_recipe recipe);

/* branches.c */
/* Searches for inputs that take each side of the branches that have changed, and tests those. */
void steer_inputs(pf_ctx *cx, comparer *c);
/* Forces both graphs to run each changed block that no input has reached. */
void force_blocks(pf_ctx *cx, comparer *c);

#endif
