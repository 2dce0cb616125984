/* The pattern of pool_means. */
#ifndef CHANNELS_LAST_POOL_MEANS_H
#define CHANNELS_LAST_POOL_MEANS_H

#include <pf.h>

pf_status pool_instead_of_mean(pf_ctx *cx, pf_op op);

#endif
