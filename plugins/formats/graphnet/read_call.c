/* Translates one call into a constant, an op with a schema, or else an opaque op. */
#include "kit/ops/releases.h"
#include "kit/paddle/dtypes.h"
#include "kit/paddle/literals.h"
#include "reader.h"

typedef struct {
    const char *function;
    const object *arguments;
    size_t count;
} call;

static pf_attr argument_as(pf_ctx *cx, const call *made, size_t i, pf_attr_kind kind)
{
    pf_attr given = i < made->count ? attr_of_object(cx, &made->arguments[i]) : (pf_attr){0};
    if (!given.kind || (kind && !convert_attr(cx, &given, kind)))
        pf_fail(cx, "argument %zu of %s is missing, or not the literal that it takes", i, made->function);
    return pf_check(cx) ? (pf_attr){.name = ""} : given;
}

static pf_value make_literal(pf_ctx *cx, pf_attr shape, pf_attr dtype, pf_attr elements)
{
    pf_type type = declared_type(cx, (pf_dtype)dtype.integer, shape.len, shape.items);
    if (elements.kind >= PF_ATTR_INTS && !can_be_listed(&type, elements))
        pf_fail(cx, "%zu values do not make a tensor of type %s", elements.len, pf_type_text(cx, type));
    if (elements.kind >= PF_ATTR_INTS || is_small_and_numeric(&type))
        return constant_of_attr(cx, type, elements);
    dtype.name = "dtype";
    pf_value number = operand_of_attr(cx, elements);
    return pf_build(cx, "full", (pf_value[]){number, operand_of_attr(cx, shape)}, 2, &dtype, 1);
}

/* The constant that `full`, `full_int_array` or `assign_value` defines, or none. */
static pf_value read_literal(pf_ctx *cx, const call *made)
{
    bool filled = strcmp(made->function, "full") == 0;
    if (strcmp(made->function, "full_int_array") == 0) {
        pf_attr elements = argument_as(cx, made, 0, PF_ATTR_INTS);
        return make_literal(cx, pf_ints_attr("", &(int64_t){(int64_t)elements.len}, 1),
                            argument_as(cx, made, 1, PF_ATTR_DTYPE), elements);
    }
    if (!filled && !has_word("assign_value assign_value_", made->function))
        return (pf_value){0};
    size_t first = works_in_place(made->function);
    pf_attr shape = argument_as(cx, made, first, PF_ATTR_INTS),
            dtype = argument_as(cx, made, filled ? 2 : first + 1, PF_ATTR_DTYPE);
    return make_literal(cx, shape, dtype, argument_as(cx, made, filled ? 1 : first + 2, PF_ATTR_NONE));
}

/* Collects the attributes as a PIR file would have them. False if one is not a literal. Later releases of
 * Paddle append arguments, so trailing ones may be missing. */
static bool gather_attrs(pf_ctx *cx, const call *made, const call_form *form, attr_list *attrs)
{
    for (size_t i = 0; i < form->arguments.len; i++) {
        if (form->arguments.at[i].kind != ATTR_ARGUMENT && i >= made->count)
            return false;
        if (form->arguments.at[i].kind != ATTR_ARGUMENT || i >= made->count || is_none(&made->arguments[i]) ||
            made->arguments[i].kind == PLACE_OBJECT)
            continue;
        pf_attr attr = attr_of_object(cx, &made->arguments[i]);
        if (!attr.kind)
            return false;
        attr.name = form->arguments.at[i].name;
        PUSH(cx, *attrs, attr);
    }
    if (form->implied)
        PUSH(cx, *attrs, pf_bool_attr(form->implied, true));
    return form->known && made->count <= form->arguments.len;
}

static void add_operands(pf_ctx *cx, const object *given, bool as_list, value_list *operands)
{
    if (!as_list)
        PUSH(cx, *operands, value_of_object(cx, given));
    else if (given->kind != LIST_OBJECT && !is_none(given))
        pf_fail(cx, "expected a list of tensors");
    for (size_t i = 0; as_list && i < given->items.len; i++)
        PUSH(cx, *operands, value_of_object(cx, &given->items.at[i]));
}

/* set_value's second operand is in its last two arguments. */
static pf_value assigned_literals(pf_ctx *cx, const call *made, const call_form *form, pf_value target)
{
    pf_attr shape = argument_as(cx, made, form->arguments.len - 2, PF_ATTR_INTS);
    return make_literal(cx, shape, pf_dtype_attr("", pf_type_of(cx, target).dtype),
                        argument_as(cx, made, form->arguments.len - 1, PF_ATTR_NONE));
}

static value_list gather_operands(pf_ctx *cx, const call *made, const op_mapping *mapping,
                                  const call_form *form, attr_list *attrs)
{
    value_list operands = {0};
    int64_t lengths[MOST_POSITIONS] = {0};
    for (size_t i = 0, position = 0; i < made->count; i++) {
        size_t before = operands.len;
        if (form->arguments.at[i].kind == ATTR_ARGUMENT)
            continue;
        add_operands(cx, &made->arguments[i], is_list_operand(mapping, position), &operands);
        lengths[position++] = (int64_t)(operands.len - before);
        if (operands.len == 1 && strcmp(mapping->hook, "literal") == 0)
            PUSH(cx, operands, assigned_literals(cx, made, form, operands.at[0]));
    }
    add_list_counts(cx, attrs, PF_OPERAND_COUNTS, mapping->schema->operand_lists, lengths);
    promote_operands(cx, mapping->schema, operands);
    return operands;
}

static size_t list_length(reader *r, size_t position)
{
    commented_results said = results_in_comment(r->cx, r->statement->comment);
    if (position < said.len && said.at[position].is_list)
        return said.at[position].types.len;
    if (!r->unpacked)
        pf_fail(r->cx, "no comment says how many tensors it makes, and its list is never unpacked");
    return r->unpacked;
}

static object tuple_or_only(object results)
{
    return results.items.len == 1 ? results.items.at[0] : results;
}

static object unkept_result(pf_ctx *cx, const call *made, size_t position)
{
    return (object){DROPPED_OBJECT,
                    .literal = pf_string_attr("", pf_text(cx, "result %zu of %s", position, made->function))};
}

static object make_mapped(reader *r, const call *made, const op_mapping *mapping, const call_form *form,
                          attr_list attrs)
{
    pf_ctx *cx = r->cx;
    const pf_schema *schema = mapping->schema;
    value_list operands = gather_operands(cx, made, mapping, form, &attrs);
    int64_t lengths[MOST_POSITIONS] = {0}, total = 0;
    for (size_t i = 0; i < schema->result_count; i++)
        total += lengths[i] = is_list_result(mapping, i) ? (int64_t)list_length(r, i) : 1;
    add_list_counts(cx, &attrs, PF_RESULT_COUNTS, schema->result_lists, lengths);
    pf_op op =
        pf_create(cx, schema->def->name, operands.at, operands.len, attrs.at, attrs.len, (size_t)total);
    set_release(cx, op, PADDLE_3);
    object results = {LIST_OBJECT};
    for (size_t i = 0; i < form->returned && !pf_check(cx); i++)
        PUSH(cx, results.items,
             i >= schema->result_count ? unkept_result(cx, made, i)
             : is_list_result(mapping, i)
                 ? list_of_tensors(cx, op, pf_results_at(cx, op, i))
                 : tensor_object(cx, pf_result(cx, op, pf_results_at(cx, op, i).first)));
    pf_infer(cx, op);
    return tuple_or_only(results);
}

static int64_t record_argument(pf_ctx *cx, const object *given, size_t i, value_list *operands,
                               attr_list *attrs)
{
    pf_attr literal = attr_of_object(cx, given);
    if (given->kind == PLACE_OBJECT)
        return A_PLACE;
    if (literal.kind) {
        literal.name = pf_text(cx, LITERAL_ATTR_FORMAT, i);
        PUSH(cx, *attrs, literal);
        return A_LITERAL;
    }
    add_operands(cx, given, given->kind == LIST_OBJECT, operands);
    return given->kind == LIST_OBJECT ? (int64_t)given->items.len : ONE_TENSOR;
}

/* Only the statement's comment describes an opaque op's results. Without a comment it has one result of
 * unknown type. */
static object make_opaque(reader *r, const call *made)
{
    pf_ctx *cx = r->cx;
    value_list operands = {0};
    attr_list attrs = {0};
    LIST(int64_t) record = {0}, lists = {0};
    for (size_t i = 0; i < made->count; i++)
        PUSH(cx, record, record_argument(cx, &made->arguments[i], i, &operands, &attrs));
    commented_results said = results_in_comment(cx, r->statement->comment);
    size_t total = !said.len;
    for (size_t i = 0; i < said.len; i++) {
        PUSH(cx, lists, said.at[i].is_list ? (int64_t)said.at[i].types.len : ONE_TENSOR);
        total += said.at[i].types.len;
    }
    if (!said.len)
        PUSH(cx, lists, ONE_TENSOR);
    PUSH(cx, attrs, pf_ints_attr(RECORD_ATTR, record.at, record.len));
    PUSH(cx, attrs, pf_ints_attr(RESULT_LISTS_ATTR, lists.at, lists.len));
    pf_op op = pf_create(cx, pf_text(cx, OPAQUE_PREFIX "%s", made->function), operands.at, operands.len,
                         attrs.at, attrs.len, total);
    object results = {LIST_OBJECT};
    for (size_t i = 0, next = 0; i < said.len; i++) {
        object list = list_of_tensors(cx, op, (pf_range){next, said.at[i].types.len});
        for (size_t j = 0; j < said.at[i].types.len; j++)
            pf_set_type(cx, pf_result(cx, op, next++), said.at[i].types.at[j]);
        PUSH(cx, results.items, said.at[i].is_list ? list : tuple_or_only(list));
    }
    return said.len ? tuple_or_only(results) : tensor_object(cx, pf_result(cx, op, 0));
}

static object read_op(reader *r, const call *made)
{
    pf_ctx *cx = r->cx;
    const op_mapping *mapping = first_mapping(cx, &r->mappings, made->function);
    if (!mapping && works_in_place(made->function))
        mapping = first_mapping(cx, &r->mappings,
                                pf_text(cx, "%.*s", (int)strlen(made->function) - 1, made->function));
    for (; mapping; mapping = next_mapping(cx, mapping)) {
        call_form form = call_form_of(cx, mapping);
        attr_list given = {0}, attrs = {0};
        if (gather_attrs(cx, made, &form, &given) && read_mapped_attrs(cx, mapping, given, &attrs))
            return make_mapped(r, made, mapping, &form, attrs);
    }
    return make_opaque(r, made);
}

static call restore_flatten(call given, object *arguments)
{
    bool flatten = is_none(&given.arguments[AXIS_ARGUMENT]);
    memcpy(arguments, given.arguments, FLATTEN_ARGUMENT * sizeof *arguments);
    arguments[FLATTEN_ARGUMENT] = (object){LITERAL_OBJECT, .literal = pf_bool_attr("", flatten)};
    arguments[FLATTEN_ARGUMENT + 1] = given.arguments[FLATTEN_ARGUMENT];
    if (flatten)
        arguments[AXIS_ARGUMENT].literal = pf_int_attr("", 0);
    return (call){given.function, arguments, given.count + 1};
}

object read_call(reader *r, const char *function, const object *arguments, size_t count)
{
    call made = {function, arguments, count};
    object with_flatten[FLATTEN_ARGUMENT + 2];
    if (has_word(ARG_EXTREMES, function) && count + 1 == PF_COUNT(with_flatten))
        made = restore_flatten(made, with_flatten);
    pf_value literal = pf_check(r->cx) ? (pf_value){0} : read_literal(r->cx, &made);
    if (pf_check(r->cx))
        return (object){0};
    object result = literal.id ? tensor_object(r->cx, literal) : read_op(r, &made);
    if (count && works_in_place(function))
        overwrite(&arguments[0], result.items.len ? &result.items.at[0] : &result);
    return result;
}
