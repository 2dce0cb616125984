/* Steps through two strided tensors in the same order. */
#ifndef PFK_WALK_H
#define PFK_WALK_H

#include "cpu/tuned/broadcast.h"

typedef struct {
    size_t a, b;
} pfk_offsets;

typedef struct {
    size_t size;
    pfk_offsets stride;
} pfk_axis;

/* Axes from the innermost outwards. */
typedef struct {
    size_t rank;
    pfk_axis axes[PFK_MAX_RANK];
} pfk_walk;

/* Adds an outer axis, or lengthens the last one where the new one merely continues it in both tensors. */
void pfk_walk_extend(pfk_walk *walk, pfk_axis axis);

/* Removes an axis and returns it; past the last there are axes of size 1. */
pfk_axis pfk_walk_take(pfk_walk *walk, size_t index);

/* The walk over a broadcast's result: an operand's stride is 0 where it repeats. */
pfk_walk pfk_walk_broadcast(const pfk_broadcast *shapes);

size_t pfk_walk_count(const pfk_walk *walk);

pfk_offsets pfk_walk_offsets(const pfk_walk *walk, size_t index);

#endif
