/* The reader's state. A file's variables are mutable; the reader tracks the SSA value that each holds. */
#ifndef LEGACY_READER_H
#define LEGACY_READER_H

#include "program.h"

typedef struct {
    const Pb__Var *declaration;
    pf_type type;
    int depth;            /* of the block that declares it */
    size_t reads, writes; /* by ops other than loops and branches */
    pf_value value;       /* what it holds at this point */
    pf_value placeholder; /* what it was read as before its write, in a file whose ops are out of order */
    const void *listed_by;
} variable;

typedef struct scope {
    Pb__Block *block;
    uint32_t index;
    int depth;
    const struct scope *outer; /* by nesting, since Paddle's own passes write wrong parent indices */
    table variables;
} scope;

typedef struct {
    pf_ctx *cx;
    Pb__Program *program;
    mapping_index mappings;
    scope *scopes;      /* by block */
    bool *has_gradient; /* by block */
    bool has_pylayer_gradient;
    const scope *here;
    pf_block block; /* where ops are being added */
    uint32_t op_index;
} reader;

/* scopes.c */
/* Declares every block's variables, and counts their reads and writes. */
pf_status survey_blocks(reader *r);
/* Whether it is a loop or a branch that the graph has a structural op for. */
bool is_control_flow(const reader *r, const Pb__Op *op);
/* Whether it is a PyLayer of a program for inference. Its forward block's ops are read in its place. */
bool is_inlined(const reader *r, const Pb__Op *op);
/* The block of a loop, a branch or such a PyLayer. */
const scope *inner_scope(const reader *r, const Pb__Op *op);
/* NULL for the name that stands for none, and on failure. */
variable *find_variable(const reader *r, const scope *from, const char *name);
pf_value read_variable(reader *r, const char *name);
/* Gives the value the variable's name and declared type. */
void write_variable(reader *r, variable *target, pf_value value);
void set_plain_origin(const reader *r, pf_op op);

/* read_op.c: any op but feed, fetch, a loop or a branch. */
void read_op(reader *r, Pb__Op *op);

/* read_hooks.c: the ops that need more than an op mapping can express. */
typedef struct {
    reader *r;
    Pb__Op *op;
    attr_list attrs; /* the file's */
    value_list operands;
} op_reading;

typedef struct {
    const char *name;
    bool (*prepare)(op_reading *reading); /* before anything is made; false leaves the op opaque */
    void (*adjust_operands)(op_reading *reading);
    pf_value (*adjust_result)(op_reading *reading, pf_value result);
    pf_value (*make_operand)(op_reading *reading); /* the operand that the op mapping has no slot for */
    const char *ignored_slots;                     /* the prefix of input slots that have no effect */
} read_hook;

const read_hook *find_read_hook(const char *name);
/* The constant that an op's attributes define, or none. */
pf_value read_literal(op_reading *reading);

#endif
