/* Reads the parts of a rule that are not ops: literals, variables, types and conditions. */
#include "reader.h"

#include <stdio.h>

void *keep_bytes(reader *r, const void *bytes, size_t size)
{
    void *copy = r->source->allocate(r->cx, size + 1);
    return copy && size ? memcpy(copy, bytes, size) : copy;
}

const char *keep_text(reader *r, const char *text)
{
    return keep_bytes(r, text, strlen(text));
}

const char *next_token(reader *r)
{
    scan_peek(&r->in);
    return r->in.at;
}

void fail_at(reader *r, const char *token, const char *format, ...)
{
    if (pf_check(r->cx))
        return;
    char message[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    pf_fail(r->cx, "%s", message);
    r->in.at = token;
}

bool check_limit(reader *r, size_t count, size_t most, const char *what)
{
    if (count >= most)
        pf_fail(r->cx, "there may be at most %zu %s", most, what);
    return !pf_check(r->cx);
}

/* What has been read since the token, without the blanks and comments that the scanner has looked past. */
static const char *text_since(reader *r, const char *token)
{
    const char *text = pf_text(r->cx, "%.*s", r->in.at > token ? (int)(r->in.at - token) : 0, token);
    size_t length = strcspn(text, ";\r\n");
    while (length && text[length - 1] == ' ')
        length--;
    return keep_bytes(r, text, length);
}

size_t add_variable(reader *r, const char *name, bool is_type)
{
    if (!check_limit(r, r->rule.variable_count, MOST_RULE_VARIABLES, "variables in a rule"))
        return 0;
    r->is_type[r->rule.variable_count] = is_type;
    r->rule.variables[r->rule.variable_count] = keep_text(r, name);
    return r->rule.variable_count++;
}

static term variable_named(reader *r, const char *name, bool is_type, const char *token)
{
    size_t i = 0;
    while (!pf_check(r->cx) && i < r->rule.variable_count && strcmp(r->rule.variables[i], name) != 0)
        i++;
    if (i == r->rule.variable_count && !r->binding)
        fail_at(r, token, "nothing gives $%s a value", name);
    else if (i < r->rule.variable_count && r->is_type[i] != is_type)
        fail_at(r, token, "$%s stands for a whole type in one place, and not in another", name);
    return (term){TERM_VARIABLE, .index = i < r->rule.variable_count ? i : add_variable(r, name, is_type)};
}

static term wildcard(reader *r, const char *token)
{
    if (!r->binding)
        fail_at(r, token, "only a pattern may leave this open");
    return (term){TERM_ANY};
}

term read_term(reader *r)
{
    const char *token = next_token(r);
    if (scan_keyword(&r->in, "_"))
        return wildcard(r, token);
    if (scan_accept(&r->in, "$"))
        return variable_named(r, scan_name(&r->in), false, token);
    pf_attr literal = scan_literal(&r->in);
    if (literal.kind >= PF_ATTR_STRING && !pf_check(r->cx))
        literal.items = keep_bytes(r, literal.items, pf_attr_byte_count(&literal));
    return (term){TERM_LITERAL, literal};
}

static term read_size(reader *r)
{
    const char *token = next_token(r);
    if (scan_accept(&r->in, "?"))
        return wildcard(r, token);
    if (scan_peek(&r->in) == 's') /* a symbol, as the text form prints it */
        return variable_named(r, scan_name(&r->in), false, token);
    term size = read_term(r);
    if (size.kind == TERM_LITERAL && (size.literal.kind != PF_ATTR_INT || size.literal.integer < 0))
        fail_at(r, token, "a size is a non-negative integer, '?' or a variable");
    return size;
}

static void read_sizes(reader *r, type_pattern *type)
{
    scan_expect(&r->in, "[");
    const char *token = next_token(r);
    type->more_axes = scan_accept(&r->in, "*");
    if (type->more_axes)
        wildcard(r, token);
    while (scan_more(&r->in, (size_t)type->rank + type->more_axes, "]") &&
           check_limit(r, (size_t)type->rank, PF_MAX_RANK, "axes"))
        type->dims[type->rank++] = read_size(r);
}

const type_pattern *read_type(reader *r)
{
    type_pattern type = {0};
    const char *token = next_token(r);
    if (scan_accept(&r->in, "$")) {
        const char *name = scan_name(&r->in);
        type.is_variable = scan_peek(&r->in) != '[';
        type.dtype = variable_named(r, name, type.is_variable, token);
    } else if (scan_keyword(&r->in, "_")) {
        type.dtype = wildcard(r, token);
    } else {
        pf_dtype dtype;
        const char *name = scan_dtype(&r->in, &dtype) ? pf_dtype_name(dtype) : scan_name(&r->in);
        type.dtype = (term){TERM_LITERAL, pf_dtype_attr("", dtype)};
        if (!dtype)
            fail_at(r, token, "expected a type such as f32[?,3], found '%s'", name);
    }
    if (!type.is_variable)
        read_sizes(r, &type);
    type.text = text_since(r, token);
    return keep_bytes(r, &type, sizeof type);
}

static term read_value_query(reader *r, term_kind kind)
{
    scan_expect(&r->in, "(");
    const char *token = next_token(r);
    scan_expect(&r->in, "%");
    const char *name = scan_name(&r->in);
    const value_name *named = find_name(r, name);
    if (!named)
        fail_at(r, token, "the pattern has no %%%s", name);
    else if (kind == TERM_USES)
        r->rule.values[named->value].may_be_shared = true;
    scan_expect(&r->in, ")");
    return (term){kind, .index = named ? named->value : 0};
}

static term read_comparand(reader *r)
{
    if (scan_keyword(&r->in, "uses"))
        return read_value_query(r, TERM_USES);
    if (scan_keyword(&r->in, "rank"))
        return read_value_query(r, TERM_RANK);
    scanner ahead = r->in;
    const char *name = is_plain_name((char[]){scan_peek(&ahead), 0}) ? scan_name(&ahead) : NULL;
    if (name && scan_peek(&ahead) == '(')
        pf_fail(r->cx, "a condition asks for constant(), rank() or uses(), not %s()", name);
    return read_term(r);
}

static condition read_condition(reader *r)
{
    static const char *const RELATIONS[] = {"==", "!=", "<=", ">=", "<", ">"};
    bool negated = scan_keyword(&r->in, "not");
    if (scan_keyword(&r->in, "constant"))
        return (condition){.left = read_value_query(r, TERM_IS_CONSTANT),
                           .right = {TERM_LITERAL, pf_bool_attr("", !negated)}};
    if (negated)
        scan_fail(&r->in, "'constant'");
    condition made = {.left = read_comparand(r)};
    while (made.test < ABOVE && !scan_accept(&r->in, RELATIONS[made.test]))
        made.test++;
    if (made.test == ABOVE && !scan_accept(&r->in, RELATIONS[ABOVE]))
        scan_fail(&r->in, "one of == != < <= > >=");
    made.right = read_comparand(r);
    return made;
}

void read_conditions(reader *r)
{
    do {
        const char *token = next_token(r);
        condition made = read_condition(r);
        made.text = text_since(r, token);
        if (check_limit(r, r->rule.condition_count, MOST_RULE_OPS, "conditions in a rule"))
            r->rule.conditions[r->rule.condition_count++] = made;
    } while (scan_accept(&r->in, ","));
}
