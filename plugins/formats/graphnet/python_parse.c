/* Parses Python by recursive descent. After a failure the scanner gives only TOKEN_END, so every loop
 * stops. */
#include "python.h"
#include "python_scan.h"

#include <stdlib.h>

enum { DEEPEST = 64 };

static const py_node *parse_expression(scanner *in, int depth);

/* Whether the current statement has more tokens. */
static bool has_more(const scanner *in)
{
    return in->kind != TOKEN_END && in->indent < 0 && !pf_check(in->cx);
}

static bool is_next(const scanner *in, const char *text)
{
    return has_more(in) && strcmp(in->text, text) == 0;
}

static bool accept(scanner *in, const char *text)
{
    bool found = is_next(in, text);
    if (found)
        next_token(in);
    return found;
}

static void fail_expecting(scanner *in, const char *wanted)
{
    pf_fail(in->cx, "expected %s, not %s", wanted,
            !has_more(in) ? "the statement's end"
            : *in->text   ? pf_text(in->cx, "'%.40s'", in->text)
                          : "a literal");
}

static void expect(scanner *in, const char *text)
{
    if (!accept(in, text))
        fail_expecting(in, pf_text(in->cx, "'%s'", text));
}

static const char *parse_word(scanner *in)
{
    const char *word = in->text;
    if (!has_more(in) || in->kind != TOKEN_WORD)
        fail_expecting(in, "a name");
    next_token(in);
    return word;
}

static py_node node_at(const scanner *in, py_kind kind, const py_node *first_part)
{
    py_node node = {.kind = kind, .line = in->line, .text = "", .comment = ""};
    if (first_part)
        PUSH(in->cx, node.parts, first_part);
    return node;
}

static const py_node *kept(scanner *in, py_node node)
{
    static const py_node NOTHING = {.kind = PY_PASS, .text = "", .comment = ""};
    const py_node *copy = scratch_copy(in->cx, &node, sizeof node);
    return copy ? copy : &NOTHING;
}

static void add_part(scanner *in, py_node *node, const py_node *part)
{
    PUSH(in->cx, node->parts, part);
}

static const py_node *parse_name(scanner *in)
{
    py_node name = node_at(in, PY_NAME, NULL);
    name.text = parse_word(in);
    return kept(in, name);
}

static const py_node *parse_parameters(scanner *in, const char *closer)
{
    py_node names = node_at(in, PY_TUPLE, NULL);
    do {
        if (is_next(in, "*"))
            pf_fail(in->cx,
                    "a sample names each of its arguments; this is a program that only Python can run");
        if (!is_next(in, closer))
            add_part(in, &names, parse_name(in));
    } while (accept(in, ","));
    expect(in, closer);
    return kept(in, names);
}

/* Expressions separated by commas, with an optional trailing one. A single expression without a comma is no
 * tuple. */
static const py_node *parse_tuple(scanner *in, int depth)
{
    const py_node *first = parse_expression(in, depth);
    if (!is_next(in, ","))
        return first;
    py_node tuple = node_at(in, PY_TUPLE, first);
    while (accept(in, ",") && has_more(in) && !is_next(in, ")") && !is_next(in, "="))
        add_part(in, &tuple, parse_expression(in, depth));
    return kept(in, tuple);
}

static const py_node *parse_list(scanner *in, int depth)
{
    py_node list = node_at(in, PY_LIST, NULL);
    do
        if (!is_next(in, "]"))
            add_part(in, &list, parse_expression(in, depth));
    while (accept(in, ","));
    if (list.parts.len == 1 && accept(in, "for")) {
        list.kind = PY_COMPREHENSION;
        list.text = parse_word(in);
        expect(in, "in");
        add_part(in, &list, parse_expression(in, depth));
    }
    expect(in, "]");
    return kept(in, list);
}

static const py_node *parse_literal(scanner *in)
{
    py_node literal = node_at(in, PY_LITERAL, NULL);
    bool negative = accept(in, "-");
    pf_attr *value = &literal.literal;
    *value = in->literal;
    if (!has_more(in) || in->kind != TOKEN_LITERAL ||
        (negative && value->kind != PF_ATTR_INT && value->kind != PF_ATTR_FLOAT))
        fail_expecting(in, negative ? "a number" : "a value");
    if (negative && value->real == 0x1p63) /* its magnitude alone was too large for an integer */
        *value = pf_int_attr("", INT64_MIN);
    else if (negative)
        *value =
            value->kind == PF_ATTR_INT ? pf_int_attr("", -value->integer) : pf_float_attr("", -value->real);
    next_token(in);
    return kept(in, literal);
}

static const py_node *parse_atom(scanner *in, int depth)
{
    if (accept(in, "["))
        return parse_list(in, depth);
    if (!accept(in, "("))
        return in->kind == TOKEN_WORD ? parse_name(in) : parse_literal(in);
    const py_node *inner = is_next(in, ")") ? kept(in, node_at(in, PY_TUPLE, NULL)) : parse_tuple(in, depth);
    expect(in, ")");
    return inner;
}

static const py_node *parse_argument(scanner *in, int depth)
{
    const py_node *value = parse_expression(in, depth);
    if (value->kind != PY_NAME || !accept(in, "="))
        return value;
    py_node keyword = node_at(in, PY_KEYWORD, parse_expression(in, depth));
    keyword.text = value->text;
    return kept(in, keyword);
}

static const py_node *parse_call(scanner *in, const py_node *function, int depth)
{
    py_node call = node_at(in, PY_CALL, function);
    do
        if (!is_next(in, ")"))
            add_part(in, &call, parse_argument(in, depth));
    while (accept(in, ","));
    expect(in, ")");
    return kept(in, call);
}

static int deeper(scanner *in, int depth)
{
    if (depth >= DEEPEST)
        pf_fail(in->cx, "this nests more than %d deep", DEEPEST);
    return depth + 1;
}

/* An atom, and the members, calls and indices that follow it. */
static const py_node *parse_primary(scanner *in, int depth)
{
    const py_node *node = parse_atom(in, depth);
    for (;; depth = deeper(in, depth))
        if (accept(in, "(")) {
            node = parse_call(in, node, depth);
        } else if (accept(in, ".")) {
            py_node member = node_at(in, PY_MEMBER, node);
            member.text = parse_word(in);
            node = kept(in, member);
        } else if (accept(in, "[")) {
            py_node index = node_at(in, PY_INDEX, node);
            add_part(in, &index, parse_expression(in, depth));
            expect(in, "]");
            node = kept(in, index);
        } else {
            return node;
        }
}

/* Samples never mix operators, so there is no precedence to keep. */
static const py_node *parse_operation(scanner *in, int depth)
{
    const py_node *left = parse_primary(in, depth);
    if (!is_next(in, "%") && !is_next(in, "+"))
        return left;
    py_node operation = node_at(in, PY_OPERATOR, left);
    operation.text = in->text;
    next_token(in);
    add_part(in, &operation, parse_primary(in, depth));
    return kept(in, operation);
}

static const py_node *parse_expression(scanner *in, int depth)
{
    depth = deeper(in, depth);
    if (accept(in, "lambda")) {
        py_node lambda = node_at(in, PY_LAMBDA, parse_parameters(in, ":"));
        add_part(in, &lambda, parse_expression(in, depth));
        return kept(in, lambda);
    }
    const py_node *value = parse_operation(in, depth);
    if (!accept(in, "if"))
        return value;
    py_node choice = node_at(in, PY_CONDITIONAL, value);
    add_part(in, &choice, parse_operation(in, depth));
    expect(in, "else");
    add_part(in, &choice, parse_expression(in, depth));
    return kept(in, choice);
}

static void parse_block(scanner *in, py_node *owner, int outer_indent, int depth);

static void parse_definition(scanner *in, py_node *definition, int indent, int depth)
{
    definition->text = parse_word(in);
    if (definition->kind == PY_DEF) {
        expect(in, "(");
        add_part(in, definition, parse_parameters(in, ")"));
    } else if (is_next(in, "(")) {
        parse_atom(in, depth);
    }
    expect(in, ":");
    parse_block(in, definition, indent, deeper(in, depth));
}

static void parse_assignment(scanner *in, py_node *statement, int depth)
{
    const py_node *first = parse_tuple(in, depth);
    if (accept(in, "=")) {
        statement->kind = PY_ASSIGN;
        add_part(in, statement, first);
        add_part(in, statement, parse_tuple(in, depth));
    } else if (first->kind != PY_LITERAL) { /* a docstring */
        statement->kind = first->kind;
        statement->parts = first->parts;
        statement->text = first->text;
    }
}

static const py_node *parse_statement(scanner *in, int depth)
{
    py_node statement = node_at(in, PY_PASS, NULL);
    int indent = in->indent;
    const char *word = in->text;
    statement.comment = in->comment;
    in->indent = -1;
    if (*word && has_word("if for while with try", word)) {
        pf_fail(in->cx, "a sample is straight-line code, and has no '%s'", word);
    } else if (accept(in, "class") || accept(in, "def")) {
        statement.kind = *word == 'c' ? PY_CLASS : PY_DEF;
        parse_definition(in, &statement, indent, depth);
    } else if (accept(in, "del") || accept(in, "return")) {
        statement.kind = *word == 'd' ? PY_DEL : PY_RETURN;
        add_part(in, &statement,
                 has_more(in) ? parse_tuple(in, depth) : kept(in, node_at(in, PY_TUPLE, NULL)));
    } else if (accept(in, "import") || accept(in, "from") || accept(in, "pass")) {
        while (has_more(in))
            next_token(in);
    } else {
        parse_assignment(in, &statement, depth);
    }
    if (has_more(in))
        fail_expecting(in, "the statement's end");
    return kept(in, statement);
}

static void parse_block(scanner *in, py_node *owner, int outer_indent, int depth)
{
    int indent = in->indent;
    if (indent <= outer_indent)
        pf_fail(in->cx, "expected an indented block");
    while (in->kind != TOKEN_END && in->indent == indent && !pf_check(in->cx))
        add_part(in, owner, parse_statement(in, depth));
    if (in->kind != TOKEN_END && in->indent > outer_indent)
        pf_fail(in->cx, "the indentation matches no block");
}

const py_node *parse_python(pf_ctx *cx, pf_bytes source)
{
    scanner in = scan_python(cx, source);
    py_node file = node_at(&in, PY_CLASS, NULL);
    parse_block(&in, &file, -1, 0);
    pf_locate_error(cx, "line %d", in.line);
    return kept(&in, file);
}

const char *dotted_name(pf_ctx *cx, const py_node *node)
{
    if (node->kind != PY_MEMBER)
        return node->kind == PY_NAME ? node->text : "";
    const char *owner = dotted_name(cx, node->parts.at[0]);
    return *owner ? pf_text(cx, "%s.%s", owner, node->text) : "";
}

pf_attr literal_of(pf_ctx *cx, const py_node *node)
{
    if (node->kind != PY_CALL || node->parts.len != 2 ||
        strcmp(dotted_name(cx, node->parts.at[0]), "float") != 0)
        return node->literal;
    pf_attr given = node->parts.at[1]->literal;
    if (given.kind != PF_ATTR_STRING)
        return given.kind == PF_ATTR_INT ? pf_float_attr("", (double)given.integer) : given;
    char *rest;
    pf_attr number = pf_float_attr("", strtod(given.items, &rest));
    if (*rest || rest == given.items)
        pf_fail(cx, "'%.40s' is not a number", (const char *)given.items);
    return number;
}
