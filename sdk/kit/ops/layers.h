/* Interprets and checks the attributes and sizes of layers, for shape inference, passes and kernels. */
#ifndef PF_KIT_LAYERS_H
#define PF_KIT_LAYERS_H

#include <pf.h>

/* Whether a batch_norm uses its mean and variance operands, rather than those of the batch. */
static inline bool uses_stored_statistics(pf_ctx *cx, pf_op op)
{
    return pf_attr_bool(cx, op, "use_global_stats") ||
           (pf_attr_bool(cx, op, "is_test") && !pf_attr_bool(cx, op, "trainable_statistics"));
}

/* What a dropout in inference mode multiplies by. Paddle works it out in float. */
static inline double dropout_factor(pf_ctx *cx, pf_op op, double p)
{
    return pf_attr_is(cx, op, "mode", "upscale_in_train") ? 1 : 1 - (float)p;
}

/* Whether matmul or linear_v2 transposes its first or second operand. */
static inline bool is_transposed_factor(pf_ctx *cx, pf_op op, size_t operand)
{
    if (pf_op_is(cx, op, "linear_v2"))
        return operand == 1 && pf_attr_bool(cx, op, "transpose_weight");
    return pf_attr_bool(cx, op, operand ? "transpose_y" : "transpose_x");
}

/* These checks of sizes fail with a message about `what`. A dynamic dimension passes, and stays dynamic. */

/* An operand's type, with that rank even where the rank is unknown or wrong. */
pf_type operand_of_rank(pf_ctx *cx, pf_op op, size_t i, int rank, const char *what);
/* What is known of a shape that must equal both. The element type is a's. */
pf_type same_shape(pf_ctx *cx, pf_type a, pf_type b, const char *what);
int64_t scaled_size(pf_ctx *cx, int64_t size, int64_t factor);
int64_t divided_size(pf_ctx *cx, int64_t size, int64_t parts, const char *what);

/* These fail, and give `least`, for a number outside the range. The last reads a list of `length` numbers. */
int64_t number_within(pf_ctx *cx, int64_t number, int64_t least, int64_t most, const char *what);
int64_t attr_within(pf_ctx *cx, pf_op op, const char *name, int64_t least, int64_t most);
int64_t attr_item_within(pf_ctx *cx, pf_op op, const char *name, int length, int i, int64_t least,
                         int64_t most);

/* An op gives its axes in a second operand or in an attribute. The next two functions read either form. */

/* A bit for each axis that a reduction of any kind removes. False if not known. */
bool reduction_axes(pf_ctx *cx, pf_op op, unsigned *axes);
/* The axis of a scan, such as cumsum, whose result has the given rank, or PF_UNKNOWN. */
int scan_axis(pf_ctx *cx, pf_op op, int rank);

/* Whether the op is a dropout, or an rnn with one between its layers, in training mode. */
bool drops_at_random(pf_ctx *cx, pf_op op);

/* The lowest finite value of a float type. */
double lowest_finite(pf_dtype dtype);

/* The axis of size 3 along which `cross` multiplies an x of known rank, or PF_UNKNOWN if dynamic dimensions
 * hide it.
 */
int cross_axis(pf_ctx *cx, pf_op op, const pf_type *x);

#endif
