/* Chains of ops that come to x * factors + shifts, with one pair of numbers for each channel of an axis.
 *
 * The ops are scale, batch_norm in inference mode, affine_channel, and arithmetic with a constant that leaves
 * x's shape alone. x is float32 or float64, of known rank. Gathering a chain reads no elements. */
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
    bool has_weights; /* so what stands for them is a weight too */
    /* From work_out_chain; the lists are scratch. */
    double *factors, *shifts;
    bool loses_digits; /* it passes through numbers so far from x's and the result's that rounding shows */
} affine_chain;

/* No ops yet. Given an axis, it takes none whose numbers vary along another. */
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

/* These add the result's sole reader, or the op that makes x, if they can. The caller of the second checks
 * who else reads x. */
bool append_to_chain(pf_ctx *cx, affine_chain *chain);
bool prepend_to_chain(pf_ctx *cx, affine_chain *chain);

/* Skips where a number is not finite. */
pf_status work_out_chain(pf_ctx *cx, affine_chain *chain);

bool all_equal(const double *numbers, int64_t count, double number);
/* The chain's factors or shifts, or the like, as a constant that broadcasts along its axis. */
pf_value channel_constant(pf_ctx *cx, const affine_chain *chain, const double *numbers);

#endif
