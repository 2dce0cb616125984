/* Loading and saving, whatever the format. */
#ifndef HOST_IO_H
#define HOST_IO_H

#include "ir/graph.h"

/* load.c */
/* The format that a file's name stands for, or NULL. */
const pf_format *format_for_name(pf_ctx *cx, const char *path);
const char *known_extensions(pf_ctx *cx);
/* The file that a graph was read from, for messages. */
const char *graph_path(const graph *g);

/* save.c */
pf_status write_text_form(pf_ctx *cx, const char *path);
/* The format that would write this path. Fails if there is none. */
const pf_format *expect_writer(pf_ctx *cx, const char *path);

/* staging.c. Between these, pf_create_file writes under temporary names. */
typedef struct staging staging;
pf_status staging_begin(pf_ctx *cx);
/* Gives every file its name, `last` last, or after any failure none. */
pf_status staging_finish(pf_ctx *cx, const char *last);

#endif
