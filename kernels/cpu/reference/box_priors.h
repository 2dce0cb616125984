/* Repeats a few prior boxes around every cell of a feature map. Pairs are x, and then y. */
#ifndef PFK_BOX_PRIORS_H
#define PFK_BOX_PRIORS_H

#include "common/anywhere.h"

#include <stdint.h>

typedef struct {
    float half_size[2];
    float shift[2]; /* from the cell's centre */
} pfk_prior;

typedef struct {
    int64_t cells[2];
    float step[2], offset; /* cell i has its centre at (i + offset) * step */
    float unit[2];         /* what the coordinates are divided by */
    float least[4], most[4];
} pfk_prior_grid;

PFK_ANYWHERE void pfk_place_prior(const pfk_prior_grid *grid, const pfk_prior *prior, const int64_t *cell,
                                  float *box)
{
    for (int i = 0; i < 4; i++) {
        int axis = i % 2;
        float centre = ((float)cell[axis] + grid->offset) * grid->step[axis] + prior->shift[axis];
        float edge = (centre + (i < 2 ? -prior->half_size[axis] : prior->half_size[axis])) / grid->unit[axis];
        box[i] = edge < grid->least[i] ? grid->least[i] : edge > grid->most[i] ? grid->most[i] : edge;
    }
}

/* boxes is [rows][columns][count][4]. */
void pfk_ref_lay_priors(const pfk_prior_grid *grid, const pfk_prior *priors, int64_t count, float *boxes);

#endif
