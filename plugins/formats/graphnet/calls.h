/* The arguments of a function of `paddle._C_ops`. They are the operands and attributes of the op's PIR
 * mapping, so only their order has to be listed. */
#ifndef GRAPHNET_CALLS_H
#define GRAPHNET_CALLS_H

#include "kit/mappings/op_mappings.h"

#define CALL_PREFIX "paddle._C_ops."

/* What an argument is. Operands come in the signature's order. */
typedef enum {
    TENSOR_ARGUMENT = 'T', /* or a list of them, where the signature has one */
    INTS_ARGUMENT = 'I',   /* a tensor, or a list of integers and tensors of rank 0 */
    NUMBER_ARGUMENT = 'S', /* a tensor or a number */
    SIZES_ARGUMENT = 'L',  /* a list of tensors, which is one operand */
    ATTR_ARGUMENT = 0
} argument_kind;

typedef struct {
    argument_kind kind;
    const char *name; /* of an attribute, in PIR */
} argument;

typedef struct {
    bool known;
    const char *function;
    LIST(argument) arguments;
    const char *implied; /* a bool attribute that is always true and is no argument; or NULL */
    size_t returned;     /* how many of the op's results the function returns */
} call_form;

call_form call_form_of(pf_ctx *cx, const op_mapping *mapping);

/* An opaque op is named for its function. Its attribute `record` says what each argument is: the length of a
 * list of operands, or one of these. Argument N that is a literal is the attribute `argument_N`. The
 * attribute `result_lists` describes its results in the same way. */
#define OPAQUE_PREFIX "graphnet."
#define RECORD_ATTR "record"
#define RESULT_LISTS_ATTR "result_lists"
#define LITERAL_ATTR_FORMAT "argument_%zu"
enum { ONE_TENSOR = -1, A_LITERAL = -2, A_PLACE = -3 };

/* In Paddle 3.3 these two lack the argument `flatten`, and take None for the axis instead. */
#define ARG_EXTREMES "argmax argmin"
enum { AXIS_ARGUMENT = 1, FLATTEN_ARGUMENT = 3 };

/* Whether a function writes its first result over its first operand. */
bool works_in_place(const char *function);

#endif
