/* One trial in progress, as trial.c and settle.c share it. */
#ifndef HOST_JUDGE_H
#define HOST_JUDGE_H

#include "compare/tolerance.h"
#include "compare/trial.h"

typedef struct {
    finding found;
    difference worst;
    double movement; /* what a nudge would excuse */
    bool reordered;  /* only its rows changed places */
    bool inexact;    /* the second graph went on from other bits than the first */
} probe;

typedef struct {
    const pairing *paired;
    lockstep *runs;
    double tolerance;
    probe *probes;
    id_list strays;         /* pairs that had to agree and did not, in the order of the run */
    const char *other_type; /* how the type or offsets of the first of them are wrong, if they are */
    double nudge, gain;     /* a nudge's size, and what its effect is multiplied by */
    bool nudges_all;        /* no input can be nudged, so every inner value is */
    noise source;
    size_t suspect; /* the pair that is being checked in isolation */
    bool confirmed;
} judge;

static inline bool must_agree(const judge *j, size_t number)
{
    return j->paired->pairs.at[number].kind != BY_PLACE;
}

static inline bool is_excused(const probe *one)
{
    return one->worst.error <= one->movement;
}

/* trial.c */
/* Unlike types, or unlike sequence offsets, are an infinite error. */
difference measure_pair(pf_ctx *cx, const judge *j, size_t number, const pf_tensor *expected,
                        const pf_tensor *actual);
const probe *first_unexcused(const judge *j);

/* settle.c */
/* Moves the ops behind a disagreement or a failure to their reference kernels. Returns whether to run again.
 */
bool settle_disagreement(pf_ctx *cx, judge *j);

#endif
