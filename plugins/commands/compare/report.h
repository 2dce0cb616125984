/* Reports a comparison, in words and as JSON. */
#ifndef COMPARE_REPORT_H
#define COMPARE_REPORT_H

#include <pf_compare.h>

/* On stderr. */
void print_comparison(pf_ctx *cx, const pf_comparison *result);
/* Scratch, and "" on failure. */
const char *comparison_json(pf_ctx *cx, const pf_comparison *result);

#endif
