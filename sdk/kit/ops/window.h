/* The geometry of convolution, pooling and resizing, worked out from an op's operands and attributes. One
 * routine for each serves shape inference and every lowering. A size that is not known yet is below 0. */
#ifndef PF_KIT_WINDOW_H
#define PF_KIT_WINDOW_H

#include <pf.h>

typedef struct {
    int64_t in, out, kernel, stride, dilation, before, after;
    float step; /* resizing: input positions for each output position */
} window_axis;

enum { WINDOW_RANK = 3 };

typedef struct {
    bool channels_last;
    int64_t batch, in_channels, out_channels, groups;
    int rank;                      /* how many axes it moves along */
    window_axis axes[WINDOW_RANK]; /* the width is last: an image has its height and width */
} window;

/* Operands: x, filter. Attributes: strides, paddings, padding_algorithm, dilations, groups, data_format. */
pf_status conv_window(pf_ctx *cx, pf_op op, window *shape);
/* The same, with output_size and output_padding. */
pf_status transposed_conv_window(pf_ctx *cx, pf_op op, window *shape);
static inline bool is_transposed_conv(pf_ctx *cx, pf_op op)
{
    return strstr(pf_op_name(cx, op), "transpose") != NULL;
}
static inline pf_status any_conv_window(pf_ctx *cx, pf_op op, window *shape)
{
    return (is_transposed_conv(cx, op) ? transposed_conv_window : conv_window)(cx, op, shape);
}
double conv_multiply_adds(pf_ctx *cx, pf_op op);
pf_status pool_window(pf_ctx *cx, pf_op op, window *shape);
pf_status unpool_window(pf_ctx *cx, pf_op op, window *shape);
pf_status resize_window(pf_ctx *cx, pf_op op, window *shape);
/* Whether a resize to size 1 samples as it does for any size. Otherwise that gives the first pixel. */
bool centres_single_pixel(pf_ctx *cx, pf_op op);
/* For unfold and fold alike, `in` is the image's size and `out` the number of patches along it. */
pf_status patch_window(pf_ctx *cx, pf_op op, window *shape);

/* Computes an axis's output size from its other fields. */
void slide_window(pf_ctx *cx, window_axis *axis, bool round_up);

pf_type window_result_type(const window *shape, pf_dtype dtype);

#endif
