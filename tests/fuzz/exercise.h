/* What the fuzzers do with whatever a reader accepts. */
#ifndef TESTS_EXERCISE_H
#define TESTS_EXERCISE_H

#include <pf_host.h>

/* Loads, runs, cleans and writes the model, and aborts if what was written cannot be read. */
void exercise_model(pf_ctx *cx, const char *path, const char *params, size_t variety);

#endif
