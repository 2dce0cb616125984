/* Draws a graph with Graphviz. */
#ifndef DRAW_H
#define DRAW_H

#include "kit/cut/division.h"

typedef struct {
    const outline *model;
    division parts;
    size_t first, end; /* the positions to draw */
} picture;

/* dot.c. Appends the picture to the file that was last created. */
pf_status write_dot(const picture *wanted);

/* labels.c. Each is scratch, and may stand between quotes in Graphviz's language. */
const char *value_label(pf_ctx *cx, pf_value value);
/* Its name, its constant operands and its results. */
const char *op_label(pf_ctx *cx, pf_op op);
const char *attributes_label(pf_ctx *cx, pf_op op);

#endif
