/* Writes one op as a statement, under the comment that gives its types. */
#include "kit/paddle/literals.h"
#include "writer.h"

#define CPU_PLACE "paddle.core.CPUPlace()"
#define ANY_PLACE "paddle.framework._current_expected_place()"

typedef struct {
    const char *type; /* as PIR names it */
    name_list targets, result_types, operand_types;
    const char *source;
    name_list lists; /* temporary lists that were made for this statement */
} statement;

/* The lists that hold a statement's results, which are unpacked after it. */
typedef LIST(statement) statement_list;

static const char *bracketed(pf_ctx *cx, name_list items)
{
    return pf_text(cx, "[%s]", joined(cx, items));
}

static void emit_statement(pf_ctx *cx, const statement *line)
{
    bool builtin = has_word("combine unpack", line->type), unpacks = strcmp(line->type, "unpack") == 0;
    emit(cx, INDENT "# %s.%s: (%s) <- (%s)\n", builtin ? "builtin" : "pd_op", unpacks ? "split" : line->type,
         joined(cx, line->result_types), joined(cx, line->operand_types));
    emit(cx, INDENT "%s%s = %s\n", joined(cx, line->targets), unpacks && line->targets.len == 1 ? "," : "",
         line->source);
    if (line->lists.len)
        emit(cx, INDENT "del %s\n", joined(cx, line->lists));
}

static void add_target(writer *w, statement *line, pf_value value, const char *stem)
{
    PUSH(w->cx, line->targets, variable_for(w, value, stem));
    PUSH(w->cx, line->result_types, type_in_comment(w->cx, value));
}

static void add_list_target(writer *w, statement *line, pf_op op, pf_range results,
                            statement_list *unpackings)
{
    pf_ctx *cx = w->cx;
    statement unpack = {"unpack", .source = new_variable(w, line->type)};
    for (size_t i = 0; i < results.count; i++)
        add_target(w, &unpack, pf_result(cx, op, results.first + i), "split");
    PUSH(cx, unpack.operand_types, bracketed(cx, unpack.result_types));
    PUSH(cx, unpack.lists, unpack.source);
    PUSH(cx, line->targets, unpack.source);
    PUSH(cx, line->result_types, bracketed(cx, unpack.result_types));
    if (results.count)
        PUSH(cx, *unpackings, unpack);
}

static void emit_with_unpackings(pf_ctx *cx, const statement *line, statement_list unpackings)
{
    emit_statement(cx, line);
    for (size_t i = 0; i < unpackings.len; i++) {
        emit(cx, "\n");
        emit_statement(cx, &unpackings.at[i]);
    }
}

static const char *tensor_argument(writer *w, statement *line, pf_value value)
{
    PUSH(w->cx, line->operand_types, type_in_comment(w->cx, value));
    return value.id ? variable_for(w, value, "tensor") : "None";
}

static statement combine_of(writer *w, pf_op op, pf_range operands, const char *variable)
{
    pf_ctx *cx = w->cx;
    statement combine = {"combine"};
    name_list items = {0};
    for (size_t i = 0; i < operands.count; i++)
        PUSH(cx, items, tensor_argument(w, &combine, pf_operand(cx, op, operands.first + i)));
    PUSH(cx, combine.targets, variable);
    PUSH(cx, combine.result_types, bracketed(cx, combine.operand_types));
    combine.source = bracketed(cx, items);
    return combine;
}

/* A list has a statement of its own, as it has an op of its own in PIR. */
static const char *list_argument(writer *w, statement *line, pf_op op, pf_range operands)
{
    const char *variable = new_variable(w, "combine");
    statement combine = combine_of(w, op, operands, variable);
    emit_statement(w->cx, &combine);
    emit(w->cx, "\n");
    PUSH(w->cx, line->operand_types, joined(w->cx, combine.result_types));
    PUSH(w->cx, line->lists, variable);
    return variable;
}

/* How an operand of an op is passed. */
static argument_kind kind_of_operand(writer *w, pf_op op, size_t operand)
{
    const op_mapping *mapping = pf_schema_of(w->cx, op) ? mapping_for(w->cx, &w->mappings, op) : NULL;
    call_form form = mapping ? call_form_of(w->cx, mapping) : (call_form){0};
    for (size_t i = 0, position = 0; form.known && i < form.arguments.len; i++) {
        pf_range taken = form.arguments.at[i].kind ? pf_operands_at(w->cx, op, position++) : (pf_range){0, 0};
        if (operand < taken.first + taken.count)
            return form.arguments.at[i].kind;
    }
    return TENSOR_ARGUMENT;
}

/* Whether every use passes the value as one of `kinds`, which has a letter for each argument_kind. */
static bool is_only_passed_as(writer *w, pf_value value, const char *kinds)
{
    for (pf_use use = pf_first_use(w->cx, value); use.id; use = pf_next_use(w->cx, use)) {
        size_t operand;
        pf_op user = pf_user(w->cx, use, &operand);
        if (!strchr(kinds, (int)kind_of_operand(w, user, operand)))
            return false;
    }
    return true;
}

static bool is_written_as_list(writer *w, pf_value value)
{
    pf_type type = pf_type_of(w->cx, value);
    return pf_constant_bytes(w->cx, value).at && !pf_is_weight(w->cx, value) && pf_is_integer(type.dtype) &&
           type.dtype != PF_BOOL && type.rank == 1 && is_only_passed_as(w, value, "I");
}

static const char *filled_tensor(writer *w, pf_value value, pf_attr number)
{
    pf_ctx *cx = w->cx;
    pf_type type = pf_type_of(cx, value);
    type.dtype = type.dtype ? type.dtype : PF_F32; /* an undefined value may have none */
    for (int axis = 0; axis < type.rank; axis++)
        type.dims[axis] = type.dims[axis] < 0 ? 1 : type.dims[axis];
    return pf_text(cx, CALL_PREFIX "full(%s, %s, %s, %s)",
                   python_literal(cx, pf_ints_attr("", type.dims, type.rank < 0 ? 0 : (size_t)type.rank)),
                   python_literal(cx, number), python_literal(cx, pf_dtype_attr("", type.dtype)),
                   is_only_passed_as(w, value, "IS") ? CPU_PLACE : ANY_PLACE);
}

static void write_constant(writer *w, pf_value value)
{
    pf_ctx *cx = w->cx;
    pf_tensor tensor;
    statement line = {"full"};
    bool known = pf_known(cx, value, &tensor);
    const pf_type *type = &tensor.type;
    if (is_written_as_list(w, value)) {
        line = (statement){"full_int_array", .source = pf_text(cx, "[%s]", python_elements(cx, &tensor))};
    } else if (!known || is_uniform(&tensor)) { /* nothing reads an undefined value */
        line.source = filled_tensor(w, value, known ? first_element_of(cx, &tensor) : pf_int_attr("", 0));
    } else {
        line.type = "assign_value";
        line.source =
            pf_text(cx, "paddle.to_tensor([%s], dtype=%s).reshape(%s)", python_elements(cx, &tensor),
                    python_literal(cx, pf_dtype_attr("", type->dtype)),
                    python_literal(cx, pf_ints_attr("", type->dims, (size_t)type->rank)));
    }
    add_target(w, &line, value, line.type);
    emit_statement(cx, &line);
}

/* An op that takes a shape takes a Python list too. For any other user the list is made a tensor. */
static void write_int_list(writer *w, pf_op op)
{
    pf_ctx *cx = w->cx;
    pf_value value = pf_result(cx, op, 0);
    statement line =
        combine_of(w, op, (pf_range){0, pf_operand_count(cx, op)}, variable_for(w, value, "combine"));
    name_list vectors = {0};
    for (size_t i = 0; i < pf_operand_count(cx, op); i++)
        PUSH(cx, vectors,
             pf_text(cx, CALL_PREFIX "reshape(paddle.cast(%s, paddle.int64), [1])",
                     variable_for(w, pf_operand(cx, op, i), "tensor")));
    if (!is_only_passed_as(w, value, "IL"))
        line.source = pf_text(cx, CALL_PREFIX "concat(%s, 0)", bracketed(cx, vectors));
    emit_statement(cx, &line);
}

/* Paddle reads a list of integers item by item, and with a recent NumPy each must be of rank 0. It takes a
 * tensor of shape [1] for such a list too. */
static const char *as_integers(writer *w, pf_value value, const char *variable)
{
    pf_ctx *cx = w->cx;
    pf_type type = pf_type_of(cx, value);
    if (type.rank == 0 || is_written_as_list(w, value))
        return variable;
    if (pf_op_is(cx, pf_producer(cx, value), "int_list") && is_only_passed_as(w, value, "IL"))
        return pf_text(cx, "[x.reshape([]) for x in %s]", variable);
    if (pf_element_count(&type) == 1)
        return pf_text(cx, "[x.reshape([]) for x in [%s]]", variable);
    return type.rank > 1 ? pf_text(cx, CALL_PREFIX "reshape(%s, [-1])", variable) : variable;
}

static const char *operand_argument(writer *w, statement *line, pf_op op, const op_mapping *mapping,
                                    size_t position, argument_kind kind)
{
    pf_ctx *cx = w->cx;
    pf_range operands = pf_operands_at(cx, op, position);
    if (is_list_operand(mapping, position))
        return operands.count ? list_argument(w, line, op, operands)
                              : tensor_argument(w, line, (pf_value){0});
    pf_value value = pf_operand(cx, op, operands.first);
    const char *variable = tensor_argument(w, line, value);
    return kind == INTS_ARGUMENT ? as_integers(w, value, variable) : variable;
}

static const char *attr_argument(pf_ctx *cx, file_attr_list attrs, const char *name)
{
    for (size_t i = 0; i < attrs.len; i++)
        if (strcmp(attrs.at[i].name, name) == 0)
            return attrs.at[i].type == FILE_PLACE ? ANY_PLACE : python_literal(cx, attrs.at[i].value);
    pf_fail(cx, "its function takes %s, which the op does not have", name);
    return "";
}

static void add_mapped_targets(writer *w, statement *line, pf_op op, const op_mapping *mapping,
                               size_t returned, statement_list *unpackings)
{
    pf_ctx *cx = w->cx;
    for (size_t i = 0; i < mapping->results.len; i++) {
        pf_range own = i < mapping->schema->result_count ? pf_results_at(cx, op, i) : (pf_range){0, 0};
        if (i >= returned && own.count && pf_use_count(cx, pf_result(cx, op, own.first)))
            pf_fail(cx, "Paddle's function does not return result %zu", i);
        else if (i < returned && is_list_result(mapping, i))
            add_list_target(w, line, op, own, unpackings);
        else if (i < returned && own.count)
            add_target(w, line, pf_result(cx, op, own.first), line->type);
        else if (i < returned)
            PUSH(cx, line->targets, "_");
    }
}

/* Called from Python, `divide` gives floats even for integer operands. */
static const char *function_for(pf_ctx *cx, pf_op op, const call_form *form)
{
    return pf_op_is(cx, op, "divide") && pf_is_integer(pf_operand_type(cx, op, 0).dtype) ? "trunc_divide"
                                                                                         : form->function;
}

static void write_mapped(writer *w, pf_op op, const op_mapping *mapping, const call_form *form)
{
    pf_ctx *cx = w->cx;
    file_attr_list attrs = map_attrs(cx, mapping, op);
    statement line = {function_for(cx, op, form)};
    statement_list unpackings = {0};
    name_list arguments = {0};
    for (size_t i = 0, position = 0; i < form->arguments.len; i++) {
        argument next = form->arguments.at[i];
        if (i == FLATTEN_ARGUMENT && has_word(ARG_EXTREMES, form->function)) {
            if (pf_attr_bool(cx, op, next.name) && arguments.len > AXIS_ARGUMENT)
                arguments.at[AXIS_ARGUMENT] = "None";
            continue;
        }
        PUSH(cx, arguments,
             next.kind ? operand_argument(w, &line, op, mapping, position++, next.kind)
                       : attr_argument(cx, attrs, next.name));
    }
    line.source = pf_text(cx, CALL_PREFIX "%s(%s)", line.type, joined(cx, arguments));
    add_mapped_targets(w, &line, op, mapping, form->returned, &unpackings);
    emit_with_unpackings(cx, &line, unpackings);
}

/* The operands or results that an item of an opaque op's record stands for. */
static pf_range take_range(pf_ctx *cx, int64_t recorded, size_t *next, size_t total)
{
    pf_range range = {*next, recorded == ONE_TENSOR ? 1 : (size_t)recorded};
    if (recorded < ONE_TENSOR || range.count > total - range.first) {
        pf_fail(cx, "its record is damaged");
        return (pf_range){0, 0};
    }
    *next += range.count;
    return range;
}

static name_list opaque_arguments(writer *w, statement *line, pf_op op)
{
    pf_ctx *cx = w->cx;
    pf_ints record = pf_attr_ints(cx, op, RECORD_ATTR);
    name_list arguments = {0};
    for (size_t i = 0, next = 0; i < record.len; i++) {
        bool given = record.at[i] != A_LITERAL && record.at[i] != A_PLACE;
        pf_range operands = take_range(cx, given ? record.at[i] : 0, &next, pf_operand_count(cx, op));
        PUSH(cx, arguments,
             record.at[i] == A_PLACE ? ANY_PLACE
             : !given ? python_literal(cx, pf_attr_of(cx, op, pf_text(cx, LITERAL_ATTR_FORMAT, i)))
             : record.at[i] == ONE_TENSOR ? tensor_argument(w, line, pf_operand(cx, op, operands.first))
                                          : list_argument(w, line, op, operands));
    }
    if (arguments.len && works_in_place(line->type))
        arguments.at[0] = pf_text(cx, CALL_PREFIX "assign(%s)", arguments.at[0]);
    return arguments;
}

/* Paddle may return only the first of several results, so they are padded as GraphNet pads them. */
static void write_opaque(writer *w, pf_op op, const char *function)
{
    pf_ctx *cx = w->cx;
    pf_ints lists = pf_attr_ints(cx, op, RESULT_LISTS_ATTR);
    statement line = {function};
    statement_list unpackings = {0};
    name_list padding = {0};
    line.source = pf_text(cx, CALL_PREFIX "%s(%s)", function, joined(cx, opaque_arguments(w, &line, op)));
    for (size_t i = 0, next = 0; i < lists.len; i++) {
        pf_range results = take_range(cx, lists.at[i], &next, pf_result_count(cx, op));
        lists.at[i] == ONE_TENSOR ? add_target(w, &line, pf_result(cx, op, results.first), function)
                                  : add_list_target(w, &line, op, results, &unpackings);
        PUSH(cx, padding, i ? "None" : "out");
    }
    if (lists.len > 1)
        line.source = pf_text(
            cx, "(lambda x, f: f(x))(%s, lambda out: out if isinstance(out, (list, tuple)) else (%s))",
            line.source, joined(cx, padding));
    emit_with_unpackings(cx, &line, unpackings);
}

void write_op(writer *w, pf_op op)
{
    pf_ctx *cx = w->cx;
    const char *name = pf_op_name(cx, op);
    const op_mapping *mapping = pf_schema_of(cx, op) ? mapping_for(cx, &w->mappings, op) : NULL;
    call_form form = mapping ? call_form_of(cx, mapping) : (call_form){0};
    if (form.known)
        write_mapped(w, op, mapping, &form);
    else if (has_word("constant undefined", name))
        write_constant(w, pf_result(cx, op, 0));
    else if (strcmp(name, "int_list") == 0)
        write_int_list(w, op);
    else if (strncmp(name, OPAQUE_PREFIX, strlen(OPAQUE_PREFIX)) == 0 &&
             is_usable_name(name + strlen(OPAQUE_PREFIX)))
        write_opaque(w, op, name + strlen(OPAQUE_PREFIX));
    else
        note_unmapped(cx, &w->unmapped, op);
}
