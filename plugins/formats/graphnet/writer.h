/* The writer's state. Each op becomes a statement, and each value a variable. */
#ifndef GRAPHNET_WRITER_H
#define GRAPHNET_WRITER_H

#include "calls.h"
#include "sample.h"

#define INDENT "        "

typedef struct {
    pf_ctx *cx;
    mapping_index mappings;
    name_list unmapped;
    const char **variables; /* by value */
    size_t *reads;          /* by value, in the statements so far */
    table taken;            /* the names in use */
    table next_numbers;     /* for the names that are made up, by stem */
} writer;

/* names.c */
/* Gives each value its original name, if Python allows it and no earlier value has it. */
void keep_names(writer *w);
/* A value's variable, which is STEM_N if it has no name yet. */
const char *variable_for(writer *w, pf_value value, const char *stem);
const char *new_variable(writer *w, const char *stem);
/* Joins the items with commas. */
const char *joined(pf_ctx *cx, name_list items);

/* write_call.c: the statements for any op but an input, a weight or an output. */
void write_op(writer *w, pf_op op);

#endif
