/* Some ops have one name in the files, and compute differently in Paddle 2.6 than in Paddle 3.3. Their
 * attribute `release` says which is meant. No file holds it: a reader sets it, and fit_target keeps the
 * meaning. */
#ifndef PF_KIT_RELEASES_H
#define PF_KIT_RELEASES_H

#include <pf.h>

#define RELEASE_ATTR "release"

/* ANY_RELEASE: either meaning will do, as for a cast that only ends a computation in a wider type. */
enum { ANY_RELEASE = 0, PADDLE_2 = 2, PADDLE_3 = 3 };

/* ANY_RELEASE for an op on which releases agree. */
static inline int64_t release_of(pf_ctx *cx, pf_op op)
{
    return pf_attr_of(cx, op, RELEASE_ATTR).integer;
}

/* For a reader: gives a new op the meaning that it has in that release. */
void set_release(pf_ctx *cx, pf_op op, int64_t release);

#endif
