/* Runs one case. */
#ifndef TEST_RUN_CASE_H
#define TEST_RUN_CASE_H

#include "kit/commands/configuration.h"

typedef struct {
    const char *device;      /* for cases that name none */
    pf_words device_options; /* of that device */
    long timeout;
    bool update, in_process;
    const char *work;   /* a temporary folder */
    const char *plugin; /* the folder of the case's plugin */
} test_options;

/* A case that does not pass fails the context with a summary, and may give details. Returns whether its file
 * was rewritten. */
bool run_case(pf_ctx *cx, const test_options *how, const char *path, const char **details);

#endif
