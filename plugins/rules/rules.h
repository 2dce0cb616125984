/* Rule files, which docs/rules.md describes: rewrites as data, and ops that are defined by other ops. */
#ifndef RULES_H
#define RULES_H

#include <pf_ir.h>
#include <pf_language.h>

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
    bool is_variable; /* `dtype` is a variable that stands for the entire type */
    term dtype;
    bool more_axes; /* any number of axes may come before `dims` */
    int rank;
    term dims[PF_MAX_RANK];
} type_pattern;

/* Value 0 of a rule is the omitted operand. */
typedef struct {
    const char *label;        /* for messages */
    term elements;            /* if it is a constant that the rule writes out */
    const type_pattern *type; /* or NULL */
    bool is_new;              /* the replacement makes it */
    bool is_result;           /* of an op of the rule */
    bool needed;              /* the replacement reads it */
    bool may_be_shared;       /* it may have users outside the pattern */
    size_t reads;             /* its uses inside the pattern */
    size_t replacement;       /* the value that replaces it, or 0 */
} rule_value;

typedef struct {
    const pf_schema *schema;
    size_t operands[MOST_RULE_PORTS], operand_count;
    size_t first_result, result_count;
    const term *attrs; /* one for each of the schema's */
    size_t offset;     /* in the file */
    bool replaced;     /* one of its results is replaced */
    bool stays;        /* it is still in the graph after the rewrite */
} rule_op;

typedef enum { EQUAL, UNEQUAL, AT_MOST, AT_LEAST, BELOW, ABOVE } relation;

typedef struct {
    const char *text;
    term left, right;
    relation test;
} condition;

/* The search finds an op as the producer, or else as a user, of a value that it has found before. */
typedef struct {
    size_t op, value;
    bool produces;
} search_step;

/* An op's decomposition is a rule with no pattern. The op's operands are the values from 1 on, and then come
 * its results, which the rule replaces. Its attributes are the first variables. */
typedef struct rule {
    const char *place; /* FILE:LINE */
    rule_value *values;
    rule_op *ops; /* the pattern's, and then the replacement's; each after those that it reads */
    const char **variables;
    condition *conditions;
    search_step *search; /* for each op of the pattern, starting with its last */
    size_t value_count, op_count, pattern_size, variable_count, condition_count;
    size_t expanded_size; /* the replacement's ops, with each defined op expanded */
} rule;

typedef struct {
    bool bound;
    pf_attr value;
    pf_type type;    /* if it stands for a whole type */
    bool is_dynamic; /* it stands for a dynamic dimension */
} binding;

/* What a rule's ops, values and variables stand for in a graph. */
typedef struct {
    const rule *rule;
    pf_op ops[MOST_RULE_OPS];
    pf_value values[MOST_RULE_VALUES];
    binding variables[MOST_RULE_VARIABLES];
    char mismatch[256]; /* why the latest attempt failed */
} match;

/* read.c */
pf_status load_rule_file(pf_ctx *cx, pf_plugin_source *source);

/* search.c */
/* The pattern of every rule, which is its user data. It gives a reason only if the op nearly matched. */
pf_status apply_rule(pf_ctx *cx, pf_op op);
/* Records why a match failed, and returns PF_SKIPPED. */
PF_PRINTF(2) pf_status mismatch(match *found, const char *format, ...);

/* conditions.c: binds the variables of a match whose ops are found, or skips. */
pf_status check_conditions(pf_ctx *cx, match *found);

/* terms.c */
/* For a literal or a bound variable. */
pf_attr value_of_term(const match *found, const term *given);
/* Whether the term allows the value. A free variable is bound to it. */
bool unify(match *found, const term *wanted, pf_attr actual);
bool same_literals(const pf_attr *a, const pf_attr *b);
/* Converts between a number and a list of one, and from integers to floats. Anything else is unchanged. */
pf_attr literal_as(pf_ctx *cx, pf_attr literal, pf_attr_kind kind);

/* replace.c: rewrites the graph, or skips. */
pf_status replace_match(pf_ctx *cx, match *found);

/* build.c: makes the replacement at the insertion point, and adds its values to the match. */
pf_status build_replacement(pf_ctx *cx, match *found);

/* scratch_graph.c */
/* The types that the replacement would give the values that it replaces, indexed by value. Scratch. If it
 * cannot be built, returns NULL with the cause in `error`, and leaves the context usable. */
const pf_type *infer_replacement(pf_ctx *cx, const match *found, const char **error);

/* defined_ops.c */
pf_status add_defined_op(pf_ctx *cx, const pf_plugin_source *source, pf_op_def def,
                         const rule *decomposition);
/* NULL unless a rule file defines the op. */
const rule *decomposition_of(const pf_schema *schema);

#endif
