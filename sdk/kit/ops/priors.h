/* The boxes that prior_box, density_prior_box and anchor_generator put around each cell, from their
 * attributes. One routine serves shape inference and the lowerings. */
#ifndef PF_KIT_PRIORS_H
#define PF_KIT_PRIORS_H

#include "cpu/reference/box_priors.h"

#include <pf.h>

/* Checks the attributes and gives the number of priors. Given a grid, it also writes them to `priors`. */
int64_t list_priors(pf_ctx *cx, pf_op op, const pfk_prior_grid *grid, pfk_prior *priors);

#endif
