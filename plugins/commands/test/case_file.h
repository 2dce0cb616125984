/* A case: a graph in the text form, with directives in its comments. docs/commands.md lists them. */
#ifndef TEST_CASE_FILE_H
#define TEST_CASE_FILE_H

#include "kit/commands/configuration.h"

/* All of it is scratch. */
typedef struct {
    const char *graph;
    const char *expected;        /* NULL: the graph must stay as it is */
    const char *passes, *device; /* or NULL */
    word_list options;
    bool only_run, no_numbers;
} case_file;

pf_status read_case(pf_ctx *cx, const char *path, case_file *read);
pf_status write_case(pf_ctx *cx, const char *path, const char *graph, const char *expected);
/* A graph that Passforge wrote, without the line that names its weight file. */
const char *read_result(pf_ctx *cx, const char *path);

/* Fills each weight of the current graph that has no elements with seeded noise. */
pf_status fill_weights(pf_ctx *cx);

#endif
