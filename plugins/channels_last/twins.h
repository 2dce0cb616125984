/* The channels-last twins of a graph's channels-first images. */
#ifndef CHANNELS_LAST_TWINS_H
#define CHANNELS_LAST_TWINS_H

#include <pf.h>

enum { IMAGE_RANK = 4 };

static inline bool is_image(pf_ctx *cx, pf_value value)
{
    pf_type type = pf_type_of(cx, value);
    return type.kind == PF_TENSOR && type.dtype == PF_F32 && type.rank == IMAGE_RANK;
}

/* Axis i of an image is axis TWIN_AXIS[i] of its twin. */
extern const int64_t TWIN_AXIS[IMAGE_RANK];

typedef struct {
    pf_value value;
    bool computed; /* by an op that stands in for the original's, rather than by transposing the original */
} twin;

/* By the id of each value that the graph had at first. */
typedef struct {
    twin *at;
    uint32_t count;
} twin_table;

static inline bool has_computed_twin(const twin_table *twins, pf_value value)
{
    return value.id < twins->count && twins->at[value.id].computed;
}

/* The twin of a value of known rank up to 4, which is taken as an image as broadcasting would take it. Making
 * one moves the place where new ops go. */
pf_value twin_of(pf_ctx *cx, twin_table *twins, pf_value value);

#endif
