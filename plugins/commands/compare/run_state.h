/* The state of one test run, which test_run.c, sensitivity.c and confirm.c share. */
#ifndef COMPARE_RUN_STATE_H
#define COMPARE_RUN_STATE_H

#include "test_run.h"
#include "tolerance.h"

typedef struct {
    pair_coverage seen;
    difference worst;
    double sensitivity; /* how far rounding before the value may move it; measured only after a mismatch */
    bool reordered;     /* it has the right rows in another order */
    bool inexact;       /* the candidate went on with other bits than the reference had */
} pair_result;

typedef struct {
    const pairing *paired;
    lockstep *runs;
    double tolerance;
    pair_result *results;   /* by pair */
    id_list mismatches;     /* pairs that had to agree and did not, in the order of the run */
    const char *wrong_form; /* how the type or offsets of the first mismatch are wrong, if they are */
    noise source;           /* of perturbations */
} run_state;

static inline bool must_agree(const run_state *state, size_t number)
{
    return state->paired->pairs.at[number].kind != BY_STRUCTURE;
}

static inline bool is_within_sensitivity(const pair_result *one)
{
    return one->worst.error <= one->sensitivity;
}

/* test_run.c */
/* Whether the types and the sequence offsets match. */
bool same_form(const run_state *state, size_t number, const pf_tensor *expected, const pf_tensor *actual);
/* The error is infinite unless both have the same form. */
difference measure_pair(pf_ctx *cx, const run_state *state, size_t number, const pf_tensor *expected,
                        const pf_tensor *actual);
/* The first mismatch that its sensitivity does not explain, or NULL. */
const pair_result *first_unexplained(const run_state *state);

/* sensitivity.c: measures the mismatched pairs' sensitivity, until all are explained or it gives up. */
void measure_sensitivity(pf_ctx *cx, run_state *state);

/* confirm.c: switches the ops behind a mismatch or a failure to their reference kernels. Returns whether the
 * test must be run again. */
bool needs_rerun_on_reference(pf_ctx *cx, run_state *state);

#endif
