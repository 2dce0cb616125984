/* Writes one op: its original JSON with the current operands and results, or else what its op mapping
 * generates. */
#include "kit/base/types.h"
#include "kit/paddle/dtypes.h"
#include "kit/paddle/literals.h"
#include "writer.h"

enum { ANY_PLACE, CPU_PLACE, PLAIN = -1, ABSENT = -2 };

bool is_needed_after(const writer *w, pf_value value, pf_op op)
{
    return pf_is_weight(w->cx, value) || w->lives.last_read[value.id] > w->lives.start[op.id];
}

/* An integer is written as a double, as exporters do, unless that would round it. */
static file_type number_type(pf_attr *number)
{
    if (number->kind == PF_ATTR_INT && (number->integer > 1LL << 53 || number->integer < -(1LL << 53)))
        return FILE_I64;
    if (number->kind == PF_ATTR_INT)
        *number = pf_float_attr(number->name, (double)number->integer);
    return FILE_F64;
}

static node *generate_constant(writer *w, const pf_tensor *tensor)
{
    pf_ctx *cx = w->cx;
    const pf_type *type = &tensor->type;
    bool vector = type->dtype == PF_I64 && type->rank == 1 && type->dims[0] <= PF_MAX_RANK;
    bool filled = !vector && is_uniform(tensor);
    node *op = add_op(w, NULL, vector ? "1.full_int_array" : filled ? "1.full" : "1.assign_value");
    pf_attr value = filled ? first_element_of(cx, tensor) : elements_of(cx, tensor);
    value.name = vector || filled ? "value" : "values";
    if (!vector)
        add_attr(w, op, filled ? FILE_INTARRAY : FILE_I32S,
                 pf_ints_attr("shape", type->dims, (size_t)type->rank));
    file_type value_type = filled ? number_type(&value) : value.kind == PF_ATTR_INTS ? FILE_I64S : FILE_F64S;
    add_attr(w, op, value_type, value);
    add_attr(w, op, FILE_DTYPE, pf_dtype_attr("dtype", type->dtype));
    add_attr(w, op, FILE_PLACE,
             pf_int_attr("place", vector || (type->rank == 1 && type->dims[0] == 1) ? CPU_PLACE : ANY_PLACE));
    return op;
}

static node *generate_complex_constant(writer *w, pf_tensor tensor)
{
    tensor.type.dtype = real_dtype(tensor.type.dtype);
    if (tensor.type.rank == PF_MAX_RANK)
        pf_fail(w->cx, "its rank leaves no axis for its two parts");
    else
        tensor.type.dims[tensor.type.rank++] = 2;
    written pairs = add_result(w, generate_constant(w, &tensor), 0, encode_type(w->cx, &tensor.type));
    node *op = add_op(w, NULL, "1.as_complex");
    add_operand(w, op, pairs);
    return op;
}

/* Replays a constant with its declared type. Exporters give a loop's placeholder the type of the value that
 * will replace it. */
static node *replay_literal(writer *w, pf_value value, node *record)
{
    node *made = add_op(w, record, NULL), *type = member_of(result_of(record, 0), "TT");
    w->values[value.id] = add_result(w, made, id_in_name(pf_name(w->cx, value)), type);
    return made;
}

static node *write_constant(writer *w, pf_op op, node *record)
{
    pf_value value = pf_result(w->cx, op, 0);
    pf_tensor tensor;
    if (!pf_known(w->cx, value, &tensor) || (!record && !w->lives.last_read[value.id]))
        return NULL;
    /* assign_value_ overwrites a tensor made for the purpose, so it can be replayed only if that tensor is
     * still there and has no other use. */
    int64_t blank = id_of(item_of(member_of(record, "I"), 0));
    if (!record || (blank && !table_get_number(&w->unread_constants, blank))) {
        node *made = is_complex(tensor.type.dtype) ? generate_complex_constant(w, tensor)
                                                   : generate_constant(w, &tensor);
        define_result(w, made, value, NULL);
        return made;
    }
    node *made = replay_literal(w, value, record);
    if (blank)
        add_operand(w, made, (written){blank, NULL});
    if (!w->lives.last_read[value.id])
        table_put_number(w->cx, &w->unread_constants, w->values[value.id].id, w);
    return made;
}

/* Groups some of an op's operands, as the combine that defined `wanted_id` did if there was one. */
static written add_combine(writer *w, pf_op from, size_t first, size_t count, int64_t wanted_id)
{
    node *record = table_get_number(&w->definers, wanted_id), *types = new_array(w->cx);
    record = has_tag(record, "0.combine") ? record : NULL;
    node *combine = add_op(w, record, "0.combine");
    for (size_t i = first; i < first + count; i++) {
        written item = written_tensor(w, pf_operand(w->cx, from, i));
        add_operand(w, combine, item);
        append_item(w->cx, types, item.type);
    }
    return add_result(w, combine, record ? wanted_id : 0, tagged(w->cx, "0.t_vec", types));
}

typedef LIST(written) written_list;

/* `lists` has, for each operand in the file, its number of values, or PLAIN, or ABSENT for an omitted
 * list. */
static written_list gather_operands(writer *w, pf_op op, pf_ints lists, const node *record)
{
    pf_ctx *cx = w->cx;
    written_list operands = {0};
    for (size_t i = 0, next = 0; i < lists.len && !pf_check(cx); i++) {
        int64_t old_id = id_of(item_of(member_of(record, "I"), i));
        if (lists.at[i] == ABSENT) {
            PUSH(cx, operands, (written){0});
            continue;
        }
        if (lists.at[i] > (int64_t)pf_operand_count(cx, op) || lists.at[i] < PLAIN)
            pf_fail(cx, "its record does not fit its operands");
        else if (lists.at[i] != PLAIN)
            PUSH(cx, operands, add_combine(w, op, next, (size_t)lists.at[i], old_id));
        pf_value value = lists.at[i] == PLAIN ? pf_operand(cx, op, next) : (pf_value){0};
        pf_op producer = pf_producer(cx, value);
        if (pf_op_is(cx, producer, "int_list"))
            PUSH(cx, operands, add_combine(w, producer, 0, pf_operand_count(cx, producer), old_id));
        else if (lists.at[i] == PLAIN)
            PUSH(cx, operands, w->values[value.id]);
        next += lists.at[i] == PLAIN ? 1 : (size_t)lists.at[i];
    }
    return operands;
}

static node *add_op_on(writer *w, node *record, const char *tag, written_list operands)
{
    node *made = add_op(w, record, tag);
    for (size_t i = 0; i < operands.len; i++)
        add_operand(w, made, operands.at[i]);
    return made;
}

/* Defines some of an op's results as one list, followed by the split that gives them ids. */
static void define_list(writer *w, node *made, pf_op op, size_t first, size_t count, const node *declared)
{
    node *types = new_array(w->cx), *old_types = member_of(member_of(declared, "TT"), "D");
    for (size_t i = 0; i < count; i++)
        append_item(w->cx, types, type_for(w, pf_result(w->cx, op, first + i), item_of(old_types, i)));
    written list = add_result(w, made, id_of(declared), tagged(w->cx, "0.t_vec", types));
    node *split = add_op(w, table_get_number(&w->splitters, id_of(declared)), "0.split");
    add_operand(w, split, list);
    for (size_t i = 0; i < count && !pf_check(w->cx); i++) {
        pf_value element = pf_result(w->cx, op, first + i);
        w->values[element.id] = add_result(w, split, id_in_name(pf_name(w->cx, element)), item_of(types, i));
    }
}

static node *extra_type(writer *w, pf_op op, const result_mapping *extra)
{
    pf_type type = pf_tensor_type(PF_U8, 1, NULL);
    if (extra->role == RESULT_BYTES)
        return encode_type(w->cx, &type);
    pf_range like = pf_operands_at(w->cx, op, extra->operand);
    node *types = extra->role == RESULT_LIST ? new_array(w->cx) : NULL;
    for (size_t i = like.first; i < like.first + like.count && pf_operand(w->cx, op, i).id; i++) {
        type = file_type_of(w->cx, pf_operand(w->cx, op, i));
        if (!types)
            return encode_type(w->cx, &type);
        append_item(w->cx, types, encode_type(w->cx, &type));
    }
    return types ? tagged(w->cx, "0.t_vec", types) : encode_type(w->cx, &(pf_type){.kind = PF_OPAQUE});
}

static void define_mapped_results(writer *w, node *made, pf_op op, const op_mapping *mapping,
                                  const node *record)
{
    for (size_t place = 0; place < (record ? result_count_of(record) : mapping->results.len); place++) {
        size_t i = mapped_position(mapping, place);
        node *declared = result_of(record, place);
        bool extra = i >= mapping->schema->result_count;
        pf_range own = extra ? (pf_range){0, 0} : pf_results_at(w->cx, op, i);
        if (!own.count && (declared || extra))
            add_result(w, made, id_of(declared),
                       declared ? member_of(declared, "TT") : extra_type(w, op, &mapping->results.at[i]));
        else if (is_list_result(mapping, i))
            define_list(w, made, op, own.first, own.count, declared);
        else
            define_result(w, made, pf_result(w->cx, op, own.first), declared);
    }
}

static pf_ints mapped_lists(pf_ctx *cx, pf_op op, const op_mapping *mapping)
{
    bool flat = strcmp(mapping->hook, "flat") == 0;
    size_t count = flat ? pf_operand_count(cx, op) : mapping->schema->operand_count;
    int64_t *lists = pf_alloc(cx, count, sizeof *lists);
    for (size_t i = 0; lists && i < count; i++) {
        lists[i] = !flat && is_list_operand(mapping, i) ? (int64_t)pf_operands_at(cx, op, i).count : PLAIN;
        lists[i] = !lists[i] && is_optional_operand(mapping, i) ? ABSENT : lists[i];
    }
    return (pf_ints){lists, lists ? count : 0};
}

bool keeps_literals(const writer *w, pf_op op)
{
    pf_ctx *cx = w->cx;
    pf_bytes own = pf_origin(cx, op, FORMAT);
    if (own.len != sizeof(uint32_t) || pf_operand_count(cx, op) <= LITERALS_OPERAND)
        return false;
    pf_op constant = pf_producer(cx, pf_operand(cx, op, LITERALS_OPERAND));
    pf_bytes origin = constant.id ? pf_origin(cx, constant, FORMAT) : (pf_bytes){0};
    return origin.len == sizeof(literals_origin) &&
           ((const literals_origin *)origin.at)->of == *(const uint32_t *)own.at;
}

static bool may_overwrite_operand(const writer *w, pf_op op)
{
    pf_value operand = pf_operand(w->cx, op, 0);
    for (size_t i = 1; i < pf_operand_count(w->cx, op); i++)
        if (pf_operand(w->cx, op, i).id == operand.id)
            return false;
    return !is_needed_after(w, operand, op);
}

/* The tag of the pure form of an op that works in place, or NULL if it has none. */
static const char *pure_tag(const writer *w, const char *tag)
{
    const char *pure = pf_text(w->cx, "%.*s", (int)strlen(tag) - 1, tag);
    return strncmp(pure, "1.", 2) == 0 && first_mapping(w->cx, &w->mappings, pure + 2) ? pure : NULL;
}

/* Paddle 3.0 exports pow's exponent as a float32, and paddle2onnx reads no other type. Only a float64 pow
 * needs a double. */
static bool has_float_exponent(const writer *w, pf_op op)
{
    enum { FIRST_WIDE_VERSION = 4 };
    if (w->version >= FIRST_WIDE_VERSION || !pf_op_is(w->cx, op, "pow"))
        return false;
    double exponent = pf_attr_float(w->cx, op, "y");
    return (float)exponent == exponent || pf_operand_type(w->cx, op, 0).dtype != PF_F64;
}

static node *write_mapped(writer *w, pf_op op, const op_mapping *mapping, node *record)
{
    pf_ctx *cx = w->cx;
    const char *tag = record                       ? tag_of(record)
                      : strchr(mapping->type, '.') ? mapping->type
                                                   : pf_text(cx, "1.%s", mapping->type);
    if (pf_op_is(cx, op, "assign") && !record)
        tag = copying_tag(w->values[pf_operand(cx, op, 0).id]);
    written_list operands = gather_operands(w, op, mapped_lists(cx, op, mapping), record);
    if (keeps_literals(w, op) && operands.len > LITERALS_OPERAND)
        memmove(&operands.at[LITERALS_OPERAND], &operands.at[LITERALS_OPERAND + 1],
                (--operands.len - LITERALS_OPERAND) * sizeof(written));
    bool in_place = overwritten_operand(record) == 0 || strcmp(mapping->hook, "in_place") == 0;
    if (in_place && operands.len && !may_overwrite_operand(w, op)) {
        if (pure_tag(w, tag))
            tag = pure_tag(w, tag);
        else
            operands.at[0] = add_copy(w, operands.at[0]);
    }
    node *made = add_op_on(w, record, tag, operands);
    put_member(cx, made, "#", new_string(cx, tag));
    file_attr_list attrs = record ? (file_attr_list){0} : map_attrs(cx, mapping, op);
    if (attrs.len && has_float_exponent(w, op))
        attrs.at[0].type = FILE_F32;
    for (size_t i = 0; i < attrs.len; i++)
        append_item(cx, member_of(made, "A"), encode_attr(cx, attrs.at[i], w->version));
    define_mapped_results(w, made, op, mapping, record);
    return made;
}

static node *replay_opaque(writer *w, pf_op op, node *record)
{
    pf_ctx *cx = w->cx;
    written_list operands = gather_operands(w, op, pf_attr_ints(cx, op, LISTS_ATTR), record);
    if (!member_of(record, "I") && operands.len)
        put_member(cx, record, "I", ARRAY(cx, OBJECT(cx, {"%", new_integer(cx, operands.at[0].id)})));
    if (overwritten_operand(record) == 0 && operands.len && has_tag(operands.at[0].type, "0.t_vec"))
        pf_fail(cx, "it works in place on a list, so its record is damaged");
    if (overwritten_operand(record) == 0 && operands.len && !may_overwrite_operand(w, op))
        operands.at[0] = add_copy(w, operands.at[0]);
    node *made = add_op_on(w, record, NULL, operands);
    for (size_t i = 0, next = 0; i < result_count_of(record) && !pf_check(cx); i++) {
        node *declared = result_of(record, i), *type = member_of(declared, "TT");
        size_t count = has_tag(type, "0.t_vec") ? item_count(member_of(type, "D")) : 1;
        if (has_tag(type, "0.t_vec"))
            define_list(w, made, op, next, count, declared);
        else
            define_result(w, made, pf_result(cx, op, next), declared);
        next += count;
    }
    return made;
}

static node *write_opaque(writer *w, pf_op op, node *original)
{
    pf_attr text = pf_attr_of(w->cx, op, RECORD_ATTR);
    if (text.kind != PF_ATTR_STRING || pf_attr_of(w->cx, op, LISTS_ATTR).kind != PF_ATTR_INTS)
        return note_unmapped(w->cx, &w->unmapped, op), NULL;
    const char *error;
    node *record = original ? original : parse_json(w->cx, (pf_bytes){text.items, text.len}, &error);
    if (!*tag_of(record) || !has_kind(member_of(record, "O"), NODE_ARRAY))
        return pf_fail(w->cx, "its record is damaged"), NULL;
    return replay_opaque(w, op, record);
}

/* Paddle needs some tensor for a value that a loop or a branch has not written yet. Nothing reads it. */
static node *write_undefined(writer *w, pf_op op)
{
    pf_value value = pf_result(w->cx, op, 0);
    pf_type type = file_type_of(w->cx, value);
    if (type.kind != PF_TENSOR)
        return note_unmapped(w->cx, &w->unmapped, op), NULL;
    node *made = add_op(w, NULL, "1.full");
    for (int axis = 0; axis < type.rank; axis++)
        type.dims[axis] = type.dims[axis] < 0 ? 1 : type.dims[axis];
    add_attr(w, made, FILE_INTARRAY, pf_ints_attr("shape", type.dims, (size_t)type.rank));
    add_attr(w, made, FILE_F64, pf_float_attr("value", 0));
    add_attr(w, made, FILE_DTYPE, pf_dtype_attr("dtype", type.dtype));
    add_attr(w, made, FILE_PLACE, pf_int_attr("place", ANY_PLACE));
    define_result(w, made, value, NULL);
    return made;
}

node *write_op(writer *w, pf_op op)
{
    pf_ctx *cx = w->cx;
    node *record = original_record(w, op);
    if (pf_op_is(cx, op, "constant"))
        return write_constant(w, op, record);
    if (pf_op_is(cx, op, "int_list"))
        return NULL;
    if (pf_op_is(cx, op, "undefined"))
        return write_undefined(w, op);
    if (pf_op_is(cx, op, "assign") && w->unaliased) {
        w->values[pf_result(cx, op, 0).id] = add_copy(w, written_tensor(w, pf_operand(cx, op, 0)));
        return NULL;
    }
    if (!pf_schema_of(cx, op))
        return write_opaque(w, op, record);
    if (has_tag(record, "1.full"))
        return replay_literal(w, pf_result(cx, op, 0), record);
    const op_mapping *mapping = mapping_for(cx, &w->mappings, op);
    if (!mapping)
        return note_unmapped(cx, &w->unmapped, op), NULL;
    bool literals_replaced =
        item_count(member_of(record, "I")) < mapping->schema->operand_count && !keeps_literals(w, op);
    return write_mapped(w, op, mapping,
                        has_tag(record, "1.assign_out_") || literals_replaced ? NULL : record);
}
