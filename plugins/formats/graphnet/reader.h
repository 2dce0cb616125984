/* The reader interprets `forward` as Python would, with the graph's values in place of tensors. */
#ifndef GRAPHNET_READER_H
#define GRAPHNET_READER_H

#include "calls.h"
#include "sample.h"

/* The memory that tensors share after `a = b` or `a = b.detach()`, so that changing one in place changes
 * all. */
typedef struct {
    pf_value overwritten_by;
    size_t overwrites;
} storage;

typedef enum {
    LITERAL_OBJECT, /* None has no kind */
    PLACE_OBJECT,
    TENSOR_OBJECT,
    LIST_OBJECT,   /* or a tuple */
    DROPPED_OBJECT /* a result that the op's schema does not have; the literal names it */
} object_kind;

typedef struct object {
    object_kind kind;
    pf_value value; /* of a tensor; or the constant for a list of integers that has its own statement */
    pf_attr literal;
    storage *memory;
    size_t overwrites; /* how often the memory had been overwritten when `value` was made */
    LIST(struct object) items;
} object;

typedef struct {
    pf_ctx *cx;
    mapping_index mappings;
    table variables;          /* objects by name; NULL once deleted */
    const py_node *statement; /* being read */
    size_t unpacked;          /* how many names its list is later unpacked to, or 0 */
} reader;

/* objects.c */
object tensor_object(pf_ctx *cx, pf_value value);
object list_of_tensors(pf_ctx *cx, pf_op op, pf_range results);
/* A tensor object that has a value of its own, but shares the original's memory. */
object alias_of(pf_ctx *cx, const object *original);
void overwrite(const object *target, object *result);
bool is_none(const object *given);
/* Converts a literal, or a list of numbers. Anything else gives PF_ATTR_NONE. */
pf_attr attr_of_object(pf_ctx *cx, const object *given);
/* A tensor's current value. Numbers become a constant, a list that holds tensors becomes a shape, and None
 * gives no value. */
pf_value value_of_object(pf_ctx *cx, const object *given);

/* evaluate.c */
object evaluate(reader *r, const py_node *expression);

/* read_call.c: `paddle._C_ops.function(arguments...)`. */
object read_call(reader *r, const char *function, const object *arguments, size_t count);

/* promotion.c: casts the operands of arithmetic to the type that Paddle computes it in. */
void promote_operands(pf_ctx *cx, const pf_schema *schema, value_list operands);

#endif
