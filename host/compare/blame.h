/* `opt --verify`: checks a pipeline's result, and on a difference finds its cause and saves a reproducer. */
#ifndef HOST_BLAME_H
#define HOST_BLAME_H

#include "compare/compare.h"

typedef enum { A_PASS, THE_WRITER, THE_PASSES } culprit_kind;

/* Its strings are scratch. */
typedef struct {
    culprit_kind kind;
    const char *pass;
    long round;           /* of the innermost repeat around the pass; 0 outside any */
    const char *title;    /* says all three */
    comparison shown;     /* by it alone */
    const char *folder;   /* of the reproducer; NULL if none could be saved */
    const char **command; /* that shows the fault again, ending in NULL */
} culprit;

/* Compares `original` with the current graph, which `steps` made of it, as that is written and read again.
 * Fills in `found` if they differ. */
comparison verify_pipeline(pf_ctx *cx, const request *asked, pf_graph original, const json_t *steps,
                           culprit *found);

/* reproducer.c. `steps` show the fault on the current graph. */
void save_reproducer(pf_ctx *cx, const request *asked, const json_t *steps, culprit *found);
void print_culprit(pf_ctx *cx, const culprit *found);
/* Adds "culprit" and "reproducer" to a comparison's object. */
void add_culprit(json_t *object, const culprit *found);

#endif
