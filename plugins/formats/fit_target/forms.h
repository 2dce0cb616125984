/* A forms file: the forms of each op that a reader is shown to get right. docs/targets.md has its format. */
#ifndef FIT_TARGET_FORMS_H
#define FIT_TARGET_FORMS_H

#include "kit/base/containers.h"

typedef struct {
    const char *takes; /* words NAME=VALUE|VALUE; NULL if no form was right */
    LIST(const char *) except;
    table unshown; /* what unshown_traits has found, by form */
} shown_forms;

typedef struct {
    table ops;         /* of shown_forms */
    const char *types; /* words: all that the reader registers, if it is a release of Paddle; or NULL */
} forms_file;

/* Scratch. NULL on failure. */
forms_file *read_forms_file(pf_ctx *cx, const char *path);
/* The words of a form that put it outside those shown, each after a blank; or "". */
const char *unshown_traits(pf_ctx *cx, shown_forms *shown, const char *form);

#endif
