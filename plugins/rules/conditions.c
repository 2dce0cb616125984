/* Checks the attributes, types, constants and conditions of a match whose ops have been found. */
#include "kit/text/print.h"
#include "rules.h"

/* Such as "3", or "$n, which is 3". */
static const char *wanted_text(pf_ctx *cx, const match *found, const term *wanted)
{
    pf_attr value = value_of_term(found, wanted);
    if (wanted->kind != TERM_VARIABLE)
        return literal_text(cx, &value);
    return pf_text(cx, "$%s, which is %s", found->rule->variables[wanted->index], literal_text(cx, &value));
}

static pf_status check_attrs(pf_ctx *cx, match *found, const rule_op *wanted, pf_op op)
{
    for (size_t i = 0; i < wanted->schema->attr_count; i++) {
        pf_attr actual = pf_attr_of(cx, op, wanted->schema->attrs[i].name);
        if (!unify(found, &wanted->attrs[i], actual))
            return mismatch(found, "%s has %s = %s, not %s", pf_op_name(cx, op), actual.name,
                            literal_text(cx, &actual), wanted_text(cx, found, &wanted->attrs[i]));
    }
    return PF_OK;
}

/* An unknown dimension equals no other. A symbolic one equals itself. */
static bool size_fits(match *found, const term *wanted, int64_t size)
{
    bool compared = wanted->kind == TERM_VARIABLE && found->variables[wanted->index].bound;
    if (!unify(found, wanted, pf_int_attr("", size)) || (compared && size == PF_UNKNOWN))
        return false;
    if (wanted->kind == TERM_VARIABLE)
        found->variables[wanted->index].is_dynamic = size < 0;
    return true;
}

static bool bind_type_variable(binding *variable, const pf_type *type)
{
    if (!variable->bound) {
        *variable = (binding){.bound = true, .type = *type};
        return true;
    }
    bool same = type->dtype == variable->type.dtype && type->rank == variable->type.rank && type->rank >= 0;
    for (int i = 0; same && i < type->rank; i++)
        same = type->dims[i] == variable->type.dims[i] && type->dims[i] != PF_UNKNOWN;
    return same;
}

static bool type_fits(match *found, const type_pattern *wanted, const pf_type *type)
{
    if (wanted->is_variable)
        return bind_type_variable(&found->variables[wanted->dtype.index], type);
    bool fits =
        unify(found, &wanted->dtype, pf_dtype_attr("", type->dtype)) &&
        (wanted->more_axes ? !wanted->rank || type->rank >= wanted->rank : type->rank == wanted->rank);
    for (int i = 0; fits && i < wanted->rank; i++)
        fits = size_fits(found, &wanted->dims[i], type->dims[type->rank - wanted->rank + i]);
    return fits;
}

static pf_status check_type_of(pf_ctx *cx, match *found, const rule_value *wanted, pf_value value)
{
    pf_type type = pf_type_of(cx, value);
    if (type.kind != PF_TENSOR)
        return mismatch(found, "%s is not a tensor", wanted->label);
    if (!wanted->type || type_fits(found, wanted->type, &type))
        return PF_OK;
    const term *first = &wanted->type->dtype;
    const char *expected = wanted->type->text;
    if (wanted->type->is_variable)
        expected = pf_text(cx, "sure to be %s", pf_type_text(cx, found->variables[first->index].type));
    else if (first->kind == TERM_VARIABLE && value_of_term(found, first).integer != type.dtype)
        expected = pf_text(cx, "of %s", wanted_text(cx, found, first));
    return mismatch(found, "%s is %s, not %s", wanted->label, pf_type_text(cx, type), expected);
}

/* An opaque op, such as an optimiser, may update a weight that it reads. */
static bool is_fixed(pf_ctx *cx, pf_value value)
{
    for (pf_use use = pf_is_weight(cx, value) ? pf_first_use(cx, value) : (pf_use){0}; use.id;
         use = pf_next_use(cx, use))
        if (!pf_schema_of(cx, pf_user(cx, use, NULL)))
            return false;
    return pf_op_is(cx, pf_producer(cx, value), "constant");
}

/* A constant's elements, if they are one number or a short list; otherwise PF_ATTR_NONE. */
static pf_attr elements_of(pf_ctx *cx, pf_value value)
{
    enum { LONGEST_LIST = 64 };
    pf_tensor tensor = {pf_type_of(cx, value)};
    int64_t count = pf_element_count(&tensor.type);
    bool integer = pf_is_integer(tensor.type.dtype);
    if ((!integer && !pf_is_float(tensor.type.dtype)) || count > LONGEST_LIST ||
        (count != 1 && tensor.type.rank != 1) || !is_fixed(cx, value) || !pf_known(cx, value, &tensor))
        return (pf_attr){0};
    int64_t *ints = pf_alloc(cx, (size_t)count, sizeof *ints);
    double *floats = pf_alloc(cx, (size_t)count, sizeof *floats);
    if (!ints || !floats)
        return (pf_attr){0};
    for (size_t i = 0; i < (size_t)count; i++)
        if (integer)
            ints[i] = pf_get_int(cx, &tensor, i);
        else
            floats[i] = pf_get_float(cx, &tensor, i);
    return literal_as(
        cx, integer ? pf_ints_attr("", ints, (size_t)count) : pf_floats_attr("", floats, (size_t)count),
        integer ? PF_ATTR_INT : PF_ATTR_FLOAT);
}

static pf_status check_elements(pf_ctx *cx, match *found, const term *wanted, pf_value value)
{
    pf_attr actual = elements_of(cx, value);
    if (!actual.kind)
        return mismatch(found, "an operand is not a constant number or a short list of them");
    if (!unify(found, wanted, actual))
        return mismatch(found, "a constant is %s, not %s", literal_text(cx, &actual),
                        wanted_text(cx, found, wanted));
    return PF_OK;
}

static pf_status check_value(pf_ctx *cx, match *found, const rule_value *wanted, pf_value value)
{
    pf_status status = check_type_of(cx, found, wanted, value);
    if (status == PF_OK && wanted->elements.kind)
        status = check_elements(cx, found, &wanted->elements, value);
    if (status == PF_OK && wanted->is_result && !wanted->may_be_shared &&
        pf_use_count(cx, value) > wanted->reads)
        return mismatch(found, "%s has other readers", wanted->label);
    return status;
}

/* PF_ATTR_NONE where the value is not known. */
static pf_attr evaluate(pf_ctx *cx, const match *found, const term *asked)
{
    pf_value value = found->values[asked->kind >= TERM_USES ? asked->index : 0];
    int rank = pf_type_of(cx, value).rank;
    if (asked->kind == TERM_USES)
        return pf_int_attr("", (int64_t)pf_use_count(cx, value));
    if (asked->kind == TERM_IS_CONSTANT)
        return pf_bool_attr("", is_fixed(cx, value));
    if (asked->kind == TERM_RANK)
        return rank == PF_UNKNOWN ? (pf_attr){0} : pf_int_attr("", rank);
    bool dynamic = asked->kind == TERM_VARIABLE && found->variables[asked->index].is_dynamic;
    return dynamic ? (pf_attr){0} : value_of_term(found, asked);
}

static bool are_related(pf_ctx *cx, pf_attr left, relation test, pf_attr right)
{
    bool same = same_literals(&left, &right);
    if (test == EQUAL || test == UNEQUAL)
        return same == (test == EQUAL);
    left = literal_as(cx, left, PF_ATTR_FLOAT);
    right = literal_as(cx, right, PF_ATTR_FLOAT);
    if (left.kind != PF_ATTR_FLOAT || right.kind != PF_ATTR_FLOAT)
        return false;
    if (same)
        return test == AT_MOST || test == AT_LEAST;
    return test == AT_MOST || test == BELOW ? left.real < right.real : left.real > right.real;
}

static pf_status check_condition(pf_ctx *cx, match *found, const condition *wanted)
{
    pf_attr left = evaluate(cx, found, &wanted->left), right = evaluate(cx, found, &wanted->right);
    if (!left.kind || !right.kind)
        return mismatch(found, "it is not known whether %s", wanted->text);
    if (are_related(cx, left, wanted->test, right))
        return PF_OK;
    if (wanted->left.kind == TERM_IS_CONSTANT)
        return mismatch(found, "%s does not hold", wanted->text);
    return mismatch(found, "%s does not hold for %s and %s", wanted->text, literal_text(cx, &left),
                    literal_text(cx, &right));
}

pf_status check_conditions(pf_ctx *cx, match *found)
{
    const rule *tried = found->rule;
    pf_status status = PF_OK;
    memset(found->variables, 0, tried->variable_count * sizeof *found->variables);
    pf_block block = pf_parent_block(cx, found->ops[tried->pattern_size - 1]);
    for (size_t i = 0; status == PF_OK && i < tried->pattern_size; i++)
        status = tried->ops[i].stays || pf_parent_block(cx, found->ops[i]).id == block.id
                     ? check_attrs(cx, found, &tried->ops[i], found->ops[i])
                     : mismatch(found, "%s lies in another block", pf_op_name(cx, found->ops[i]));
    for (size_t i = 1; status == PF_OK && i < tried->value_count; i++)
        if (!tried->values[i].is_new)
            status = check_value(cx, found, &tried->values[i], found->values[i]);
    for (size_t i = 0; status == PF_OK && i < tried->condition_count; i++)
        status = check_condition(cx, found, &tried->conditions[i]);
    return status;
}
