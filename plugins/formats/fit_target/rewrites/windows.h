/* The geometry of a convolution or pool, as values, for rewrites. */
#ifndef FIT_TARGET_WINDOWS_H
#define FIT_TARGET_WINDOWS_H

#include "kit/ops/window.h"
#include "rewrites.h"

/* Each member is an integer value. `extent` is the span of input that one window covers. */
typedef struct {
    pf_value in, extent, stride, before, after;
} built_window;

/* Returns the input's axis that corresponds to the window's axis `i`. */
static inline int image_axis(const window *shape, int i)
{
    return i + (shape->channels_last ? 1 : 2);
}

/* The op's kernel size must be known. */
built_window build_window(pf_ctx *cx, pf_op op, const window *shape, int i);
bool has_known_kernel(const window *shape);
/* Where each window starts in the input, which is below 0 within the padding. */
pf_value build_window_starts(pf_ctx *cx, const built_window *along, bool round_up);
/* How much more padding an axis needs for one window to fit, at the least size that it may have. Paddle
 * rounds the number of windows toward zero, so with a stride it gives one where none fits. */
int64_t missing_padding(const window_axis *axis);
/* Crops the result `y` of a more padded copy of the op to the op's own windows, along dynamic dimensions. */
pf_value build_own_windows(pf_ctx *cx, pf_op op, const window *shape, pf_value y);
/* How far each of a kernel's taps lies from its first. */
pf_value build_window_taps(pf_ctx *cx, const window_axis *axis);
/* The windows of a channels-first image, as [batch][channels][taps down][taps across][down][across]. */
pf_value build_patches(pf_ctx *cx, pf_op op, const window *shape);

/* The op's attributes, with the strides, paddings and dilations of `shape`'s axes from `first` on, less those
 * named. Its paddings must be known. */
attr_list window_attrs(pf_ctx *cx, pf_op op, const window *shape, int first, const char *less);
/* Rebuilds the op with explicit paddings, in their shortest form. Returns false if it has those already, or
 * if they are not known. */
bool list_paddings(pf_ctx *cx, pf_op op, window shape, pf_value *results);

#endif
