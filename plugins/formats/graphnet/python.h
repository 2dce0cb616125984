/* The part of Python that samples are written in: classes, functions and straight-line statements. All memory
 * is scratch. */
#ifndef GRAPHNET_PYTHON_H
#define GRAPHNET_PYTHON_H

#include "kit/base/containers.h"

typedef enum {
    PY_NAME,
    PY_LITERAL, /* a number, a string, True, False, or None, which has no kind */
    PY_LIST,
    PY_TUPLE,
    PY_MEMBER,        /* object.text */
    PY_CALL,          /* function(arguments...) */
    PY_KEYWORD,       /* text=value */
    PY_INDEX,         /* object[index] */
    PY_OPERATOR,      /* left text right */
    PY_LAMBDA,        /* parameters, body */
    PY_CONDITIONAL,   /* value if condition else other */
    PY_COMPREHENSION, /* [value for text in list] */
    PY_ASSIGN,        /* target = value */
    PY_DEL,
    PY_RETURN,
    PY_DEF,   /* parameters, statements... */
    PY_CLASS, /* statements... */
    PY_PASS   /* and imports */
} py_kind;

typedef struct py_node {
    py_kind kind;
    int line;
    const char *text;
    pf_attr literal;
    const char *comment; /* the one before a statement, or "" */
    LIST(const struct py_node *) parts;
} py_node;

/* python_parse.c: a file's statements, as the parts of a class without a name. Never NULL. */
const py_node *parse_python(pf_ctx *cx, pf_bytes source);
/* "paddle._C_ops.add" for that expression, and "" for any that is not a chain of names. */
const char *dotted_name(pf_ctx *cx, const py_node *node);
/* The value of a literal or of float("..."). Any other expression has no kind. */
pf_attr literal_of(pf_ctx *cx, const py_node *node);

/* python_text.c */
/* Appends to the file being written. */
PF_PRINTF(2) void emit(pf_ctx *cx, const char *format, ...);
/* The expression for an attribute's value. */
const char *python_literal(pf_ctx *cx, pf_attr value);
/* A tensor's elements, with commas between them. */
const char *python_elements(pf_ctx *cx, const pf_tensor *tensor);
/* Whether a variable may have this name without hiding anything that a sample uses. */
bool is_usable_name(const char *name);

#endif
