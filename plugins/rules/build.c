/* Makes the ops and constants of a rule's replacement. */
#include "kit/text/print.h"
#include "rules.h"

enum { MOST_ELEMENTS = 1 << 24 };

static pf_attr known_value(pf_ctx *cx, const match *found, const term *given)
{
    if (given->kind == TERM_VARIABLE && found->variables[given->index].is_dynamic)
        pf_fail(cx, "the size $%s is not known", found->rule->variables[given->index]);
    return value_of_term(found, given);
}

static pf_type given_type(pf_ctx *cx, const match *found, const type_pattern *given)
{
    if (given->is_variable)
        return found->variables[given->dtype.index].type;
    pf_attr dtype = value_of_term(found, &given->dtype);
    pf_type type = pf_tensor_type(dtype.kind == PF_ATTR_DTYPE ? (pf_dtype)dtype.integer : PF_NO_DTYPE,
                                  given->rank, NULL);
    for (int i = 0; i < given->rank; i++) {
        pf_attr size = known_value(cx, found, &given->dims[i]);
        type.dims[i] = size.kind == PF_ATTR_INT ? size.integer : PF_UNKNOWN;
    }
    return type;
}

/* The type of a constant that the rule gives none. `peer` is the type of the op's other operand. */
static pf_type natural_type(const pf_attr *elements, const pf_type *peer, bool elementwise)
{
    bool real = elements->kind == PF_ATTR_FLOAT || elements->kind == PF_ATTR_FLOATS;
    pf_dtype dtype = elements->kind == PF_ATTR_BOOL ? PF_BOOL
                     : !real                        ? PF_I64
                     : peer->dtype == PF_F64        ? PF_F64
                                                    : PF_F32;
    if (elementwise &&
        (pf_is_float(peer->dtype) || (!real && pf_is_integer(peer->dtype) && peer->dtype != PF_BOOL)))
        dtype = peer->dtype;
    bool list = elements->kind >= PF_ATTR_INTS;
    return pf_tensor_type(dtype, list || !elementwise || peer->rank > 0,
                          &(int64_t){list ? (int64_t)elements->len : 1});
}

static pf_value build_constant(pf_ctx *cx, const match *found, const rule_value *wanted, const pf_type *peer,
                               bool elementwise)
{
    pf_attr given = known_value(cx, found, &wanted->elements);
    pf_tensor tensor = {wanted->type ? given_type(cx, found, wanted->type)
                                     : natural_type(&given, peer, elementwise)};
    pf_attr list = literal_as(cx, given, PF_ATTR_INTS);
    int64_t count = pf_element_count(&tensor.type);
    if (list.kind < PF_ATTR_INTS || count < 0 || count > MOST_ELEMENTS ||
        (list.len != 1 && list.len != (size_t)count))
        pf_fail(cx, "%s cannot fill a constant of type %s", literal_text(cx, &given),
                pf_type_text(cx, tensor.type));
    pf_value made = pf_new_constant(cx, &tensor, false);
    for (size_t i = 0; tensor.data && i < (size_t)count; i++)
        if (list.kind == PF_ATTR_INTS)
            pf_put_int(cx, &tensor, i, ((const int64_t *)list.items)[i % list.len]);
        else
            pf_put_float(cx, &tensor, i, ((const double *)list.items)[i % list.len]);
    return made;
}

static bool is_new_constant(const rule_value *value)
{
    return value->is_new && value->elements.kind;
}

static void build_op(pf_ctx *cx, match *found, const rule_op *wanted)
{
    const pf_schema *schema = wanted->schema;
    const rule_value *values = found->rule->values;
    pf_value operands[MOST_RULE_PORTS];
    pf_type peer = {0};
    for (size_t i = 0; i < wanted->operand_count; i++)
        if (wanted->operands[i] && !is_new_constant(&values[wanted->operands[i]]))
            peer = pf_type_of(cx, found->values[wanted->operands[i]]);
    for (size_t i = 0; i < wanted->operand_count; i++) {
        const rule_value *operand = &values[wanted->operands[i]];
        operands[i] = is_new_constant(operand)
                          ? build_constant(cx, found, operand, &peer, schema->def->traits & PF_OP_ELEMENTWISE)
                          : found->values[wanted->operands[i]];
    }
    pf_attr *attrs = pf_alloc(cx, schema->attr_count, sizeof *attrs);
    size_t count = 0;
    for (size_t i = 0; attrs && i < schema->attr_count; i++) {
        attrs[count] = literal_as(cx, known_value(cx, found, &wanted->attrs[i]), schema->attrs[i].kind);
        attrs[count].name = schema->attrs[i].name;
        const pf_attr *fallback = schema->required_attrs >> i & 1 ? NULL : &schema->attrs[i];
        count += !fallback || !same_literals(&attrs[count], fallback);
    }
    pf_op op =
        pf_create(cx, schema->def->name, operands, wanted->operand_count, attrs, count, wanted->result_count);
    pf_infer(cx, op);
    for (size_t i = 0; i < wanted->result_count; i++)
        found->values[wanted->first_result + i] = pf_result(cx, op, i);
}

pf_status build_replacement(pf_ctx *cx, match *found)
{
    const rule *applied = found->rule;
    for (size_t i = applied->pattern_size; i < applied->op_count && !pf_check(cx); i++)
        build_op(cx, found, &applied->ops[i]);
    for (size_t i = 1; i < applied->value_count && !pf_check(cx); i++) {
        size_t replacement = applied->values[i].replacement;
        if (is_new_constant(&applied->values[replacement]))
            found->values[replacement] =
                build_constant(cx, found, &applied->values[replacement], &(pf_type){0}, false);
    }
    return pf_check(cx);
}
