/* One view of convolutions and matmuls by a constant: each output channel is a weighted sum of input
 * channels.
 */
#ifndef PF_KIT_FILTERS_H
#define PF_KIT_FILTERS_H

#include <pf.h>

typedef enum { INPUT_SIDE, OUTPUT_SIDE } filter_side;

/* The filter is [rows][columns][taps]. Each row is a channel of one side, and its columns are the channels of
 * the other side that are in the same group. */
typedef struct {
    pf_op op;
    size_t filter_position; /* among the first two operands; the other is the input */
    filter_side row_side;
    int64_t rows, columns, taps, groups;
    int axes[2];         /* of each side's channels */
    int64_t channels[2]; /* by side too */
} filter_layer;

/* Whether the op is a convolution, or a matmul or linear_v2 by a constant matrix, in float32 or float64. */
bool is_filter_layer(pf_ctx *cx, pf_op op, filter_layer *layer);
bool is_convolution(pf_ctx *cx, pf_op op);
/* Whether each output reads the input through every tap, and so meets no padding. */
bool reads_every_tap(pf_ctx *cx, const filter_layer *layer);

/* A copy of a constant for the caller to change through `copy`. It inherits the name if the original has only
 * one use. */
pf_value copy_constant(pf_ctx *cx, pf_value constant, pf_tensor *copy);
/* Whether the running pass's `max_copy` option forbids copying the constant. */
bool is_too_large_to_copy(pf_ctx *cx, pf_value constant);
/* Gives `replacement` the name of `old`, if `old` has only the one use that is being replaced. */
void inherit_name(pf_ctx *cx, pf_value replacement, pf_value old);

/* Multiplies a filter's elements by the factors of their channels, given by side. NULL stands for ones. */
void scale_filter(pf_ctx *cx, const filter_layer *layer, const pf_tensor *filter,
                  const double *const factors[2]);
/* Adds to `outputs` the layer's result for an input that is constant in each channel. The layer must read
 * every tap. */
void add_filter_response(pf_ctx *cx, const filter_layer *layer, const pf_tensor *filter, const double *inputs,
                         double *outputs);

#endif
