/* Builds an XNNPACK subgraph from a region. XNNPACK holds every value of rank 4 as NHWC. */
#ifndef BUILDER_H
#define BUILDER_H

#include <kit/base/containers.h>
#include <kit/ops/shapes.h>
#include <pf_partition.h>
#include <xnnpack.h>

typedef struct {
    pf_ctx *cx;
    xnn_subgraph_t subgraph;
    table ids; /* XNNPACK's id, by our value's */
    struct region *region;
} builder;

/* device.c. `keep` gives memory that lasts as long as the region, and has the padding that XNNPACK reads. */
void check(builder *b, enum xnn_status status);
float *keep(builder *b, size_t count);
void transpose(float *to, const float *from, size_t batch, size_t rows, size_t columns);
pf_type stored_type(pf_type type);
uint32_t new_tensor(builder *b, pf_type stored, const float *elements);
uint32_t tensor_of(builder *b, pf_value value, int rank);

/* ops.c */
const char *supports(pf_ctx *cx, pf_op op, const void *user_data);
void define_op(builder *b, pf_op op);

#endif
