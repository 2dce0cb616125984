/* One loop serves SSD's priors, their denser kind, and a region proposal network's anchors. */
#include "cpu/reference/box_priors.h"

void pfk_ref_lay_priors(const pfk_prior_grid *grid, const pfk_prior *priors, int64_t count, float *boxes)
{
    for (int64_t row = 0; row < grid->cells[1]; row++)
        for (int64_t column = 0; column < grid->cells[0]; column++)
            for (int64_t i = 0; i < count; i++, boxes += 4)
                pfk_place_prior(grid, &priors[i], (int64_t[]){column, row}, boxes);
}
