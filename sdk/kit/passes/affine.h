/* Chains of ops that compute x * factors + shifts, with one pair of numbers for each channel of an axis.
 *
 * The ops are scale, batch_norm in inference mode, affine_channel, and arithmetic with a constant that leaves
 * x's shape alone. x is float32 or float64, of known rank. Matching a chain reads no elements. */
#ifndef PF_KIT_AFFINE_H
#define PF_KIT_AFFINE_H

#include <pf.h>

enum { LONGEST_CHAIN = 16, NO_AXIS = -1 };

typedef struct {
    pf_value x, result;
    pf_op ops[LONGEST_CHAIN];
    size_t len;
    int axis; /* NO_AXIS while every constant is a single number */
    int64_t channels;
    bool multiplies;  /* some op does more than add */
    bool has_weights; /* some constant is a weight, so the folded constants are weights too */
    /* From compose_chain; the lists are scratch. */
    double *factors, *shifts;
    bool loses_digits; /* its intermediate values are so large or small that folding would change the rounding
                          visibly */
} affine_chain;

/* A chain with no ops yet. Given an axis, it accepts no op whose constants vary along another. */
static inline affine_chain empty_chain(pf_value at, int axis, int64_t channels)
{
    return (affine_chain){.x = at, .result = at, .axis = axis, .channels = channels};
}

/* The names of the ops that a chain is made of. */
extern const char *const AFFINE_OPS[7];

/* What a scale op with that factor adds to x * factor. */
static inline double shift_of_scale(pf_ctx *cx, pf_op scale, double factor)
{
    return pf_attr_float(cx, scale, "bias") * (pf_attr_bool(cx, scale, "bias_after_scale") ? 1 : factor);
}

/* These extend the chain by its result's sole user, or by the producer of x, and return whether they could.
 * The second does not check whether x has other users. */
bool append_to_chain(pf_ctx *cx, affine_chain *chain);
bool prepend_to_chain(pf_ctx *cx, affine_chain *chain);

/* Computes the chain's factors and shifts. Skips if one is not finite. */
pf_status compose_chain(pf_ctx *cx, affine_chain *chain);

bool all_equal(const double *numbers, int64_t count, double number);
/* The chain's factors or shifts, or the like, as a constant that broadcasts along its axis. */
pf_value channel_constant(pf_ctx *cx, const affine_chain *chain, const double *numbers);

#endif
