/* What the manifests say about each format's file names. All of it is scratch. */
#ifndef MODEL_FILES_H
#define MODEL_FILES_H

#include "kit/base/containers.h"

#include <pf_file_hooks.h>

/* The keys of a format's manifest entry, as docs/formats.md describes them. */
typedef struct {
    const char *name;
    pf_words extensions, files, beside, weights;
    bool lossless;
} format_entry;

typedef LIST(format_entry) format_list;

/* formats.c */
/* The usable formats, in search order. */
format_list list_formats(pf_ctx *cx);
/* An entry with no names if the format is not listed. */
format_entry find_format(format_list formats, const char *name);
/* A file in the graph's folder. A name that starts with a dot takes the place of the graph's extension. */
const char *file_of_graph(pf_ctx *cx, const char *graph_file, const char *name);

/* names.c */
extern const pf_file_names_api FILE_NAMES;

/* neighbours.c */
extern const pf_write_guard_api WRITE_GUARD;

#endif
