/* An op's form is the set of its traits, such as x.dtype=f32 or axis=negative, on which a reader's behaviour
 * may depend. */
#ifndef FIT_TARGET_TRAITS_H
#define FIT_TARGET_TRAITS_H

#include "kit/base/containers.h"

/* traits.c */
/* Returns the op's traits as NAME=VALUE, each after a blank, in scratch memory. The op must have a schema. */
const char *form_of(pf_ctx *cx, pf_op op);
/* Returns the name that the op's signature gives to an operand position. */
const char *operand_name(pf_ctx *cx, pf_op op, size_t position);
/* Whether an operand of that name holds axes, sizes or bounds, which files may keep in attributes. */
bool is_index_parameter(const char *name);
/* Whether an op's first result is used only as axes, sizes or bounds. */
bool is_only_a_parameter(pf_ctx *cx, pf_op op);

/* op_traits.c: the traits that only some ops have. The table ends in a zeroed row. */
typedef struct {
    const char *ops, *name;
    const char *(*value_of)(pf_ctx *cx, pf_op op); /* one word, or NULL where the op lacks the trait */
} op_trait;
extern const op_trait OP_TRAITS[];

/* traits_windows.c */
const char *window_padding(pf_ctx *cx, pf_op op);
/* Whether a sliding pool's last window reaches past its padding. */
const char *pool_overhang(pf_ctx *cx, pf_op op);
/* How an adaptive or global pool's windows divide its input. */
const char *pool_tiling(pf_ctx *cx, pf_op op);
const char *pools_to_strip(pf_ctx *cx, pf_op op);
const char *filter_exceeds_image(pf_ctx *cx, pf_op op);
/* "true" where a window is larger than the padded image at some size of a dynamic dimension. PADDED_NOTE
 * marks an input that is padded enough for any size. */
const char *may_exceed_image(pf_ctx *cx, pf_op op);
#define PADDED_NOTE "padded"
const char *is_pointwise(pf_ctx *cx, pf_op op);
const char *resize_ratio(pf_ctx *cx, pf_op op);
/* Whether a resize shrinks an axis to one pixel, for which Paddle takes the first. COLLAPSED_NOTE marks an
 * input that is already cropped to that pixel. */
const char *resize_collapse(pf_ctx *cx, pf_op op);
#define COLLAPSED_NOTE "collapsed"

/* traits_fusions.c */
/* Classifies the first constant of several elements in the elementwise ops that follow. It varies along the
 * last axis (columns), along one other axis (vector), or along more (tensor). */
const char *fusable_epilogue(pf_ctx *cx, pf_op op);
/* "higher" where a float constant adds axes to the other of two operands. */
const char *rank_of_constant(pf_ctx *cx, pf_op op);
/* "true" where the operand comes from an attention's result, through elementwise ops and reshapes. */
const char *follows_attention(pf_ctx *cx, pf_op op);
/* "true" where a convolution's input was multiplied by a constant that varies other than by channel. */
const char *scaled_by_pixel(pf_ctx *cx, pf_op op);
bool depends_on_constants_alone(pf_ctx *cx, pf_op op);
/* Whether a mean is subtracted from its own operand, or averages a squared difference, as in a layer norm,
 * or powers along an axis that may have size 1. */
const char *is_moment(pf_ctx *cx, pf_op op);
/* "true" where a reduction drops axes, and elementwise ops then broadcast its result to the old rank. */
const char *regains_rank(pf_ctx *cx, pf_op op);
/* "1" where a product looks like a PReLU's, whose vector of slopes could run along the channels. */
const char *rank_of_slopes(pf_ctx *cx, pf_op op);
/* "ambiguous" where a computed image has the same bytes with its channels first and last. */
const char *layout_of_image(pf_ctx *cx, pf_op op);
/* Whether a transpose swaps an attention's heads and positions, and their numbers are equal. */
const char *swaps_equal_heads(pf_ctx *cx, pf_op op);
/* Whether a squeeze names a dynamic dimension, which Paddle keeps unless it is 1, and an output would show
 * that. */
const char *may_keep_axis(pf_ctx *cx, pf_op op);

/* releases.c: whether the op is a cast to f16 or bf16 whose rounding the model relies on. */
bool must_round_to_16_bits(pf_ctx *cx, pf_op op);

/* traits_elementwise.c */
/* Whether operands may differ in shape at run time, and if so whether the second of two has one element. */
const char *possible_broadcast(pf_ctx *cx, pf_op op);
const char *converts_value(pf_ctx *cx, pf_op op);
/* "true" where a user of the result magnifies its error near 0, as a logarithm does. */
const char *is_magnified(pf_ctx *cx, pf_op op);
/* Whether a leaky_relu is not the maximum of its two lines. */
const char *is_steep(pf_ctx *cx, pf_op op);
/* Whether the operand was just clipped to a range in which exp(2x) cannot overflow. */
const char *is_clipped(pf_ctx *cx, pf_op op);
/* "wide" where a float16 tensor is filled with what is no finite float16. */
const char *fill_range(pf_ctx *cx, pf_op op);
const char *matrix_batches(pf_ctx *cx, pf_op op);

/* sorting.c */
const char *order_of_ties(pf_ctx *cx, pf_op op);
/* Whether the elements that argmax or argmin compares lie side by side, which decides how vector code meets
 * ties. */
const char *compared_row(pf_ctx *cx, pf_op op);

/* traits_sizes.c */
/* Whether the sizes along which an op works are static. */
const char *working_sizes(pf_ctx *cx, pf_op op);
/* Whether a squeeze names an axis whose static size is not 1, which Paddle keeps. */
const char *names_longer_axis(pf_ctx *cx, pf_op op);
/* "true" where a list of axes names one twice. */
const char *repeats_an_axis(pf_ctx *cx, pf_op op);
const char *repeats_against_rank(pf_ctx *cx, pf_op op);

/* traits_boxes.c */
const char *pooled_images(pf_ctx *cx, pf_op op);
const char *scored_boxes(pf_ctx *cx, pf_op op);
const char *scored_images(pf_ctx *cx, pf_op op);
const char *scored_classes(pf_ctx *cx, pf_op op);
const char *box_outline(pf_ctx *cx, pf_op op);
/* Whether nms_top_k may leave out some of a class's boxes before any is suppressed. */
const char *limits_candidates(pf_ctx *cx, pf_op op);

/* batches.c */
/* Whether a matmul's batches look equal, but have dynamic dimensions that may broadcast at run time. */
const char *batches_may_differ(pf_ctx *cx, pf_op op);
void assume_equal_batches(pf_ctx *cx, pf_value product);

/* nans.c */
bool may_be_nan(pf_ctx *cx, pf_value value);
void assume_no_nan(pf_ctx *cx, pf_value value);

/* signs.c */
/* Whether an integer tensor is sure to have no negative element. */
bool is_nonnegative(pf_ctx *cx, pf_value value);

#endif
