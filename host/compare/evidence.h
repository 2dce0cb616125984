/* Whether runs that agreed could have shown each thing that sets the second graph apart from the first. */
#ifndef HOST_EVIDENCE_H
#define HOST_EVIDENCE_H

#include "compare/pairing.h"

/* What the runs so far have shown of a pair. */
typedef struct {
    bool compared;
    bool strayed;   /* beyond its bound */
    bool telling;   /* it agreed where agreeing means something */
    bool clear;     /* telling, and well above the bound's floor */
    bool tolerated; /* it agreed only thanks to --tolerance */
    bool has_elements;
} finding;

typedef struct {
    const char *reason; /* NULL if there is none; scratch */
    uint32_t block;     /* of the second graph, if the doubt is that it never ran */
} doubt;

/* `entered` says which blocks of the second graph ran. NULL means that it did not run as it is stored. */
doubt find_doubt(pf_ctx *cx, const pairing *paired, const finding *findings, const bool *entered);

#endif
