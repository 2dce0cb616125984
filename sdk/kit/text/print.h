/* Prints names and literals as the text form has them, so that kit/text/scan.h reads them back unchanged. */
#ifndef PF_KIT_PRINT_H
#define PF_KIT_PRINT_H

#include <pf.h>
#include <stdio.h>

/* In quotes, with \XX for each byte that is not printable ASCII, or is a quote or a backslash. */
void print_string(FILE *out, const char *bytes, size_t length);
/* In quotes only if it needs them. */
void print_name(FILE *out, const char *name);
/* The fewest digits that read back as the same double, or `single` float. It never looks like an integer. */
void print_float(FILE *out, double number, bool single);
/* An attribute's value. */
void print_literal(FILE *out, const pf_attr *attr);

/* All that `print` writes to its stream, as a scratch string. It runs in the C locale. Empty on failure. */
pf_bytes printed_text(pf_ctx *cx, void (*print)(FILE *out, void *arg), void *arg);
/* As print_literal. Scratch. */
const char *literal_text(pf_ctx *cx, const pf_attr *literal);

#endif
