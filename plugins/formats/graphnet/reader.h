/* The reader follows `forward` as Python would, with values of the graph in place of tensors. */
#ifndef GRAPHNET_READER_H
#define GRAPHNET_READER_H

#include "calls.h"
#include "sample.h"

/* What several tensors share after `a = b` or `a = b.detach()`, so that changing one in place changes all. */
typedef struct {
    pf_value overwritten_by;
    size_t overwrites;
} storage;

typedef enum {
    LITERAL_OBJECT, /* None has no kind */
    PLACE_OBJECT,
    TENSOR_OBJECT,
    LIST_OBJECT,  /* or a tuple */
    UNKEPT_OBJECT /* a result that the op of the vocabulary does not have; the literal says which */
} object_kind;

typedef struct object {
    object_kind kind;
    pf_value value; /* a tensor's, or the constant for a list of integers that a statement of its own made */
    pf_attr literal;
    storage *memory;
    size_t overwrites; /* of the memory, when `value` was made */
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
/* A copy under a value of its own, that shares the original's memory. */
object alias_of(pf_ctx *cx, const object *original);
void overwrite(const object *target, object *result);
bool is_none(const object *given);
/* A literal, or a list of numbers. Anything else has no kind. */
pf_attr attr_of_object(pf_ctx *cx, const object *given);
/* A tensor's present value. Numbers become a constant, a list with tensors in it a shape, and None none. */
pf_value value_of_object(pf_ctx *cx, const object *given);

/* evaluate.c */
object evaluate(reader *r, const py_node *expression);

/* read_call.c: `paddle._C_ops.function(arguments...)`. */
object read_call(reader *r, const char *function, const object *arguments, size_t count);

/* promotion.c: casts the operands of arithmetic to the type that Paddle computes it in. */
void promote_operands(pf_ctx *cx, const pf_schema *schema, value_list operands);

#endif
