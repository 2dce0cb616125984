/* Reads a side of a rule: ops as the text form has them, whose operands may also be ops or constants. */
#include "kit/base/containers.h"
#include "reader.h"

size_t add_value(reader *r, rule_value value)
{
    if (!check_limit(r, r->rule.value_count, MOST_RULE_VALUES, "values in a rule"))
        return 0;
    value.label = keep_text(r, value.label);
    r->rule.values[r->rule.value_count] = value;
    return r->rule.value_count++;
}

value_name *find_name(reader *r, const char *name)
{
    for (size_t i = 0; i < r->name_count; i++)
        if (strcmp(r->names[i].name, name) == 0)
            return &r->names[i];
    return NULL;
}

void add_name(reader *r, value_name named)
{
    if (check_limit(r, r->name_count, MOST_RULE_VALUES, "names in a rule"))
        r->names[r->name_count++] = named;
}

static size_t read_named_value(reader *r, const char *token)
{
    const char *name = scan_name(&r->in);
    const value_name *named = find_name(r, name);
    if (named) {
        r->rule.values[named->value].needed |= !r->binding && !r->rule.values[named->value].is_new;
        return named->value;
    }
    if (!r->binding)
        fail_at(r, token, "nothing defines %%%s", name);
    size_t value = add_value(r, (rule_value){.label = pf_text(r->cx, "%%%s", name)});
    add_name(r, (value_name){name, value, true});
    return value;
}

static size_t read_constant(reader *r, const char *token)
{
    term elements = read_term(r);
    pf_attr_kind kind = elements.literal.kind;
    if (elements.kind == TERM_ANY || kind == PF_ATTR_STRING || kind == PF_ATTR_DTYPE)
        fail_at(r, token, "a constant is a number, a list of numbers or a variable");
    return add_value(r, (rule_value){"a constant", elements, .is_new = !r->binding});
}

static void read_type_of(reader *r, size_t index, const char *token)
{
    rule_value *value = &r->rule.values[index];
    const type_pattern *type = read_type(r);
    if (!index || value->type)
        fail_at(r, token, index ? "this value has a type already" : "an omitted operand has no type");
    else if (!r->binding && (!value->is_new || !value->elements.kind))
        fail_at(r, token, "only a new constant takes a type here; the rest are inferred");
    else
        value->type = type;
}

static const pf_schema *schema_named(reader *r, const char *name, const char *token)
{
    if (pf_check(r->cx))
        return NULL;
    const pf_ir *ir = pf_ir_of(r->cx);
    const pf_schema *schema = r->optional ? ir->find_schema(r->cx, name) : ir->require_schema(r->cx, name);
    if (schema &&
        (has_word("constant if while", name) || schema->def->traits & (PF_OP_EFFECTS | PF_OP_REGION)))
        pf_fail(r->cx, "a rule cannot hold %s, which has blocks or effects", name);
    if (pf_check(r->cx))
        r->in.at = token;
    r->left_out |= !schema;
    return schema;
}

static size_t attr_named(reader *r, const pf_schema *schema, const char *name, const char *token)
{
    LIST(const char *) names = {0};
    for (size_t i = 0; i < schema->attr_count; i++) {
        if (strcmp(schema->attrs[i].name, name) == 0)
            return i;
        PUSH(r->cx, names, schema->attrs[i].name);
    }
    if (!pf_check(r->cx))
        r->in.at = token;
    pf_fail_unknown(r->cx, pf_text(r->cx, "attribute of %s", schema->def->name), name,
                    (pf_words){names.at, names.len});
    return 0;
}

static void read_attr(reader *r, const pf_schema *schema, term *attrs, uint32_t *given)
{
    const char *token = next_token(r), *name = scan_name(&r->in);
    size_t i = schema ? attr_named(r, schema, name, token) : 0;
    if (schema && *given >> i & 1)
        fail_at(r, token, "%s is given twice", name);
    scan_expect(&r->in, "=");
    token = next_token(r);
    term value = read_term(r);
    if (!schema || pf_check(r->cx))
        return;
    pf_attr_kind kind = schema->attrs[i].kind;
    if (value.kind == TERM_LITERAL && literal_as(r->cx, value.literal, kind).kind != kind)
        fail_at(r, token, "%s is of kind %s, not %s", name, pf_attr_kind_name(kind),
                pf_attr_kind_name(value.literal.kind));
    attrs[i] = value;
    *given |= 1U << i;
}

/* An attribute that is left out has its default, so that no rule drops a setting by oversight. */
static const term *read_attrs(reader *r, const pf_schema *schema, const char *token)
{
    size_t count = schema ? schema->attr_count : 0;
    term *attrs = r->source->allocate(r->cx, count * sizeof *attrs);
    uint32_t given = 0;
    bool open = false, braced = scan_accept(&r->in, "{");
    for (size_t i = 0; attrs && braced && scan_more(&r->in, i, "}"); i++)
        if (r->binding && scan_accept(&r->in, "*"))
            open = true;
        else
            read_attr(r, schema, attrs, &given);
    for (size_t i = 0; attrs && !open && i < count; i++) {
        if (given >> i & 1)
            continue;
        if (schema->required_attrs >> i & 1)
            fail_at(r, token, "%s needs the attribute %s%s", schema->def->name, schema->attrs[i].name,
                    r->binding ? ", which may be a variable or _" : "");
        /* `release` only records which Paddle wrote the op, so a pattern matches any value of it. */
        if (!r->binding || strcmp(schema->attrs[i].name, "release") != 0)
            attrs[i] = (term){TERM_LITERAL, schema->attrs[i]};
    }
    return attrs;
}

/* Operands that are optional, and results, may be left off the end. */
static void complete_from_signature(reader *r, rule_op *op, const char *token)
{
    const pf_schema *schema = op->schema;
    while (!schema->operand_lists && op->operand_count < schema->operand_count &&
           op->operand_count < MOST_RULE_PORTS && schema->optional_operands >> op->operand_count & 1)
        op->operand_count++;
    if (!schema->result_lists && op->result_count < schema->result_count)
        op->result_count = schema->result_count;
    size_t single_operands = schema->operand_count - (size_t)__builtin_popcount(schema->operand_lists);
    bool fits =
        schema->operand_lists ? op->operand_count >= single_operands : op->operand_count == single_operands;
    for (size_t i = 0; fits && !schema->operand_lists && i < op->operand_count; i++)
        fits = op->operands[i] || schema->optional_operands >> i & 1;
    if (!fits || (!schema->result_lists && op->result_count > schema->result_count))
        fail_at(r, token, "the %s do not fit %s, which is: %s", fits ? "results" : "operands",
                schema->def->name, schema->def->signature);
}

static size_t read_expression(reader *r, size_t result_count);

static size_t read_op(reader *r, size_t result_count, const char *token)
{
    const char *name = scan_name(&r->in);
    rule_op op = {.schema = schema_named(r, name, token),
                  .result_count = result_count,
                  .offset = (size_t)(token - r->in.start)};
    scan_expect(&r->in, "(");
    while (scan_more(&r->in, op.operand_count, ")") &&
           check_limit(r, op.operand_count, MOST_RULE_PORTS, "operands"))
        op.operands[op.operand_count++] = read_expression(r, 1);
    op.attrs = read_attrs(r, op.schema, token);
    if (op.schema)
        complete_from_signature(r, &op, token);
    op.first_result = r->rule.value_count;
    for (size_t i = 0; i < op.result_count; i++)
        add_value(r, (rule_value){pf_text(r->cx, "the result of %s", name), .is_new = !r->binding,
                                  .is_result = true});
    if (!check_limit(r, r->rule.op_count, MOST_RULE_OPS, "ops in a rule"))
        return 0;
    r->rule.ops[r->rule.op_count++] = op;
    return op.first_result;
}

static bool starts_op(reader *r)
{
    scanner ahead = r->in;
    return is_plain_name((char[]){scan_peek(&ahead), 0}) && !scan_keyword(&ahead, "true") &&
           !scan_keyword(&ahead, "false");
}

/* Returns its first value. Any others follow that one. */
static size_t read_expression(reader *r, size_t result_count)
{
    const char *token = next_token(r);
    size_t value = 0, ops = r->rule.op_count;
    if (!check_limit(r, (size_t)r->depth, MOST_RULE_OPS, "ops in a rule"))
        return 0;
    r->depth++;
    if (scan_accept(&r->in, "%"))
        value = read_named_value(r, token);
    else if (scan_keyword(&r->in, "constant"))
        value = read_constant(r, token);
    else if (!scan_keyword(&r->in, "_"))
        value = starts_op(r) ? read_op(r, result_count, token) : read_constant(r, token);
    r->depth--;
    if (result_count > 1 && ops == r->rule.op_count)
        fail_at(r, token, "only an op has several results");
    for (size_t i = 0; i < result_count && scan_accept(&r->in, i ? "," : ":"); i++)
        read_type_of(r, value + i, token);
    return pf_check(r->cx) ? 0 : value;
}

void replace_value_by(reader *r, size_t old, size_t replacement, const char *token)
{
    rule_value *value = &r->rule.values[old];
    if (value->needed)
        fail_at(r, token, "%s cannot be both read and replaced", value->label);
    if (value->replacement)
        fail_at(r, token, "%s is replaced twice", value->label);
    value->replacement = replacement;
}

/* To define a result of the pattern again is to replace it. */
static void define(reader *r, const char *name, size_t value, const char *token)
{
    value_name *named = find_name(r, name);
    if (!named) {
        add_name(r, (value_name){name, value, !r->binding || !r->rule.values[value].is_result});
        r->rule.values[value].label = keep_text(r, pf_text(r->cx, "%%%s", name));
    } else if (r->binding || named->is_final) {
        fail_at(r, token, "%%%s already stands for another value", name);
    } else {
        replace_value_by(r, named->value, value, token);
        *named = (value_name){name, value, true};
    }
}

static bool starts_definition(reader *r)
{
    scanner ahead = r->in;
    if (!scan_accept(&ahead, "%") || !is_name_next(&ahead))
        return false;
    scan_name(&ahead);
    return !scan_accept(&ahead, "=>") && (scan_accept(&ahead, "=") || scan_accept(&ahead, ","));
}

static size_t read_value(reader *r, size_t result_count)
{
    const char *token = next_token(r);
    size_t value = read_expression(r, result_count);
    if (!value)
        fail_at(r, token, "only an operand can be omitted");
    return value;
}

static void read_definition(reader *r)
{
    const char *names[MOST_RULE_PORTS], *tokens[MOST_RULE_PORTS];
    size_t count = 0;
    for (; scan_more(&r->in, count, "=") && check_limit(r, count, MOST_RULE_PORTS, "results"); count++) {
        tokens[count] = next_token(r);
        scan_expect(&r->in, "%");
        names[count] = scan_name(&r->in);
    }
    size_t first = read_value(r, count);
    for (size_t i = 0; i < count && !pf_check(r->cx); i++)
        define(r, names[i], first + i, tokens[i]);
}

static bool ends_side(reader *r)
{
    static const char *const KEYWORDS[] = {"if", "rule", "optional", "op"};
    scanner ahead = r->in;
    for (size_t i = 0; i < PF_COUNT(KEYWORDS); i++)
        if (scan_keyword(&ahead, KEYWORDS[i]))
            return true;
    return !scan_peek(&ahead) || scan_accept(&ahead, "=>");
}

size_t read_side(reader *r)
{
    if (ends_side(r))
        scan_fail(&r->in, "an op or a value");
    while (starts_definition(r))
        read_definition(r);
    return ends_side(r) ? 0 : read_value(r, 1);
}
