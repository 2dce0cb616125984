/* A forms file lists the forms of each op that a reader is shown to get right. docs/forms.md describes its
 * format. */
#ifndef FIT_TARGET_FORMS_H
#define FIT_TARGET_FORMS_H

#include "kit/base/containers.h"

typedef struct {
    const char *takes; /* a list of TRAIT=VALUE|VALUE; NULL if no form was right */
    LIST(const char *) except;
    table unshown; /* caches the results of unshown_traits, by form */
} shown_forms;

typedef struct {
    table ops;         /* of shown_forms */
    const char *types; /* the op types that a release of Paddle registers; NULL for other readers */
} forms_file;

/* The result is in scratch memory. Returns NULL on failure. */
forms_file *read_forms_file(pf_ctx *cx, const char *path);
/* Returns the traits that make a form illegal, each after a blank, or "" for a legal form. */
const char *unshown_traits(pf_ctx *cx, shown_forms *shown, const char *form);

#endif
