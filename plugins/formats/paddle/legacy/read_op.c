/* Translates one op of the file by the first op mapping that matches it, or else into an opaque op. */
#include "kit/ops/releases.h"
#include "kit/paddle/literals.h"
#include "reader.h"

static bool fits_input_slot(const op_reading *reading, const op_mapping *mapping, const Pb__Slot *slot)
{
    for (size_t i = 0; i < slot->n_vars; i++) {
        const variable *source = find_variable(reading->r, reading->r->here, slot->vars[i]);
        if (!source || (source->type.kind == PF_ARRAY && !(mapping->schema->def->traits & PF_OP_ARRAYS)))
            return false;
    }
    for (size_t i = 0; i < mapping->operands.len; i++) {
        const operand_mapping *operand = &mapping->operands.at[i];
        if (operand->list_slot && strcmp(operand->list_slot, slot->name) == 0)
            return true;
        if (operand->slot && strcmp(operand->slot, slot->name) == 0)
            return slot->n_vars <= 1 || is_list_operand(mapping, i);
    }
    const char *ignored = find_read_hook(mapping->hook)->ignored_slots;
    return slot->n_vars == 0 || (ignored && strncmp(slot->name, ignored, strlen(ignored)) == 0);
}

/* An extra output can be left out of the graph only if it is an input's variable again, or is never read. */
static bool can_leave_out(const op_reading *reading, const op_mapping *mapping, const result_mapping *extra,
                          const char *name)
{
    const Pb__Op *op = reading->op;
    const variable *target = find_variable(reading->r, reading->r->here, name);
    const Pb__Slot *same_input =
        extra->role == RESULT_OPERAND
            ? filled_slot(op->inputs, op->n_inputs, mapping->operands.at[extra->operand].slot)
            : NULL;
    return !target || !target->reads || (same_input && strcmp(same_input->vars[0], name) == 0);
}

static bool fits_output_slot(const op_reading *reading, const op_mapping *mapping, const Pb__Slot *slot)
{
    for (size_t i = 0; i < mapping->results.len; i++) {
        const result_mapping *result = &mapping->results.at[i];
        if (!result->slot || strcmp(result->slot, slot->name) != 0)
            continue;
        bool fits = slot->n_vars <= 1 || is_list_result(mapping, i) || result->role == RESULT_LIST;
        for (size_t j = 0; fits && result->role != RESULT_OWN && j < slot->n_vars; j++)
            fits = can_leave_out(reading, mapping, result, slot->vars[j]);
        return fits;
    }
    return slot->n_vars == 0;
}

static Pb__Slot *result_slot(const op_reading *reading, const op_mapping *mapping, size_t position)
{
    return filled_slot(reading->op->outputs, reading->op->n_outputs, mapping->results.at[position].slot);
}

/* The literal that an operand's attribute holds, or else its default. */
static pf_attr literal_for(const op_reading *reading, const operand_mapping *operand)
{
    const pf_attr *given = operand->attr.name ? find_attr(reading->attrs, operand->attr.name) : NULL;
    pf_attr literal = given ? *given : operand->attr.value;
    return convert_attr(reading->r->cx, &literal, kind_of_file_type(operand->attr.type)) ? literal
                                                                                         : (pf_attr){0};
}

static bool has_operand(const op_reading *reading, const operand_mapping *operand)
{
    const Pb__Op *op = reading->op;
    const Pb__Attr *attr = attr_named(op, operand->attr.name);
    return filled_slot(op->inputs, op->n_inputs, operand->slot) ||
           filled_slot(op->inputs, op->n_inputs, operand->list_slot) ||
           (attr && (attr->var || attr->n_vars)) || literal_for(reading, operand).kind != PF_ATTR_NONE;
}

static bool fits_slots(const op_reading *reading, const op_mapping *mapping)
{
    const Pb__Op *op = reading->op;
    bool fits = mapping->operands.len == mapping->schema->operand_count;
    for (size_t i = 0; fits && i < op->n_inputs; i++)
        fits = fits_input_slot(reading, mapping, op->inputs[i]);
    for (size_t i = 0; fits && i < op->n_outputs; i++)
        fits = fits_output_slot(reading, mapping, op->outputs[i]);
    for (size_t i = 0; fits && i < mapping->operands.len; i++)
        fits = mapping->operands.at[i].rewritten
                   ? result_slot(reading, mapping, 0) != NULL
                   : has_operand(reading, &mapping->operands.at[i]) || is_optional_operand(mapping, i) ||
                         (is_unmapped_operand(&mapping->operands.at[i]) &&
                          find_read_hook(mapping->hook)->make_operand);
    for (size_t i = 0; fits && i < mapping->schema->result_count; i++)
        if (result_slot(reading, mapping, i))
            return true;
    return fits && !mapping->schema->result_count;
}

static void read_names(reader *r, char *const *names, size_t count, value_list *values)
{
    for (size_t i = 0; i < count; i++)
        PUSH(r->cx, *values, read_variable(r, names[i]));
}

static pf_value read_int_list(reader *r, char *const *names, size_t count)
{
    value_list items = {0};
    read_names(r, names, count, &items);
    return pf_result(r->cx, pf_create(r->cx, "int_list", items.at, items.len, NULL, 0, 1), 0);
}

static void read_operand(op_reading *reading, const op_mapping *mapping, size_t position)
{
    const operand_mapping *operand = &mapping->operands.at[position];
    reader *r = reading->r;
    const Pb__Op *op = reading->op;
    const Pb__Slot *slot = operand->rewritten ? result_slot(reading, mapping, 0)
                                              : filled_slot(op->inputs, op->n_inputs, operand->slot);
    const Pb__Slot *list = filled_slot(op->inputs, op->n_inputs, operand->list_slot);
    const Pb__Attr *attr = attr_named(op, operand->attr.name);
    pf_attr literal = literal_for(reading, operand);
    if (list && (operand->list_first || !slot))
        PUSH(r->cx, reading->operands, read_int_list(r, list->vars, list->n_vars));
    else if (slot)
        read_names(r, slot->vars, slot->n_vars, &reading->operands);
    else if (attr && attr->var)
        read_names(r, &attr->var, 1, &reading->operands);
    else if (attr && attr->n_vars)
        PUSH(r->cx, reading->operands, read_int_list(r, attr->vars, attr->n_vars));
    else if (!is_list_operand(mapping, position))
        PUSH(r->cx, reading->operands, literal.kind ? operand_of_attr(r->cx, literal) : (pf_value){0});
}

/* The values that an op writes to its output variables, in the order of `names`. */
typedef struct {
    name_places names;
    pf_value *values;
} outcome;

static void give(const outcome *made, char *const *place, pf_value value)
{
    for (size_t i = 0; i < made->names.len; i++)
        if (made->names.at[i] == place)
            made->values[i] = value;
}

static void make_mapped(op_reading *reading, const op_mapping *mapping, attr_list attrs, const outcome *made)
{
    pf_ctx *cx = reading->r->cx;
    const read_hook *hook = find_read_hook(mapping->hook);
    int64_t lengths[MOST_POSITIONS];
    for (size_t i = 0; i < mapping->operands.len; i++) {
        size_t before = reading->operands.len;
        if (hook->make_operand && is_unmapped_operand(&mapping->operands.at[i]))
            PUSH(cx, reading->operands, hook->make_operand(reading));
        else
            read_operand(reading, mapping, i);
        lengths[i] = (int64_t)(reading->operands.len - before);
    }
    add_list_counts(cx, &attrs, PF_OPERAND_COUNTS, mapping->schema->operand_lists, lengths);
    if (hook->adjust_operands && !pf_check(cx))
        hook->adjust_operands(reading);
    name_places results = {0};
    for (size_t i = 0; i < mapping->schema->result_count; i++) {
        Pb__Slot *slot = result_slot(reading, mapping, i);
        lengths[i] = slot ? (int64_t)slot->n_vars : !is_list_result(mapping, i);
        for (int64_t j = 0; j < lengths[i]; j++)
            PUSH(cx, results, slot && strcmp(slot->vars[j], NO_VARIABLE) != 0 ? &slot->vars[j] : NULL);
    }
    add_list_counts(cx, &attrs, PF_RESULT_COUNTS, mapping->schema->result_lists, lengths);
    pf_op op = pf_create(cx, mapping->schema->def->name, reading->operands.at, reading->operands.len,
                         attrs.at, attrs.len, results.len);
    set_release(cx, op, PADDLE_2);
    for (size_t i = 0; i < results.len; i++)
        give(made, results.at[i],
             hook->adjust_result ? hook->adjust_result(reading, pf_result(cx, op, i)) : pf_result(cx, op, i));
}

/* Paddle 3 can write legacy files too. Their ops then behave as its PIR ops do. */
static void apply_release(const reader *r, attr_list attrs)
{
    int64_t release = r->program->version ? r->program->version->number : 0;
    pf_attr *bounds = find_attr(attrs, "bounds"), *ties = find_attr(attrs, "ties_to_even");
    if (bounds && release >= 3000000)
        *bounds = pf_string_attr(bounds->name, "python");
    if (ties && release >= 3001000)
        ties->integer = true;
}

static bool try_mappings(op_reading *reading, const outcome *made)
{
    pf_ctx *cx = reading->r->cx;
    attr_list attrs = {0};
    for (const op_mapping *mapping = first_mapping(cx, &reading->r->mappings, reading->op->type); mapping;
         mapping = next_mapping(cx, mapping)) {
        const read_hook *hook = find_read_hook(mapping->hook);
        if ((!hook->prepare || hook->prepare(reading)) && fits_slots(reading, mapping) &&
            !has_unmapped_fusion(mapping, reading->attrs) &&
            read_mapped_attrs(cx, mapping, reading->attrs, &attrs)) {
            apply_release(reading->r, attrs);
            make_mapped(reading, mapping, attrs, made);
            return true;
        }
    }
    return false;
}

/* An op's message without its call stack, which is most of some files and holds the exporter's paths. The
 * origin record keeps the call stack. */
static pf_attr record_of(pf_ctx *cx, const Pb__Op *op)
{
    Pb__Op bare = without_call_stack(cx, op);
    pf_bytes bytes = pack_message(cx, &bare.base);
    return (pf_attr){.name = RECORD_ATTR, .kind = PF_ATTR_STRING, .items = bytes.at, .len = bytes.len};
}

/* An opaque op has an operand for each variable read, and a result for each one written. A write to an array
 * keeps its other elements, so such a variable is an operand too. */
static void make_opaque(reader *r, Pb__Op *file_op, value_list operands, const outcome *made)
{
    for (size_t i = 0; i < made->names.len; i++) {
        const variable *target = find_variable(r, r->here, *made->names.at[i]);
        if (target && target->type.kind != PF_TENSOR)
            PUSH(r->cx, operands, target->value);
    }
    bool has_blocks = has_block_attr(file_op);
    pf_attr attrs[] = {record_of(r->cx, file_op),
                       has_blocks ? opaque_blocks_of(r->cx, r->program, file_op) : (pf_attr){0}};
    pf_op op = pf_create(r->cx, pf_text(r->cx, OPAQUE_PREFIX "%s", file_op->type), operands.at, operands.len,
                         attrs, 1 + has_blocks, made->names.len);
    for (size_t i = 0; i < made->names.len; i++)
        made->values[i] = pf_result(r->cx, op, i);
}

static void record_origin(const reader *r, pf_op first, value_list read, const outcome *made)
{
    pf_ctx *cx = r->cx;
    LIST(uint32_t) record = {0};
    const uint32_t header[] = {r->here->index, r->op_index, (uint32_t)read.len, (uint32_t)made->names.len, 0};
    _Static_assert(sizeof header == sizeof(origin), "the record starts with an origin");
    for (size_t i = 0; i < PF_COUNT(header) + read.len; i++)
        PUSH(cx, record, i < PF_COUNT(header) ? header[i] : read.at[i - PF_COUNT(header)].id);
    for (size_t i = 0; i < made->names.len; i++)
        PUSH(cx, record, made->values[i].id);
    for (pf_op member = first; member.id && record.at && !pf_check(cx); member = pf_next_op(cx, member)) {
        ((origin *)record.at)->member_count++;
        PUSH(cx, record, member.id);
        for (size_t i = 0; i < pf_operand_count(cx, member); i++)
            PUSH(cx, record, pf_operand(cx, member, i).id);
        pf_set_origin(cx, member, record.at, pf_next_op(cx, member).id ? 1 : record.len * sizeof *record.at);
    }
}

void read_op(reader *r, Pb__Op *op)
{
    pf_ctx *cx = r->cx;
    op_reading reading = {r, op, decode_attrs(cx, op), {0}};
    name_places names = names_read(cx, op);
    value_list read = {0};
    for (size_t i = 0; i < names.len; i++)
        read_names(r, names.at[i], 1, &read);
    outcome made = {names_written(cx, op), NULL};
    if (!(made.values = pf_alloc(cx, made.names.len + 1, sizeof *made.values)) || pf_check(cx))
        return;
    pf_op previous = pf_last_op(cx, r->block);
    if (made.names.len == 1 && !read.len)
        made.values[0] = read_literal(&reading);
    if (!made.values[0].id && (has_block_attr(op) || !try_mappings(&reading, &made)))
        make_opaque(r, op, read, &made);
    for (size_t i = 0; i < made.names.len; i++)
        if (made.values[i].id)
            write_variable(r, find_variable(r, r->here, *made.names.at[i]), made.values[i]);
    if (!pf_check(cx))
        record_origin(r, previous.id ? pf_next_op(cx, previous) : pf_first_op(cx, r->block), read, &made);
}
