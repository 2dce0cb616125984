/* Families of inputs that differ in one number. */
#ifndef COMPARE_VARIATION_H
#define COMPARE_VARIATION_H

#include <pf.h>

typedef struct {
    enum { SHIFT, SCALE, FILL, RESIZE } kind; /* the first two are for floats, and FILL is for the rest */
    size_t input;
    int axis; /* to resize, in each input that has it dynamic and of the same size */
} variation;

typedef struct {
    const pf_type *declared;
    const pf_tensor *at;
    size_t len;
} input_set;

typedef struct {
    variation *at; /* scratch */
    size_t len;
} variation_list;

variation_list variations_of(pf_ctx *cx, input_set inputs);

/* Whether only integral distances make sense. */
static inline bool is_discrete(variation how)
{
    return how.kind == FILL || how.kind == RESIZE;
}

/* The inputs, varied by `distance`. Scratch. NULL if that would be too far. */
const pf_tensor *vary_inputs(pf_ctx *cx, input_set inputs, variation how, double distance);

#endif
