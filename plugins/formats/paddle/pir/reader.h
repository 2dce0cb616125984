/* The reader's state. PIR is SSA already but for two things: an id may stand for a list of tensors, and an op
 * that works in place changes what an id holds. So each id stands for variables, and each variable holds a
 * value. */
#ifndef PIR_READER_H
#define PIR_READER_H

#include "pir.h"

typedef struct {
    pf_value value;
    pf_value placeholder; /* what it was read as before its write, in a file whose ops are out of order */
    int depth;            /* of the block that defines it */
    size_t reads;         /* by ops other than those that only group and ungroup */
    const void *listed_by;
} variable;

typedef LIST(variable *) variable_list;

typedef struct {
    const node *op;  /* that defines it; NULL for a block's argument */
    size_t position; /* among that op's results */
    const node *type;
    int depth;
    bool resolved, is_list;
    variable_list variables;
} symbol;

typedef struct {
    pf_ctx *cx;
    document file;
    mapping_index mappings;
    table symbols; /* by id */
    uint32_t next_op;
} reader;

/* symbols.c */
pf_status survey_symbols(reader *r);
/* NULL for id 0, and on failure. */
symbol *find_symbol(reader *r, int64_t id);
const symbol *operand_symbol(reader *r, const node *op, size_t i);
/* Appends what a symbol holds now: none for NULL, and one value for each element of a list. */
void read_symbol(reader *r, const symbol *source, value_list *values);
/* Gives a result's or argument's values their names and declared types. Returns how many it took. */
size_t define_symbol(reader *r, int64_t id, const pf_value *values);
/* The ops that only group and ungroup values. */
bool is_list_op(const node *op);

/* read_op.c: any op but those, a parameter, an input, an output, a loop or a branch. */
pf_op read_op(reader *r, const node *op);
bool is_onednn_op(const node *op);

#endif
