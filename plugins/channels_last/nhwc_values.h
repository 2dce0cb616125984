/* The NHWC value that stands for each NCHW image of a graph. */
#ifndef CHANNELS_LAST_NHWC_VALUES_H
#define CHANNELS_LAST_NHWC_VALUES_H

#include <pf.h>

enum { IMAGE_RANK = 4 };

static inline bool is_image(pf_ctx *cx, pf_value value)
{
    pf_type type = pf_type_of(cx, value);
    return type.kind == PF_TENSOR && type.dtype == PF_F32 && type.rank == IMAGE_RANK;
}

/* Axis i of an NCHW image is axis NHWC_AXIS[i] of its NHWC value. */
extern const int64_t NHWC_AXIS[IMAGE_RANK];

typedef struct {
    pf_value value;
    bool computed; /* by an NHWC copy of the image's op, rather than by transposing the image */
} nhwc_value;

/* By the id of each value that the graph had at first. */
typedef struct {
    nhwc_value *at;
    uint32_t count;
} nhwc_table;

static inline bool is_computed_in_nhwc(const nhwc_table *table, pf_value value)
{
    return value.id < table->count && table->at[value.id].computed;
}

/* The NHWC value of a tensor of known rank up to 4, which is first given rank 4 as broadcasting would. Making
 * one moves the insertion point. */
pf_value nhwc_of(pf_ctx *cx, nhwc_table *table, pf_value value);

#endif
