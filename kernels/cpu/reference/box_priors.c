/* One loop serves SSD's priors, their denser kind, and a region proposal network's anchors. */
#include "cpu/reference/box_priors.h"

static void place_prior(const pfk_prior_grid *grid, const pfk_prior *prior, const int64_t *cell, float *box)
{
    for (int i = 0; i < 4; i++) {
        int axis = i % 2;
        float centre = ((float)cell[axis] + grid->offset) * grid->step[axis] + prior->shift[axis];
        float edge = (centre + (i < 2 ? -prior->half_size[axis] : prior->half_size[axis])) / grid->unit[axis];
        box[i] = edge < grid->least[i] ? grid->least[i] : edge > grid->most[i] ? grid->most[i] : edge;
    }
}

void pfk_ref_lay_priors(const pfk_prior_grid *grid, const pfk_prior *priors, int64_t count, float *boxes)
{
    for (int64_t row = 0; row < grid->cells[1]; row++)
        for (int64_t column = 0; column < grid->cells[0]; column++)
            for (int64_t i = 0; i < count; i++, boxes += 4)
                place_prior(grid, &priors[i], (int64_t[]){column, row}, boxes);
}
