/* What the lowerings of Fourier transforms share. */
#ifndef PF_KIT_SIGNALS_H
#define PF_KIT_SIGNALS_H

#include <math.h>
#include <pf.h>

/* The factor that a transform of that many points gives its result. */
static inline double fourier_scale(pf_ctx *cx, pf_op op, double points)
{
    if (pf_attr_is(cx, op, "normalization", "ortho"))
        return 1 / sqrt(points);
    return pf_attr_is(cx, op, "normalization", "forward") == pf_attr_bool(cx, op, "forward") ? 1 / points : 1;
}

#endif
