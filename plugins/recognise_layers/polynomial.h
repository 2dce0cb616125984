/* Arithmetic on two values and on single numbers, multiplied out, so that its order no longer matters. */
#ifndef RECOGNISE_LAYERS_POLYNOMIAL_H
#define RECOGNISE_LAYERS_POLYNOMIAL_H

#include <pf.h>

enum { GATE_POWERS = 2, X_POWERS = 4 };

/* The sum of at[i][j] * gate^i * x^j. */
typedef struct {
    double at[GATE_POWERS][X_POWERS];
} polynomial;

typedef struct {
    pf_value x, gate;
} unknowns;

/* Expands a float32 or float64 value, through inner values that have one user. If `of` has no x yet, x
 * becomes the value at which the expansion stops. False where the value is no such polynomial, or has another
 * rank than x. */
bool expand(pf_ctx *cx, pf_value value, unknowns *of, polynomial *expanded);
/* The same for an operand, which is itself x if others read it. */
bool expand_operand(pf_ctx *cx, pf_op op, size_t i, unknowns *of, polynomial *expanded);

/* Equality, up to the rounding of a constant in that type. */
bool is_near(pf_dtype dtype, double number, double wanted);
bool matches(pf_dtype dtype, const polynomial *found, polynomial wanted);

bool is_constant_number(pf_ctx *cx, pf_value value, double *number);
/* Whether an op raises its first operand to a known power, as sqrt and reciprocal also do. */
bool is_power(pf_ctx *cx, pf_op op, double *exponent);

#endif
