/* A layer's constants, as they are given for packing. */
#ifndef PFK_WEIGHTS_H
#define PFK_WEIGHTS_H

typedef struct {
    const void *values;   /* floats at any alignment, as they lie in a mapped file */
    const float *factors; /* multiply the weights of each output channel; or NULL */
    const float *bias;    /* one for each output channel, or NULL */
} pfk_weights;

#endif
