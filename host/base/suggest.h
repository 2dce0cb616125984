/* Finds the name that a misspelt one was meant to be. */
#ifndef HOST_SUGGEST_H
#define HOST_SUGGEST_H

#include <pf.h>

typedef struct {
    const char *typed;
    const char *nearest;
    size_t distance;
} suggestion;

void consider_candidate(suggestion *best, const char *candidate);
/* Fails with "no KIND named 'TYPED'", and the nearest candidate. */
pf_status fail_unknown(pf_ctx *cx, const char *kind, const suggestion *best);

#endif
