/* One run of two paired graphs on one set of inputs. */
#ifndef HOST_TRIAL_H
#define HOST_TRIAL_H

#include "compare/evidence.h"
#include "compare/lockstep.h"

typedef struct {
    const char *refusal; /* why the first graph does not take the inputs, or NULL; scratch, as are these: */
    const char *difference; /* the first, or NULL */
    const char *value;      /* the name of the value that shows it, or NULL */
    double worst;           /* the largest error, as a share of its bound */
} trial;

/* The graphs in `runs` are labelled with the numbers of their pairs. If they agree, adds to `findings`. */
trial run_trial(pf_ctx *cx, const pairing *paired, lockstep *runs, double tolerance, finding *findings);

#endif
