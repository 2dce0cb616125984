/* The text form of a graph, .pfir, which docs/formats.md describes. */
#ifndef HOST_TEXT_H
#define HOST_TEXT_H

#include <pf.h>
#include <stdio.h>

enum { TEXT_VERSION = 1, TEXT_WEIGHT_ALIGNMENT = 64 };

/* Prints the current graph. With the name of a weight file, weights are given their offsets in it: each at
 * the next aligned place, in the order printed. */
pf_status print_graph(pf_ctx *cx, FILE *out, const char *weight_file);
/* An attribute's value. */
void print_literal(FILE *out, const pf_attr *attr);
bool is_text_form(pf_bytes content);
pf_status parse_graph(pf_ctx *cx, const pf_source *source);
/* Reads only the header into the current graph. Returns the path of the weight file that it names, or NULL.
 */
const char *parse_weight_file(pf_ctx *cx, const pf_source *source);

#endif
