/* Runs two paired graphs on one set of test inputs. */
#ifndef COMPARE_TEST_RUN_H
#define COMPARE_TEST_RUN_H

#include "coverage.h"
#include "lockstep.h"

/* Its strings are scratch. */
typedef struct {
    const char *rejection;  /* why the reference does not take the inputs, or NULL */
    const char *difference; /* describes the first, or is NULL */
    const char *value;      /* the name of the value that shows it, or NULL */
    double worst;           /* the largest error, as a share of its bound */
} test_result;

/* The graphs in `runs` are labelled with the numbers of their pairs. Adds to `coverage`, which is by pair. */
test_result run_test(pf_ctx *cx, const pairing *paired, lockstep *runs, double tolerance,
                     pair_coverage *coverage);

#endif
