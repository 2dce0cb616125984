/* The tokens that the text form and op signatures are made of. Each call skips blanks and comments first. */
#ifndef HOST_SCAN_H
#define HOST_SCAN_H

#include "base/context.h"

typedef struct {
    pf_ctx *cx;
    const char *start, *at, *end;
    bool reads_unsigned; /* an integer is the bits of a uint64 */
} scanner;

scanner scanner_over(pf_ctx *cx, const char *text, size_t size);
int scanner_line(const scanner *in);
int scanner_column(const scanner *in);

/* The next character, or 0 at the end and after a failure. */
char scan_peek(scanner *in);
bool scan_accept(scanner *in, const char *punctuation);
bool scan_keyword(scanner *in, const char *word);
void scan_expect(scanner *in, const char *punctuation);
pf_status scan_fail(scanner *in, const char *expected);
/* Steps through "a, b, c CLOSE": true while an item follows. `index` counts the items already read. */
bool scan_more(scanner *in, size_t index, const char *close);

/* Whether a name needs no quotes. */
bool is_plain_name(const char *name);
/* Whether scan_name would find a plain one. */
bool is_name_next(scanner *in);
/* A plain or quoted name. Scratch, and "" on failure. */
const char *scan_name(scanner *in);
/* A bool, an int or a float. */
pf_attr scan_number(scanner *in);
/* An attribute's value. Its items are scratch. An empty list comes as ints. */
pf_attr scan_literal(scanner *in);
/* Reads whole numbers as the floats that a schema wants. */
pf_attr convert_literal(pf_ctx *cx, pf_attr literal, pf_attr_kind wanted);
pf_type scan_type(scanner *in);

#endif
