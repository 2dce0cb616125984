/* Python's tokens, one at a time. */
#ifndef GRAPHNET_PYTHON_SCAN_H
#define GRAPHNET_PYTHON_SCAN_H

#include <pf.h>

typedef enum { TOKEN_END, TOKEN_WORD, TOKEN_LITERAL, TOKEN_MARK } token_kind;

typedef struct {
    pf_ctx *cx;
    const char *at, *end;
    int line, brackets;

    token_kind kind;  /* of the current token; TOKEN_END after any failure */
    const char *text; /* of a word or a mark, and otherwise "" */
    pf_attr literal;
    int indent;          /* -1 unless it starts a statement */
    const char *comment; /* the last one before it, or "" */
} scanner;

/* Returns a scanner that is at the first token. */
scanner scan_python(pf_ctx *cx, pf_bytes source);
void next_token(scanner *in);

#endif
