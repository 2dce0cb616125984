/* Kernels that work along axes. The caller moves those axes last. */
#ifndef PFK_REDUCE_H
#define PFK_REDUCE_H

#include "common/settings.h"

/* Reduces as many of x's last axes as leave one element for each of `out`, which is dense. */
void pfk_ref_reduce(pfk_reduction reduction, pfk_view x, int reduced_axes, pfk_view out);
/* The same for a norm of any order, 0 and the infinities included. */
void pfk_ref_norm(double order, pfk_view x, int reduced_axes, pfk_view out);
/* The position of the first largest, or smallest, element of each row. `out` is dense. */
void pfk_ref_arg_extreme(bool largest, pfk_view x, pfk_view out);
/* A running total along each row. An exclusive one leaves each element itself out. */
void pfk_ref_scan(pfk_reduction reduction, bool exclusive, bool reverse, pfk_view x, pfk_view out);
void pfk_ref_softmax(bool logarithmic, pfk_view x, pfk_view out);
/* Divides each element by (k + alpha * the sum of the squares of the `size` around it) to the power beta. */
typedef struct {
    int64_t size;
    double k, alpha, beta;
} pfk_ref_response;

void pfk_ref_local_response_norm(const pfk_ref_response *response, pfk_view x, pfk_view out);

#endif
