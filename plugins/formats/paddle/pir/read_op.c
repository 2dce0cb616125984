/* Translates one op of the file into a constant, an op with a schema, or else an opaque op. */
#include "kit/base/types.h"
#include "kit/ops/releases.h"
#include "kit/paddle/dtypes.h"
#include "kit/paddle/literals.h"
#include "reader.h"

#define ONEDNN_DIALECT "onednn_op."

static pf_attr attr_or_none(pf_ctx *cx, attr_list attrs, const char *name, pf_attr_kind kind)
{
    const pf_attr *given = find_attr(attrs, name);
    pf_attr attr = given ? *given : (pf_attr){0};
    return !kind || convert_attr(cx, &attr, kind) ? attr : (pf_attr){0};
}

bool is_onednn_op(const node *op)
{
    return strncmp(tag_of(op), ONEDNN_DIALECT, strlen(ONEDNN_DIALECT)) == 0;
}

/* An op of oneDNN's dialect is Paddle's op of the same name, with a few more attributes. */
static const char *type_of_op(const node *op)
{
    const char *tag = tag_of(op);
    return tag + (is_onednn_op(op) ? strlen(ONEDNN_DIALECT) : strncmp(tag, "1.", 2) == 0 ? 2 : 0);
}

/* The constant op for an `assign_value` of complex numbers, or none. */
static pf_op read_complex_literal(pf_ctx *cx, const node *op, pf_type type)
{
    const node *named, *pairs = NULL;
    size_t i;
    EACH_ITEM(member_of(op, "A"), i, named)
        if (text_of(member_of(named, "N")) && strcmp(text_of(member_of(named, "N")), "values") == 0)
            pairs = member_of(member_of(named, "AT"), "D");
    if ((int64_t)item_count(pairs) != pf_element_count(&type))
        return (pf_op){0};
    pf_tensor numbers = {type};
    pf_value constant = pf_new_constant(cx, &numbers, false);
    numbers.type = pf_tensor_type(real_dtype(type.dtype), 1, &(int64_t){2 * (int64_t)item_count(pairs)});
    for (i = 0; numbers.data && i < 2 * item_count(pairs); i++) {
        const node *part = item_of(member_of(item_of(pairs, i / 2), "D"), i % 2);
        if (!has_kind(part, NODE_REAL) && !has_kind(part, NODE_INTEGER))
            return pf_fail(cx, "value %zu is not a pair of numbers", i / 2), (pf_op){0};
        pf_put_float(cx, &numbers, i, has_kind(part, NODE_REAL) ? part->real : (double)integer_of(part));
    }
    return pf_producer(cx, constant);
}

/* The constant op for a `full`, `full_int_array` or `assign_value`, or none. */
static pf_op read_literal(pf_ctx *cx, const node *op, attr_list attrs)
{
    bool filled = has_tag(op, "1.full") || has_tag(op, ONEDNN_DIALECT "full"),
         vector = has_tag(op, "1.full_int_array");
    if (!filled && !vector && !has_tag(op, "1.assign_value") && !has_tag(op, "1.assign_value_"))
        return (pf_op){0};
    pf_attr value = attr_or_none(cx, attrs, filled || vector ? "value" : "values", PF_ATTR_NONE);
    pf_attr dtype = attr_or_none(cx, attrs, "dtype", PF_ATTR_DTYPE);
    pf_attr shape = vector ? pf_ints_attr("", &(int64_t){(int64_t)value.len}, 1)
                           : attr_or_none(cx, attrs, "shape", PF_ATTR_INTS);
    pf_type type = declared_type(cx, (pf_dtype)dtype.integer, shape.len, shape.items);
    if (!shape.kind || result_count_of(op) != 1 || !has_tag(member_of(result_of(op, 0), "TT"), "0.t_dtensor"))
        return (pf_op){0};
    if (!filled && is_complex(type.dtype))
        return read_complex_literal(cx, op, type);
    if (!value.kind || (!pf_is_float(real_dtype(type.dtype)) && !pf_is_integer(type.dtype)))
        return (pf_op){0};
    /* Otherwise a single number could fill any amount of memory. */
    if (!filled && value.kind < PF_ATTR_INTS && !is_small_and_numeric(&type))
        return pf_fail(cx, "its values are not a list"), (pf_op){0};
    if (!filled || is_small_and_numeric(&type))
        return pf_producer(cx, constant_of_attr(cx, type, value));
    pf_value number = operand_of_attr(cx, value);
    return pf_create(cx, "full", (pf_value[]){number, operand_of_attr(cx, shape)}, 2, &dtype, 1, 1);
}

static pf_attr literals_of(pf_ctx *cx, const node *op, pf_type *type)
{
    attr_list attrs = decode_attrs(cx, op);
    pf_attr shape = attr_or_none(cx, attrs, "shape", PF_ATTR_INTS);
    *type =
        declared_type(cx, decode_type(cx, member_of(result_of(op, 0), "TT")).dtype, shape.len, shape.items);
    return attr_or_none(cx, attrs, "values", PF_ATTR_NONE);
}

static bool fits_literals(reader *r, const node *op, const op_mapping *mapping)
{
    pf_type type;
    pf_attr literals = literals_of(r->cx, op, &type);
    return item_count(member_of(op, "I")) + 1 == mapping->schema->operand_count &&
           can_be_listed(&type, literals);
}

static pf_value read_literals(reader *r, const node *op)
{
    pf_type type;
    pf_attr literals = literals_of(r->cx, op, &type);
    pf_value constant = constant_of_attr(r->cx, type, literals);
    pf_set_origin(r->cx, pf_producer(r->cx, constant), &(literals_origin){.of = r->next_op - 1},
                  sizeof(literals_origin));
    return constant;
}

static bool fits_operands(reader *r, const node *op, const op_mapping *mapping)
{
    const pf_schema *schema = mapping->schema;
    size_t count = item_count(member_of(op, "I"));
    if (strcmp(mapping->hook, "flat") == 0)
        return count + 1 >= schema->operand_count;
    if (has_literals(mapping))
        return fits_literals(r, op, mapping);
    for (size_t i = 0; i < count && count == schema->operand_count; i++) {
        const symbol *operand = operand_symbol(r, op, i);
        if (operand ? is_list_operand(mapping, i) && !operand->is_list : !is_optional_operand(mapping, i))
            return false;
    }
    return count == schema->operand_count;
}

static bool is_read(const symbol *result)
{
    for (size_t i = 0; result && i < result->variables.len; i++)
        if (result->variables.at[i]->reads)
            return true;
    return false;
}

/* An extra result can be left out of the graph only if it has no uses. So can a list result that the file
 * omits. */
static bool fits_results(reader *r, const node *op, const op_mapping *mapping)
{
    if (result_count_of(op) < mapping->schema->result_count || result_count_of(op) > mapping->results.len)
        return false;
    for (size_t i = 0; i < result_count_of(op); i++) {
        const symbol *result = find_symbol(r, id_of(result_of(op, i)));
        size_t position = mapped_position(mapping, i);
        bool own = position < mapping->schema->result_count, list = result && result->is_list;
        if (own && list ? !is_list_result(mapping, position)
                        : (!own || is_list_result(mapping, position)) && is_read(result))
            return false;
    }
    return true;
}

/* How many of the graph's results one result of the file stands for. `mapping` is NULL for an opaque op. */
static size_t value_count(reader *r, const node *op, const op_mapping *mapping, size_t position)
{
    const symbol *result = find_symbol(r, id_of(result_of(op, position)));
    position = mapping ? mapped_position(mapping, position) : position;
    if (mapping && position >= mapping->schema->result_count)
        return 0;
    return result && result->is_list ? result->variables.len : !mapping || !is_list_result(mapping, position);
}

static size_t total_value_count(reader *r, const node *op, const op_mapping *mapping)
{
    size_t count = 0;
    for (size_t i = 0; i < result_count_of(op); i++)
        count += value_count(r, op, mapping, i);
    return count;
}

/* Where the op takes one tensor and the file gives a list, that is a shape with one tensor for each
 * dimension. */
static void read_operand(reader *r, const symbol *operand, bool as_list, value_list *operands)
{
    value_list items = {0};
    bool gathered = operand && operand->is_list && !as_list;
    if (operand || !as_list)
        read_symbol(r, operand, gathered ? &items : operands);
    if (gathered)
        PUSH(r->cx, *operands,
             pf_result(r->cx, pf_create(r->cx, "int_list", items.at, items.len, NULL, 0, 1), 0));
}

/* Paddle 3 runs these in the dtype of their last operand, and casts the first to that. Paddle 2 refuses a
 * mix. */
static void cast_first_operand(pf_ctx *cx, const op_mapping *mapping, value_list operands)
{
    if (operands.len != 2 ||
        !has_word(
            "subtract multiply divide floor_divide remainder elementwise_pow maximum minimum equal not_equal "
            "less_than less_equal greater_than greater_equal",
            mapping->schema->def->name))
        return;
    pf_dtype first = pf_type_of(cx, operands.at[0]).dtype;
    pf_attr last = pf_dtype_attr("dtype", pf_type_of(cx, operands.at[1]).dtype);
    if (first && last.integer && first != last.integer && first <= PF_F64 && last.integer <= PF_F64)
        operands.at[0] = pf_result(cx, pf_create(cx, "cast", operands.at, 1, &last, 1, 1), 0);
}

static pf_op make_mapped(reader *r, const node *op, const op_mapping *mapping, attr_list attrs)
{
    pf_ctx *cx = r->cx;
    value_list operands = {0};
    int64_t lengths[MOST_POSITIONS];
    for (size_t i = 0; i < item_count(member_of(op, "I")); i++) {
        size_t position = i < mapping->schema->operand_count ? i : mapping->schema->operand_count - 1,
               before = operands.len;
        read_operand(r, operand_symbol(r, op, i), is_list_operand(mapping, position), &operands);
        lengths[position] = (int64_t)(operands.len - before);
        if (has_literals(mapping) && operands.len == LITERALS_OPERAND)
            PUSH(cx, operands, read_literals(r, op));
    }
    cast_first_operand(cx, mapping, operands);
    add_list_counts(cx, &attrs, PF_OPERAND_COUNTS, mapping->schema->operand_lists, lengths);
    for (size_t i = 0; i < mapping->schema->result_count; i++)
        lengths[i] = (int64_t)value_count(r, op, mapping, i);
    add_list_counts(cx, &attrs, PF_RESULT_COUNTS, mapping->schema->result_lists, lengths);
    pf_op made = pf_create(cx, mapping->schema->def->name, operands.at, operands.len, attrs.at, attrs.len,
                           total_value_count(r, op, mapping));
    set_release(cx, made, PADDLE_3);
    return made;
}

/* The first op mapping that matches, or NULL. `attrs` gets the translated attributes. */
static const op_mapping *find_mapping(reader *r, const node *op, attr_list in_file, attr_list *attrs)
{
    pf_ctx *cx = r->cx;
    const char *name = type_of_op(op);
    const op_mapping *mapping = first_mapping(cx, &r->mappings, name);
    if (!mapping && *name && name[strlen(name) - 1] == '_' && overwritten_operand(op) != 1)
        mapping = first_mapping(cx, &r->mappings, pf_text(cx, "%.*s", (int)strlen(name) - 1, name));
    while (mapping &&
           !(fits_operands(r, op, mapping) && fits_results(r, op, mapping) &&
             !has_unmapped_fusion(mapping, in_file) && read_mapped_attrs(cx, mapping, in_file, attrs)))
        mapping = next_mapping(cx, mapping);
    return mapping;
}

static const char *opaque_name(pf_ctx *cx, const char *tag)
{
    static const char *const DIALECTS[] = {"builtin", "pd_op", "cf", "custom_op", "pd_dist"};
    bool numbered = tag[0] >= '0' && tag[0] < '0' + (int)PF_COUNT(DIALECTS) && tag[1] == '.';
    return numbered ? pf_text(cx, "%s%s", DIALECTS[tag[0] - '0'], tag + 1) : pf_text(cx, FORMAT ".%s", tag);
}

static pf_op make_opaque(reader *r, const node *op)
{
    pf_ctx *cx = r->cx;
    value_list operands = {0};
    LIST(int64_t) lists = {0};
    for (size_t i = 0; i < item_count(member_of(op, "I")); i++) {
        const symbol *operand = operand_symbol(r, op, i);
        read_symbol(r, operand, &operands);
        PUSH(cx, lists, operand && operand->is_list ? (int64_t)operand->variables.len : -1);
    }
    node *bare = shallow_copy(cx, op);
    remove_member(bare, "I");
    remove_member(bare, "regions");
    pf_attr attrs[] = {pf_string_attr(RECORD_ATTR, json_text(cx, bare)),
                       pf_ints_attr(LISTS_ATTR, lists.at, lists.len)};
    return pf_create(cx, opaque_name(cx, tag_of(op)), operands.at, operands.len, attrs, 2,
                     total_value_count(r, op, NULL));
}

static pf_op read_assign_out(reader *r, const node *op)
{
    value_list source = {0};
    read_symbol(r, operand_symbol(r, op, 0), &source);
    return pf_create(r->cx, "assign", source.at, source.len, NULL, 0, 1);
}

pf_op read_op(reader *r, const node *op)
{
    pf_ctx *cx = r->cx;
    attr_list in_file = decode_attrs(cx, op), attrs = {0};
    const op_mapping *mapping = NULL;
    pf_op made = {0};
    if (!member_of(op, "regions")) {
        made = overwritten_operand(op) == 1 && result_count_of(op) == 1 ? read_assign_out(r, op)
                                                                        : read_literal(cx, op, in_file);
        mapping = made.id ? NULL : find_mapping(r, op, in_file, &attrs);
    }
    made = made.id ? made : mapping ? make_mapped(r, op, mapping, attrs) : make_opaque(r, op);
    value_list values = {0};
    for (size_t i = 0; i < pf_result_count(cx, made); i++)
        PUSH(cx, values, pf_result(cx, made, i));
    for (size_t i = 0, next = 0; i < result_count_of(op) && values.len && !pf_check(cx); i++)
        if (value_count(r, op, mapping, i))
            next += define_symbol(r, id_of(result_of(op, i)), values.at + next);
    return made;
}
