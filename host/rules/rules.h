/* Rule files, which docs/rules.md describes: rewrites as data, and ops that are defined by other ops. */
#ifndef HOST_RULES_H
#define HOST_RULES_H

#include "plugin/registry.h"

enum { MOST_RULE_OPS = 48, MOST_RULE_VALUES = 192, MOST_RULE_VARIABLES = 32, MOST_RULE_PORTS = 30 };

typedef enum { TERM_ANY, TERM_LITERAL, TERM_VARIABLE, TERM_USES, TERM_RANK, TERM_IS_CONSTANT } term_kind;

/* An attribute's value, a constant's elements, a part of a type, or a side of a comparison. */
typedef struct {
    term_kind kind;
    pf_attr literal;
    size_t index; /* of the variable, or of the value that is asked about */
} term;

typedef struct {
    const char *text;
    bool whole; /* `dtype` is a variable that stands for all of the type */
    term dtype;
    bool more_axes; /* may come before these */
    int rank;
    term dims[PF_MAX_RANK];
} type_pattern;

/* Value 0 of a rule is the omitted operand. */
typedef struct {
    const char *label;        /* for messages */
    term elements;            /* of a constant that is spelt out */
    const type_pattern *type; /* or NULL */
    bool is_new;              /* the replacement makes it */
    bool is_result;           /* of an op of the rule */
    bool needed;              /* the replacement reads it */
    bool may_be_shared;       /* with readers outside the pattern */
    size_t reads;             /* by the pattern */
    size_t replacement;       /* or 0 */
} rule_value;

typedef struct {
    const pf_schema *schema;
    size_t operands[MOST_RULE_PORTS], operand_count;
    size_t first_result, result_count;
    const term *attrs; /* one for each of the schema's */
    size_t offset;     /* in the file */
    bool replaced;     /* it has a result that is */
    bool stays;        /* in the graph, after the rewrite */
} rule_op;

typedef enum { EQUAL, UNEQUAL, AT_MOST, AT_LEAST, BELOW, ABOVE } relation;

typedef struct {
    const char *text;
    term left, right;
    relation test;
} condition;

/* The search finds an op as the producer, or else as a reader, of a value that it has found before. */
typedef struct {
    size_t op, value;
    bool produces;
} search_step;

/* An op's definition is a rule with no pattern. Its operands are the values from 1 on, each followed in turn
 * by its results, which are the ones replaced; its attributes are the first variables. */
typedef struct rule {
    const char *place; /* FILE:LINE */
    rule_value *values;
    rule_op *ops; /* the pattern's, and then the replacement's; each after those that it reads */
    const char **variables;
    condition *conditions;
    search_step *search; /* for each op of the pattern, starting with its last */
    size_t value_count, op_count, pattern_size, variable_count, condition_count;
    size_t expanded_size; /* the replacement's ops, with each defined op spelt out */
} rule;

typedef struct {
    bool bound;
    pf_attr value;
    pf_type type; /* if it stands for a whole type */
    bool is_open; /* a size that only a run will tell */
} binding;

/* What a rule's ops, values and variables stand for in a graph. */
typedef struct {
    const rule *rule;
    pf_op ops[MOST_RULE_OPS];
    pf_value values[MOST_RULE_VALUES];
    binding variables[MOST_RULE_VARIABLES];
} match;

/* search.c: as a pattern in C does. It gives a reason only if the op came close. */
pf_status apply_rule(pf_ctx *cx, const rule *tried, pf_op op);

/* conditions.c: binds the variables of a match whose ops are found, or skips. */
pf_status check_conditions(pf_ctx *cx, match *found);

/* terms.c */
/* For a literal or a bound variable. */
pf_attr value_of_term(const match *found, const term *given);
/* Whether the term allows the value. A free variable is bound to it. */
bool unify(match *found, const term *wanted, pf_attr actual);
bool same_literals(const pf_attr *a, const pf_attr *b);
/* A number is a list of one, and a whole number a float. Anything else is left as it is. */
pf_attr literal_as(pf_ctx *cx, pf_attr literal, pf_attr_kind kind);
const char *literal_text(pf_ctx *cx, const pf_attr *literal);

/* replace.c: rewrites the graph, or skips. */
pf_status replace_match(pf_ctx *cx, match *found);

/* build.c: makes the replacement at the insertion point, and adds its values to the match. */
pf_status build_replacement(pf_ctx *cx, match *found);

/* sketch.c: a small graph apart, in which to try a replacement at any time. */
typedef struct {
    struct graph *graph;
    struct session *session;
    bool writing;
} sketch;

/* Makes a sketch current. Each begin needs its end, which frees it. */
sketch begin_sketch(pf_ctx *cx);
void end_sketch(pf_ctx *cx, sketch outer);
pf_value sketch_input(pf_ctx *cx, pf_type type);
/* The type that the replacement would give each value that it replaces, by value. Scratch; NULL on failure.
 */
const pf_type *foresee_types(pf_ctx *cx, const match *found);

/* meaning.c */
void add_defined_op(pf_ctx *cx, pf_op_def def, const rule *meaning);
/* NULL unless a rule file defines the op. */
const rule *meaning_of(pf_ctx *cx, const pf_schema *schema);
/* The host's own pass, expand_ops. */
void add_expanding_pass(pf_ctx *cx);

#endif
