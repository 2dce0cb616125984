/* Reads a file: its weights, inputs, outputs and blocks. Outer tensors that a loop or a branch changes in
 * place become carried values, after those that the file declares. */
#include "kit/base/metas.h"
#include "kit/paddle/weights.h"
#include "reader.h"

static void read_ops(reader *r, const node *from, pf_block into, int depth, variable_list carried,
                     bool yields);

static void set_origin(reader *r, pf_op op, uint32_t place)
{
    pf_set_origin(r->cx, op, &place, sizeof place);
}

/* A changed graph is written with Paddle's own ops in place of oneDNN's, which need a predictor that has it.
 */
static void record_origin(reader *r, const node *op, pf_op made, uint32_t place)
{
    if (!is_onednn_op(op) || !pf_schema_of(r->cx, made))
        set_origin(r, made, place);
}

static void list_overwritten(reader *r, const node *op, const node *top, int depth, variable_list *listed)
{
    const symbol *target = overwritten_operand(op) >= 0 ? find_symbol(r, id_of(result_of(op, 0))) : NULL;
    variable *changed = target ? target->variables.at[0] : NULL;
    if (changed && changed->depth <= depth && changed->listed_by != top) {
        changed->listed_by = top;
        PUSH(r->cx, *listed, changed);
    }
    for (size_t region = 0; region < item_count(member_of(op, "regions")); region++) {
        const node *ops = member_of(block_of(op, region), "ops");
        for (size_t i = 0; i < item_count(ops); i++)
            list_overwritten(r, item_of(ops, i), top, depth, listed);
    }
}

static value_list operands_of(reader *r, const node *op, variable_list carried)
{
    value_list values = {0};
    for (size_t i = 0; i < item_count(member_of(op, "I")); i++) {
        const symbol *operand = operand_symbol(r, op, i);
        if (operand && operand->is_list)
            pf_fail(r->cx, "a list of tensors cannot be an output, or pass in or out of a block");
        read_symbol(r, operand, &values);
    }
    read_symbol(r, &(symbol){.variables = carried}, &values);
    return values;
}

static void define_one(reader *r, int64_t id, pf_value value)
{
    const symbol *defined = find_symbol(r, id);
    if (!defined || defined->is_list)
        pf_fail(r->cx, "it must define one value here, and not a list");
    else
        define_symbol(r, id, &value);
}

static void carry(reader *r, variable *carried, pf_value value)
{
    pf_set_type(r->cx, value, pf_type_of(r->cx, carried->value));
    carried->value = value;
}

static void read_region(reader *r, const node *op, size_t region, pf_op owner, int depth,
                        variable_list carried)
{
    pf_ctx *cx = r->cx;
    const node *arguments = member_of(block_of(op, region), "args");
    size_t own = item_count(arguments), extra = has_tag(op, "1.while") ? carried.len : 0;
    pf_block block = pf_add_block(cx, owner, own + extra);
    for (size_t i = 0; i < own; i++)
        define_one(r, integer_of(member_of(item_of(arguments, i), "#")), pf_argument(cx, block, i));
    for (size_t i = 0; i < extra; i++)
        carry(r, carried.at[i], pf_argument(cx, block, own + i));
    read_ops(r, block_of(op, region), block, depth + 1, carried, pf_schema_of(cx, owner) != NULL);
}

static pf_op read_control_flow(reader *r, const node *op, int depth)
{
    pf_ctx *cx = r->cx;
    bool loop = has_tag(op, "1.while");
    size_t own = result_count_of(op);
    variable_list carried = {0};
    if (item_count(member_of(op, "regions")) != (loop ? 1 : 2))
        pf_fail(cx, "it needs %s", loop ? "one region" : "two regions");
    list_overwritten(r, op, op, depth, &carried);
    value_list before = operands_of(r, NULL, carried),
               operands = operands_of(r, op, loop ? carried : (variable_list){0});
    pf_op made = pf_create(cx, loop ? "while" : "if", operands.at, operands.len, NULL, 0, own + carried.len);
    for (size_t region = 0; region < (loop ? 1 : 2) && !pf_check(cx); region++) {
        for (size_t i = 0; i < carried.len; i++)
            carried.at[i]->value = before.at[i];
        read_region(r, op, region, made, depth, carried);
    }
    for (size_t i = 0; i < own; i++)
        define_one(r, id_of(result_of(op, i)), pf_result(cx, made, i));
    for (size_t i = 0; i < carried.len; i++)
        carry(r, carried.at[i], pf_result(cx, made, own + i));
    return made;
}

static bool is_port(const node *op)
{
    return has_tag(op, "1.data") || has_tag(op, "1.feed") || has_tag(op, "1.fetch");
}

static pf_op read_port(reader *r, const node *op, bool input)
{
    pf_ctx *cx = r->cx;
    const pf_attr *name = find_attr(decode_attrs(cx, op), "name");
    if (!name || name->kind != PF_ATTR_STRING || member_of(op, "regions"))
        return pf_fail(cx, "it has no name"), (pf_op){0};
    value_list operands = operands_of(r, op, (variable_list){0});
    pf_op made = pf_create(cx, input ? "input" : "output", operands.at, operands.len, name, 1, input);
    if (input) {
        pf_set_name(cx, pf_result(cx, made, 0), name->items);
        define_one(r, id_of(result_of(op, 0)), pf_result(cx, made, 0));
    }
    return made;
}

/* The elements of a list have ids only once it is split. */
static void name_elements(reader *r, const node *op)
{
    for (size_t i = 0; !has_tag(op, "0.combine") && i < result_count_of(op); i++) {
        const symbol *element = find_symbol(r, id_of(result_of(op, i)));
        pf_value value = element ? element->variables.at[0]->value : (pf_value){0};
        if (value.id && !*pf_name(r->cx, value))
            pf_set_name(r->cx, value, name_of_id(r->cx, id_of(result_of(op, i))));
    }
}

static pf_op read_any_op(reader *r, const node *op, int depth, variable_list carried)
{
    if (has_tag(op, "1.if") || has_tag(op, "1.while"))
        return read_control_flow(r, op, depth);
    if (is_port(op))
        return read_port(r, op, !has_tag(op, "1.fetch"));
    if (has_tag(op, "2.yield") && !member_of(op, "regions")) {
        value_list values = operands_of(r, op, carried);
        return pf_create(r->cx, "yield", values.at, values.len, NULL, 0, 0);
    }
    pf_op made = read_op(r, op);
    for (size_t region = 0; region < item_count(member_of(op, "regions")); region++)
        read_region(r, op, region, made, depth, (variable_list){0});
    return made;
}

/* Whether it is a PyLayer whose one block yields a tensor for each result. */
static bool is_plain_pylayer(reader *r, const node *op)
{
    const node *block = has_tag(op, "1.pylayer") ? block_of(op, 0) : NULL, *ops = member_of(block, "ops");
    const node *yield = item_of(ops, item_count(ops) - 1);
    bool plain = has_tag(yield, "2.yield") && !member_of(yield, "regions") && !block_of(op, 1) &&
                 !item_count(member_of(block, "args")) && result_count_of(op) &&
                 item_count(member_of(yield, "I")) == result_count_of(op);
    for (size_t i = 0; plain && i < result_count_of(op); i++) {
        const symbol *given = operand_symbol(r, yield, i);
        plain = given && !given->is_list && find_symbol(r, id_of(result_of(op, i)));
    }
    return plain;
}

/* Inference needs only the forward block, whose ops take the PyLayer's place. */
static void inline_pylayer(reader *r, const node *op, pf_block into, int depth)
{
    pf_ctx *cx = r->cx;
    read_ops(r, block_of(op, 0), into, depth + 1, (variable_list){0}, false);
    pf_op yield = pf_last_op(cx, into);
    for (size_t i = 0; i < result_count_of(op); i++) {
        pf_value given = pf_operand(cx, yield, i);
        define_one(r, id_of(result_of(op, i)),
                   pf_result(cx, pf_create(cx, "assign", &given, 1, NULL, 0, 1), 0));
    }
    pf_erase(cx, yield);
}

/* A branch without results need not end in a yield. With `yields`, one is added. */
static void read_ops(reader *r, const node *from, pf_block into, int depth, variable_list carried,
                     bool yields)
{
    pf_ctx *cx = r->cx;
    const node *ops = member_of(from, "ops");
    for (size_t i = 0, position = 0; i < item_count(ops) && !pf_check(cx); i++) {
        const node *op = item_of(ops, i);
        uint32_t place = r->next_op++;
        pf_insert_at_end(cx, into);
        if (is_list_op(op))
            name_elements(r, op);
        else if (is_plain_pylayer(r, op))
            inline_pylayer(r, op, into, depth);
        else if (!has_tag(op, "p"))
            record_origin(r, op, read_any_op(r, op, depth, carried), place);
        bool counts = !depth && !has_tag(op, "p") && !is_port(op);
        if (counts && !is_list_op(op) && !pf_check(cx))
            set_position(cx, pf_last_op(cx, into), position);
        position += counts;
        pf_locate_error(cx, "op %u (%s)", place, tag_of(op));
    }
    if (yields && !pf_op_is(cx, pf_last_op(cx, into), "yield")) {
        value_list values = operands_of(r, NULL, carried);
        pf_insert_at_end(cx, into);
        pf_create(cx, "yield", values.at, values.len, NULL, 0, 0);
    }
}

static const char *parameter_name(const node *op)
{
    return text_of(item_of(member_of(op, "A"), PARAMETER_NAME));
}

/* The weight file lacks parameters that are not persistable. Exporters make one for an rnn's dropout state,
 * which inference never reads. */
static void read_unstored_parameter(reader *r, const node *op)
{
    pf_ctx *cx = r->cx;
    pf_type type = decode_type(cx, member_of(result_of(op, 0), "TT"));
    if (type.dtype != PF_U8)
        pf_fail(cx, "the parameter %s is not persistable, so no file holds it", parameter_name(op));
    pf_insert_at_end(cx, pf_body(cx));
    pf_value state = pf_result(cx, pf_create(cx, "undefined", NULL, 0, NULL, 0, 1), 0);
    pf_set_type(cx, state, type);
    define_one(r, id_of(result_of(op, 0)), state);
}

/* Ops that name the same parameter share one weight. */
static void read_parameters(reader *r, const pf_source *source)
{
    pf_ctx *cx = r->cx;
    weight_list weights = {pf_alloc(cx, r->file.ops.len, sizeof(weight)), 0, r->file.ops.len};
    table by_name = {0};
    for (size_t i = 0; weights.at && i < r->file.ops.len; i++) {
        const node *op = r->file.ops.at[i], *persistable = item_of(member_of(op, "OA"), 0);
        if (!has_tag(op, "p") || table_get(&by_name, parameter_name(op)))
            continue;
        if (has_kind(persistable, NODE_INTEGER) && !integer_of(persistable)) {
            read_unstored_parameter(r, op);
            continue;
        }
        table_put(cx, &by_name, parameter_name(op), &weights.at[weights.len]);
        PUSH(cx, weights,
             (weight){parameter_name(op), decode_type(cx, member_of(result_of(op, 0), "TT")), {0}});
    }
    read_weights(cx, source, weights);
    for (size_t i = r->file.ops.len; i-- && !pf_check(cx);) {
        const node *op = r->file.ops.at[i];
        const weight *stored = has_tag(op, "p") ? table_get(&by_name, parameter_name(op)) : NULL;
        if (!stored)
            continue;
        define_one(r, id_of(result_of(op, 0)), stored->value);
        set_origin(r, pf_producer(cx, stored->value), (uint32_t)i);
    }
}

pf_status read_pir(pf_ctx *cx, const pf_source *source)
{
    reader r = {.cx = cx, .mappings = index_op_mappings(cx, FORMAT)};
    if (!parse_document(cx, source->content, &r.file) && !survey_symbols(&r)) {
        const node *version = member_of(member_of(r.file.root, "base_code"), "version");
        pf_set_attr(cx, pf_root(cx), pf_int_attr(VERSION_ATTR, integer_of(version)));
        read_parameters(&r, source);
        read_ops(&r, r.file.body, pf_body(cx), 0, (variable_list){0}, false);
    }
    return pf_check(cx);
}
