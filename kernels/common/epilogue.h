/* What a kernel does to each result before it stores it. */
#ifndef PFK_EPILOGUE_H
#define PFK_EPILOGUE_H

#include <stdbool.h>

typedef enum {
    PFK_IDENTITY,
    PFK_RELU,
    PFK_CLIP,        /* x held within [alpha, beta]; relu6 is [0, 6] */
    PFK_LEAKY_RELU,  /* alpha * x below zero */
    PFK_HARDSIGMOID, /* alpha * x + beta, held within [0, 1] */
    PFK_HARDSWISH,   /* x * hardsigmoid(x) */
    PFK_SIGMOID,
    PFK_SWISH, /* x * sigmoid(x), also called silu */
    PFK_GELU,
    PFK_GELU_TANH, /* the approximation of gelu by tanh */
    PFK_TANH,
    PFK_EXP,
} pfk_activation;

/* y = activation(x), and then y * scale + shift if `affine` is set. All zeros does nothing. Bias and
 * residual, in kernels that have them, are added first. */
typedef struct {
    pfk_activation activation;
    float alpha, beta;
    bool affine;
    float scale, shift;
} pfk_epilogue;

#endif
