/* Some ops have the same name but different semantics in Paddle 2.6 and Paddle 3.3. Their attribute `release`
 * says which is meant. No file holds it: a reader sets it, and legalisation preserves the semantics. */
#ifndef PF_KIT_RELEASES_H
#define PF_KIT_RELEASES_H

#include <pf.h>

#define RELEASE_ATTR "release"

/* ANY_RELEASE: either release's semantics will do, as for a cast that only ends a computation in a wider
 * type. */
enum { ANY_RELEASE = 0, PADDLE_2 = 2, PADDLE_3 = 3 };

/* Returns ANY_RELEASE for an op on which releases agree. */
static inline int64_t release_of(pf_ctx *cx, pf_op op)
{
    return pf_attr_of(cx, op, RELEASE_ATTR).integer;
}

/* For a reader: gives a new op the semantics that it has in that release. */
void set_release(pf_ctx *cx, pf_op op, int64_t release);

/* The axes, as bits, at which a reshape's shape may hold a 0 that Paddle 2 reads as a copy of the operand's
 * size, and Paddle 3 as 0. */
unsigned disputed_zeros(pf_ctx *cx, pf_op reshape);

#endif
