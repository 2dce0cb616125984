/* A scanner for the tokens of the text form, which rule files share: names, literals and types. Each call
 * skips blanks and `;` comments first. A call that does not find what it expects fails the context. */
#ifndef PF_KIT_SCAN_H
#define PF_KIT_SCAN_H

#include <pf.h>

typedef struct {
    pf_ctx *cx;
    const char *start, *at, *end;
    bool reads_unsigned; /* an integer is the bits of a uint64 */
} scanner;

/* The text need not end in a zero byte. A UTF-8 byte order mark is skipped. */
scanner scanner_over(pf_ctx *cx, const char *text, size_t size);
/* Of the current position, from 1. */
int scanner_line(const scanner *in);
int scanner_column(const scanner *in);

/* The next character, or 0 at the end and after a failure. */
char scan_peek(scanner *in);
/* Each consumes its token if that comes next, and returns whether it did. */
bool scan_accept(scanner *in, const char *punctuation);
bool scan_keyword(scanner *in, const char *word);
/* Consumes the token, or fails. */
void scan_expect(scanner *in, const char *punctuation);
/* Fails with "expected EXPECTED, found TOKEN". */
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
/* Converts an int to a float, or ints to floats, if that is the kind wanted. Anything else is unchanged. */
pf_attr convert_literal(pf_ctx *cx, pf_attr literal, pf_attr_kind wanted);
/* Consumes an element type such as f32, if one comes next. */
bool scan_dtype(scanner *in, pf_dtype *dtype);
/* Such as f32[?,3], as pf_type_text prints it. */
pf_type scan_type(scanner *in);

#endif
