/* When two tensors agree. */
#ifndef HOST_TOLERANCE_H
#define HOST_TOLERANCE_H

#include <pf.h>

/* The largest finite absolute value. */
double magnitude_of(pf_ctx *cx, const pf_tensor *tensor);
/* The largest difference. Infinite where types, infinities or NaNs do not match. */
double distance_between(pf_ctx *cx, const pf_tensor *a, const pf_tensor *b);
/* How far rounding may take a tensor of this magnitude. 0 for anything but floats. */
double rounding_bound(pf_dtype dtype, double magnitude);

#endif
