/* Decides whether one case holds. */
#ifndef TEST_CASES_JUDGE_H
#define TEST_CASES_JUDGE_H

#include "kit/commands/configuration.h"

typedef struct {
    const char *device; /* for cases that name none */
    long timeout;
    bool update, in_process;
    const char *work;   /* a temporary folder */
    const char *plugin; /* the folder of the case's plugin */
} trial;

/* A case that does not hold fails the context with a summary, and may give details. Returns whether its file
 * was rewritten. */
bool judge_case(pf_ctx *cx, const trial *how, const char *path, const char **details);

#endif
