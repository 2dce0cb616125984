/* The text form of a graph, .pfir, which docs/formats.md describes. */
#ifndef PFIR_H
#define PFIR_H

#include <pf.h>

enum { TEXT_VERSION = 1 };

/* parse.c */
bool is_text_form(pf_bytes content);
pf_status parse_graph(pf_ctx *cx, const pf_source *source);
/* Reads only the header. Returns the path of the weight file that it names, or NULL. */
const char *parse_weight_file(pf_ctx *cx, const pf_source *source);

/* print.c: as pf_text_form.h describes them. */
const char *print_graph(pf_ctx *cx);
pf_status write_graph(pf_ctx *cx, const char *path);

#endif
