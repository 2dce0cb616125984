/* The writer's state. It drafts a message for each op, then assigns a variable to each value, and then
 * declares the variables. */
#ifndef LEGACY_WRITER_H
#define LEGACY_WRITER_H

#include "kit/paddle/lifetimes.h"
#include "kit/paddle/weights.h"
#include "program.h"

typedef struct out_block out_block;

enum { NEVER_FILLED = INT32_MAX };

typedef struct {
    const char *name;
    Pb__Var *original; /* in the file that was read */
    int kind;          /* 0 until it is first used */
    pf_type type;
    pf_value holder;
    int filled_at;     /* the depth of the block that gave it its contents, or NEVER_FILLED */
    uint32_t taken_by; /* the number of the op that last chose it, which must not write it twice */
    pf_value fetched;  /* the value of the outputs that have this name, or none */
    bool fed, weight;
    int lod_level;
    out_block *declared_in; /* the innermost block around all its uses */
    const void *listed_in;
} variable;

typedef LIST(variable *) variable_list;

typedef struct {
    variable *var;
    int filled_at; /* at the time of this use; a loop may list as its inputs only variables that were filled
                      before it */
} use;
typedef LIST(use) use_list;

struct out_block {
    int index, depth;
    out_block *outer;
    Pb__Op *owner; /* the loop or branch */
    LIST(Pb__Op *) ops;
    use_list reads, writes;
};

typedef struct {
    char **place; /* of the variable's name in the message */
    pf_value value;
    pf_value overwritten; /* for a write: the operand whose variable it must reuse, or may if `optional` */
    bool optional;
    pf_type type; /* for a write without a value: the type to declare */
} variable_ref;

typedef struct {
    Pb__Op *message; /* NULL where the op needs none */
    LIST(variable_ref) reads;
    LIST(variable_ref) writes;
} draft;

typedef struct {
    Pb__Block *block;
    int outer;     /* the block that its outermost owner is in */
    Pb__Op *owner; /* set for just one of the blocks that the op holds */
} opaque_block;

typedef struct {
    pf_ctx *cx;
    Pb__Program *source; /* NULL unless the graph was read from this format */
    mapping_index mappings;
    lifetimes lives;
    draft *drafts; /* by op */
    name_list unmapped;
    bool has_sequences;

    table variables;
    variable_list used;     /* in order of first use */
    variable **variable_of; /* by value */
    bool *never_set;        /* by value: no op writes it on any path */
    bool *maybe_unset;      /* by value: on some path, no op has written it */
    const char **wanted;    /* by value: an output's name */
    size_t invented;
    weight_list weights;
    LIST(out_block *) blocks;
    LIST(opaque_block) opaque_blocks;
} writer;

/* Whether an op needs only a variable declaration, and no message. */
static inline bool is_declaration(pf_ctx *cx, pf_op op)
{
    return pf_op_is(cx, op, "undefined") || pf_op_is(cx, op, "create_array");
}

/* draft.c */
pf_status draft_ops(writer *w);
/* The message that an op was read from, or NULL. */
Pb__Op *original_message(const writer *w, pf_op op);

/* generate.c: drafts for ops that have no message to replay. */
void generate_constant(writer *w, pf_value constant, draft *made);
void generate_mapped(writer *w, pf_op op, const op_mapping *mapping, draft *made);
/* NULL on failure. */
Pb__Op *new_op(pf_ctx *cx, const char *type);
/* Adds a slot with space for `count` names, replacing any of that name. NULL on failure. */
char **put_slot(pf_ctx *cx, Pb__Op *op, bool output, const char *name, size_t count);

/* variables.c. Variables are never NULL unless the context has failed. */
void name_interface(writer *w);
variable *variable_named(writer *w, const char *name, int kind);
variable *variable_holding(writer *w, const char *name, pf_type type);
variable *new_variable(writer *w, pf_type type);
/* A variable for a value that `op` defines: the one with its name, if that is dead from `moment` on. */
variable *choose_variable(writer *w, pf_value value, pf_op op, uint32_t moment);
variable *variable_for_extra(writer *w, const variable_ref *extra, pf_op op);
void occupy(writer *w, variable *var, pf_value value, int filled_at);
/* Records a use of the variable in a block, and returns its name. */
char *record_use(writer *w, out_block *in, variable *var, bool written);

/* declare.c: fills each block's declarations, and the lists of outer variables that its loop or branch has.
 */
void declare_variables(writer *w, Pb__Block **blocks);

/* copies.c */
typedef struct {
    variable *to, *from;
} move;
typedef LIST(move) move_list;

void put_variable(writer *w, out_block *in, Pb__Op *op, bool written, const char *slot, variable *var);
void emit_unary(writer *w, out_block *in, Pb__Op *op, variable *x, variable *out);
void emit_copy(writer *w, out_block *in, variable *from, variable *to);
/* Adds a move unless the value is there already, or is undefined. */
void plan_move(writer *w, move_list *moves, variable *to, pf_value value);
/* Emits a parallel copy. A cycle of moves goes through a temporary variable. */
void emit_moves(writer *w, out_block *in, move_list moves);

/* emit_control_flow.c */
void emit_if(writer *w, out_block *in, pf_op op);
void emit_while(writer *w, out_block *in, pf_op op);

/* emit_opaque_blocks.c */
void emit_with_opaque_blocks(writer *w, out_block *in, pf_op op, const draft *made);
/* Appends the opaque blocks to the program's, whose array must have the capacity. */
void append_opaque_blocks(writer *w, Pb__Program *program);

/* emit.c */
/* NULL on failure. */
out_block *new_block(writer *w, out_block *outer);
void emit_ops(writer *w, out_block *in, pf_block block);
void emit_program(writer *w);

#endif
