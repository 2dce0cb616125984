/* The rules of identity_clean, by subject. */
#ifndef IDENTITY_CLEAN_RULES_H
#define IDENTITY_CLEAN_RULES_H

#include <pf.h>

#define PASS "identity_clean"

/* Replaces an op by its first operand. */
pf_status forward_input(pf_ctx *cx, pf_op op);

void add_arithmetic_rules(pf_ctx *cx);
void add_cast_rules(pf_ctx *cx);
void add_layout_rules(pf_ctx *cx);

#endif
