/* What the parts of the rule file's reader share. */
#ifndef RULES_READER_H
#define RULES_READER_H

#include "kit/text/scan.h"
#include "rules.h"

typedef struct {
    const char *name;
    size_t value;
    bool is_final; /* it may not be defined again */
} value_name;

/* The rule being read has scratch tables of the largest size, until keep_rule copies them. */
typedef struct {
    pf_ctx *cx;
    scanner in;
    pf_plugin_source *source;
    rule rule;
    value_name names[MOST_RULE_VALUES];
    size_t name_count;
    bool is_type[MOST_RULE_VARIABLES];
    bool binding;  /* a name that is met for the first time stands for whatever is found there */
    bool optional; /* an unknown op is no error, and leaves the rule out */
    bool left_out;
    int depth;
} reader;

/* read_terms.c */
/* Copies that live as long as the host. A zero byte follows each. NULL on failure. */
void *keep_bytes(reader *r, const void *bytes, size_t size);
const char *keep_text(reader *r, const char *text);
/* Where the next token starts. */
const char *next_token(reader *r);
/* Fails, and leaves the scanner at the fault. */
PF_PRINTF(3) void fail_at(reader *r, const char *token, const char *format, ...);
/* Fails if a table of the rule is full. Returns whether another item may be added. */
bool check_limit(reader *r, size_t count, size_t most, const char *what);
size_t add_variable(reader *r, const char *name, bool is_type);
/* A literal, a variable or `_`. */
term read_term(reader *r);
const type_pattern *read_type(reader *r);
void read_conditions(reader *r);

/* read_ops.c */
size_t add_value(reader *r, rule_value value);
/* NULL if the rule has no such name. */
value_name *find_name(reader *r, const char *name);
void add_name(reader *r, value_name named);
/* Reads a side of a rule. Returns the value that it ends in without a name, or 0. */
size_t read_side(reader *r);
void replace_value_by(reader *r, size_t old, size_t replacement, const char *token);

/* plan.c: works out which ops the rewrite removes, and how to search for the pattern. */
void plan_rule(reader *r);

#endif
