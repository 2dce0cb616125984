/* How two dense tensors line up under NumPy's broadcasting rule. */
#ifndef PFK_BROADCAST_H
#define PFK_BROADCAST_H

#include <stddef.h>

enum { PFK_MAX_RANK = 10 };

/* Both shapes at the same rank. On each axis the sizes are equal or one of them is 1. */
typedef struct {
    size_t rank;
    size_t a[PFK_MAX_RANK], b[PFK_MAX_RANK];
} pfk_broadcast;

#endif
