/* Compares, binds and converts the values of terms. */
#include "kit/base/containers.h"
#include "kit/text/scan.h"
#include "rules.h"

static bool is_list(const pf_attr *literal)
{
    return literal->kind == PF_ATTR_INTS || literal->kind == PF_ATTR_FLOATS;
}

static bool is_numeric(const pf_attr *literal)
{
    return is_list(literal) || (literal->kind >= PF_ATTR_BOOL && literal->kind <= PF_ATTR_FLOAT);
}

static pf_attr element_of(const pf_attr *literal, size_t i)
{
    if (literal->kind == PF_ATTR_INTS)
        return pf_int_attr(literal->name, ((const int64_t *)literal->items)[i]);
    return is_list(literal) ? pf_float_attr(literal->name, ((const double *)literal->items)[i]) : *literal;
}

/* Model files store most floats in 32 bits, so a rule's 1e-5 must match its float32 rounding too. */
static bool same_numbers(pf_attr a, pf_attr b)
{
    if (a.kind != PF_ATTR_FLOAT && b.kind != PF_ATTR_FLOAT)
        return a.integer == b.integer;
    double x = a.kind == PF_ATTR_FLOAT ? a.real : (double)a.integer;
    double y = b.kind == PF_ATTR_FLOAT ? b.real : (double)b.integer;
    return x == y || (float)x == y || x == (float)y;
}

bool same_literals(const pf_attr *a, const pf_attr *b)
{
    if (!is_numeric(a) || !is_numeric(b))
        return a->kind == b->kind && a->integer == b->integer && a->len == b->len &&
               (!a->len || memcmp(a->items, b->items, a->len) == 0);
    size_t count = is_list(a) ? a->len : 1;
    bool same = count == (is_list(b) ? b->len : 1);
    for (size_t i = 0; same && i < count; i++)
        same = same_numbers(element_of(a, i), element_of(b, i));
    return same;
}

pf_attr value_of_term(const match *found, const term *given)
{
    return given->kind == TERM_VARIABLE ? found->variables[given->index].value : given->literal;
}

bool unify(match *found, const term *wanted, pf_attr actual)
{
    if (wanted->kind == TERM_ANY)
        return true;
    if (wanted->kind == TERM_VARIABLE && !found->variables[wanted->index].bound) {
        found->variables[wanted->index] = (binding){true, actual};
        return true;
    }
    pf_attr expected = value_of_term(found, wanted);
    return same_literals(&expected, &actual);
}

pf_attr literal_as(pf_ctx *cx, pf_attr literal, pf_attr_kind kind)
{
    bool wants_list = kind == PF_ATTR_INTS || kind == PF_ATTR_FLOATS;
    if (!wants_list && is_list(&literal) && literal.len == 1)
        literal = element_of(&literal, 0);
    else if (wants_list && literal.kind == PF_ATTR_FLOAT)
        literal = pf_floats_attr(literal.name, scratch_copy(cx, &literal.real, sizeof(double)), 1);
    else if (wants_list && (literal.kind == PF_ATTR_INT || literal.kind == PF_ATTR_BOOL))
        literal = pf_ints_attr(literal.name, scratch_copy(cx, &literal.integer, sizeof(int64_t)), 1);
    return pf_check(cx) ? pf_ints_attr(literal.name, NULL, 0) : convert_literal(cx, literal, kind);
}
