/* Checks that the test runs could have exposed a fault in each op that the candidate has changed. */
#ifndef COMPARE_COVERAGE_H
#define COMPARE_COVERAGE_H

#include "pairing.h"

/* What the test runs so far have shown of one pair. */
typedef struct {
    bool compared;
    bool mismatched;  /* its error was beyond its bound */
    bool informative; /* it agreed, on elements that a fault would have changed */
    bool above_floor; /* informative, and larger than the absolute part of its bound */
    bool tolerated;   /* it agreed only because the user raised the tolerance */
    bool has_elements;
} pair_coverage;

static inline bool has_agreed(const pair_coverage *seen)
{
    return seen->compared && !seen->mismatched;
}

/* A reason to call the comparison inconclusive. */
typedef struct {
    const char *reason; /* NULL if there is none; scratch */
    uint32_t block;     /* of the candidate, if the reason is that it never ran */
} coverage_gap;

/* `block_ran` is by block of the candidate, or NULL if the candidate did not run as stored. */
coverage_gap find_coverage_gap(pf_ctx *cx, const pairing *paired, const pair_coverage *coverage,
                               const bool *block_ran);

#endif
