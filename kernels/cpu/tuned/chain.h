/* Runs a few light convolutions together, so that the images between them stay in the cache. */
#ifndef PFK_CHAIN_H
#define PFK_CHAIN_H

#include "cpu/tuned/conv.h"

enum { PFK_LONGEST_CHAIN = 4 };

typedef struct {
    pfk_conv conv;
    const float *packed;
    pfk_extent extent;
} pfk_chain_layer;

/* Each layer reads the result of the one before, and must be one that pfk_chain_takes. */
typedef struct {
    size_t count;
    pfk_chain_layer layers[PFK_LONGEST_CHAIN];
    bool planar; /* the first layer's input has its channels first */
} pfk_chain;

/* Whether a layer can follow the chain's. A transposed one must also have no padding of any kind. */
bool pfk_chain_takes(const pfk_chain *chain, const pfk_conv *conv);

size_t pfk_chain_workspace_size(const pfk_cpu *cpu, const pfk_chain *chain);

/* The residual is the last layer's, and `packed` is unused. */
void pfk_chain_run(const pfk_cpu *cpu, const pfk_chain *chain, const pfk_conv_buffers *buffers);

#endif
