/* The groups of the family's reference lowerings, and what they share. */
#ifndef CPU_DETECTION_LOWERINGS_H
#define CPU_DETECTION_LOWERINGS_H

#include "kit/lowering/reference.h"

void add_box_lowerings(pf_ctx *cx);
void add_suppression_lowerings(pf_ctx *cx);
void add_proposal_lowerings(pf_ctx *cx);
void add_pooling_lowerings(pf_ctx *cx);
void add_warp_lowerings(pf_ctx *cx);

/* Which boxes survive depends on rounding, so these kernels compute in float32 and take no other float. */
pf_status accept_float32(pf_ctx *cx, pf_op op);
#define FLOAT32(name) REFERENCE(name), .accept = accept_float32

static inline float float_attr(pf_ctx *cx, const pf_call *call, const char *name)
{
    return (float)pf_attr_float(cx, call->op, name);
}

static inline int64_t elements_of(const pf_tensor *tensor)
{
    return pf_element_count(&tensor->type);
}

/* The elements at one index of the first axis. */
static inline void *slice_at(const pf_tensor *tensor, int64_t index)
{
    return (char *)tensor->data + index * ((int64_t)pf_byte_count(&tensor->type) / tensor->type.dims[0]);
}

/* Gives a result the shape [rows][width]. Returns its memory, or NULL if the context has failed. */
void *size_rows(pf_ctx *cx, pf_call *call, size_t i, int64_t rows, int64_t width);

/* The boxes of a batch are consecutive rows. `starts` lists each image's first row, and then the number of
 * rows. */

/* Returns the starts from `counts` if it is given, or else from the sequence offsets. They are empty if the
 * context has failed. */
pf_ints image_starts(pf_ctx *cx, const pf_tensor *boxes, const pf_tensor *counts);
/* Fails unless the starts describe that many images. */
pf_status check_image_count(pf_ctx *cx, pf_ints starts, int64_t images);
/* The image that a row belongs to. */
int64_t image_of_row(pf_ints starts, int64_t row);
/* Fills a result with the number of rows in each image. */
pf_status give_counts(pf_ctx *cx, pf_call *call, size_t i, pf_ints starts);

#endif
