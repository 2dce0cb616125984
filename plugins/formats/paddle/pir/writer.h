/* The writer's state. It builds the file's JSON from origin records where they remain, and otherwise from
 * op mappings. */
#ifndef PIR_WRITER_H
#define PIR_WRITER_H

#include "kit/paddle/lifetimes.h"
#include "kit/paddle/weights.h"
#include "pir.h"

/* A value as the file has it. */
typedef struct {
    int64_t id;
    json_t *type; /* borrowed from the op that defines it */
} written;

typedef struct {
    pf_ctx *cx;
    document source; /* empty unless the graph was read from this format */
    table definers;  /* the source's ops, by their results' ids */
    table splitters; /* its splits, by their lists' ids */
    mapping_index mappings;
    lifetimes lives;
    int64_t version;
    bool unaliased; /* see UNALIASED_ATTR */
    name_list unmapped;

    written *values;        /* by value */
    table taken;            /* the ids in use, each with its value number */
    table unread_constants; /* by id */
    int64_t next_id;
    json_t *ops; /* of the block being written */
    int regions;
    weight_list weights;
} writer;

/* builder.c. Each call that takes JSON takes over its reference, and fails the context if it is NULL. */
void append(writer *w, json_t *array, json_t *item);
void put_member(writer *w, json_t *object, const char *key, json_t *value);
json_t *original_record(const writer *w, pf_op op);
/* Adds an op without operands or results to the block: a copy of `record`, or else a bare one with the tag.
 */
json_t *add_op(writer *w, json_t *record, const char *tag);
void add_attr(writer *w, json_t *op, file_type type, pf_attr attr);
/* A value as a single tensor, for an operand that cannot be a list. */
written written_tensor(writer *w, pf_value value);
void add_operand(writer *w, json_t *op, written operand);
/* `wanted` if it is free, or else a new id. Arguments have negative ones. */
int64_t take_id(writer *w, int64_t wanted, bool argument);
/* The type that the source declared, if it still matches the value, or else the value's own. */
json_t *type_for(writer *w, pf_value value, json_t *declared);
written add_result(writer *w, json_t *op, int64_t wanted_id, json_t *type);
/* Defines a value as an op's next result. `declared` is that result in the source, or NULL. */
void define_result(writer *w, json_t *op, pf_value value, const json_t *declared);
/* A value number, which two values share if Paddle may merge them as common subexpressions. */
int64_t value_number_of(const writer *w, int64_t id);
const char *copying_tag(written original);
/* Adds an op that copies, and gives its result. */
written add_copy(writer *w, written original);
written add_copy_as(writer *w, written original, json_t *type);

/* write.c: appends a block's ops to w->ops. */
void write_ops(writer *w, pf_block block);

/* write_blocks.c */
void write_regions(writer *w, json_t *made, pf_op op, const json_t *record);
void write_structural(writer *w, pf_op op, const char *tag);
/* The value, or a copy of it that Paddle cannot merge with any of those `seen`, and adds it to them. */
written made_distinct(writer *w, written value, table *seen);

/* write_op.c: any op but a weight, an input, an output, a loop, a branch or a yield. NULL if it needs none.
 */
json_t *write_op(writer *w, pf_op op);
/* Whether the op's operand is still the constant that was read from its own attributes. */
bool keeps_literals(const writer *w, pf_op op);
/* Whether overwriting or freeing a value at this op could be noticed. */
bool is_needed_after(const writer *w, pf_value value, pf_op op);

#endif
