/* Reads a program: its weights, inputs, outputs and blocks. Outer variables that a loop or a branch writes
 * become its carried values. */
#include "kit/base/metas.h"
#include "kit/paddle/weights.h"
#include "reader.h"

#include <stdlib.h>

typedef LIST(variable *) variable_list;

/* A feed or a fetch. */
typedef struct {
    int64_t column;
    uint32_t op_index;
    const char *name;
    pf_value value;
} port;
typedef LIST(port) port_list;

static void read_ops(reader *r, const scope *in, port_list *fetches);

static void make_undefined(reader *r, variable *unwritten)
{
    const char *name = unwritten->type.kind == PF_ARRAY ? "create_array" : "undefined";
    pf_op op = pf_create(r->cx, name, NULL, 0, NULL, 0, 1);
    if (!pf_check(r->cx) && !pf_schema_of(r->cx, op))
        pf_fail(r->cx, "no plugin defines the op `%s`, which '%s' needs", name, unwritten->declaration->name);
    pf_value placeholder = unwritten->placeholder;
    unwritten->placeholder = (pf_value){0};
    write_variable(r, unwritten, pf_result(r->cx, op, 0));
    unwritten->placeholder = placeholder;
}

static void list_written(reader *r, const scope *in, const scope *top, variable_list *written)
{
    for (size_t i = 0; i < in->block->n_ops; i++) {
        Pb__Op *op = in->block->ops[i];
        if (is_control_flow(r, op) || is_inlined(r, op)) {
            list_written(r, inner_scope(r, op), top, written);
            continue;
        }
        name_places names = names_written(r->cx, op);
        for (size_t j = 0; j < names.len; j++) {
            variable *target = find_variable(r, in, *names.at[j]);
            bool matters = target && (target->reads || target->writes > 1 ||
                                      target->declaration->persistable || target->type.kind != PF_TENSOR);
            if (matters && target->depth < top->depth && target->listed_by != top) {
                target->listed_by = top;
                PUSH(r->cx, *written, target);
            }
        }
    }
}

/* The values of the condition, unless that is NULL, and then of the variables. */
static value_list values_of(reader *r, const char *condition, variable_list variables)
{
    value_list values = {0};
    if (condition)
        PUSH(r->cx, values, read_variable(r, condition));
    for (size_t i = 0; i < variables.len; i++)
        PUSH(r->cx, values, variables.at[i]->value);
    return values;
}

static void enter(reader *r, pf_block block)
{
    r->block = block;
    pf_insert_at_end(r->cx, block);
}

static void yield(reader *r, value_list values)
{
    pf_create(r->cx, "yield", values.at, values.len, NULL, 0, 0);
}

static void read_control_flow(reader *r, const Pb__Op *file_op)
{
    pf_ctx *cx = r->cx;
    bool loop = *file_op->type == 'w';
    const char *condition =
        filled_slot(file_op->inputs, file_op->n_inputs, loop ? "Condition" : "Cond")->vars[0];
    variable_list carried = {0};
    list_written(r, inner_scope(r, file_op), inner_scope(r, file_op), &carried);
    for (size_t i = 0; i < carried.len; i++)
        if (!carried.at[i]->value.id)
            make_undefined(r, carried.at[i]);
    value_list before = values_of(r, NULL, carried), operands = values_of(r, condition, carried);
    pf_op op = pf_create(cx, loop ? "while" : "if", operands.at, loop ? operands.len : operands.len > 0, NULL,
                         0, carried.len);
    set_plain_origin(r, op);
    pf_block body = pf_add_block(cx, op, loop ? carried.len : 0);
    for (size_t i = 0; loop && i < carried.len; i++)
        write_variable(r, carried.at[i], pf_argument(cx, body, i));
    enter(r, body);
    read_ops(r, inner_scope(r, file_op), NULL);
    yield(r, values_of(r, loop ? condition : NULL, carried));
    if (!loop) {
        enter(r, pf_add_block(cx, op, 0));
        yield(r, before);
    }
    enter(r, pf_parent_block(cx, op));
    for (size_t i = 0; i < carried.len; i++)
        write_variable(r, carried.at[i], pf_result(cx, op, i));
}

static port port_of(reader *r, const Pb__Op *op, Pb__Slot *const *slots, size_t count, const char *slot_name)
{
    const Pb__Slot *slot = filled_slot(slots, count, slot_name);
    const Pb__Attr *column = attr_named(op, "col");
    if (!slot || !column || r->here->outer)
        pf_fail(r->cx, "a %s needs a variable and a col, and belongs in the first block", op->type);
    return (port){column ? column->i32 : 0, r->op_index, slot ? slot->vars[0] : NO_VARIABLE, {0}};
}

/* An opaque block may be the first to write a variable that it lists as read. */
static void declare_unwritten(reader *r, Pb__Op *op)
{
    name_places names = has_block_attr(op) ? names_read(r->cx, op) : (name_places){0};
    for (size_t i = 0; i < names.len; i++) {
        variable *read = find_variable(r, r->here, *names.at[i]);
        if (read && !read->value.id)
            make_undefined(r, read);
    }
}

static void read_ops(reader *r, const scope *in, port_list *fetches)
{
    const scope *outer = r->here;
    r->here = in;
    for (size_t i = 0; i < in->block->n_vars; i++) {
        variable *declared = find_variable(r, in, in->block->vars[i]->name);
        int kind = in->block->vars[i]->type->kind;
        if (declared && declared->reads + declared->writes && kind != KIND_TENSOR && kind != KIND_FEED &&
            kind != KIND_FETCH)
            make_undefined(r, declared);
    }
    for (uint32_t i = 0, position = 0; i < in->block->n_ops && !pf_check(r->cx); i++) {
        Pb__Op *op = in->block->ops[r->op_index = i];
        if (strcmp(op->type, "fetch") == 0 && fetches) {
            port fetch = port_of(r, op, op->inputs, op->n_inputs, "X");
            fetch.value = read_variable(r, fetch.name);
            PUSH(r->cx, *fetches, fetch);
        } else if (is_control_flow(r, op)) {
            read_control_flow(r, op);
        } else if (is_inlined(r, op)) {
            read_ops(r, inner_scope(r, op), NULL);
        } else if (strcmp(op->type, "feed") != 0 || in->outer) {
            declare_unwritten(r, op);
            read_op(r, op);
        }
        if (!in->outer && strcmp(op->type, "feed") != 0 && strcmp(op->type, "fetch") != 0 && !pf_check(r->cx))
            set_position(r->cx, pf_last_op(r->cx, r->block), position++);
        pf_locate_error(r->cx, "block %u, op %u (%s)", in->index, i, op->type);
    }
    r->here = outer;
}

static int by_column(const void *a, const void *b)
{
    const port *p = a, *q = b;
    return p->column != q->column ? (p->column > q->column) - (p->column < q->column)
                                  : (int)p->op_index - (int)q->op_index;
}

static pf_op make_input(reader *r, const char *name)
{
    variable *fed = find_variable(r, r->here, name);
    const Pb__Dense *dense = fed ? fed->declaration->type->tensor : NULL;
    pf_attr attrs[] = {pf_string_attr("name", name), pf_int_attr("lod_level", dense ? dense->lod_level : 0)};
    pf_op input = pf_create(r->cx, "input", NULL, 0, attrs, attrs[1].integer ? 2 : 1, 1);
    write_variable(r, fed, pf_result(r->cx, input, 0));
    return input;
}

/* In a program without feeds, such as one for training, each variable that is read and never written is an
 * input. */
static void read_inputs(reader *r)
{
    const Pb__Block *block = r->here->block;
    port_list feeds = {0};
    for (r->op_index = 0; r->op_index < block->n_ops; r->op_index++) {
        const Pb__Op *op = block->ops[r->op_index];
        if (strcmp(op->type, "feed") == 0)
            PUSH(r->cx, feeds, port_of(r, op, op->outputs, op->n_outputs, "Out"));
    }
    if (feeds.len)
        qsort(feeds.at, feeds.len, sizeof(port), by_column);
    for (size_t i = 0; i < feeds.len; i++) {
        r->op_index = feeds.at[i].op_index;
        set_plain_origin(r, make_input(r, feeds.at[i].name));
    }
    for (size_t i = 0; !feeds.len && i < block->n_vars; i++) {
        const variable *declared = find_variable(r, r->here, block->vars[i]->name);
        if (declared && declared->reads && !declared->writes && !block->vars[i]->persistable &&
            declared->type.kind == PF_TENSOR)
            make_input(r, block->vars[i]->name);
    }
}

static void read_outputs(reader *r, port_list fetches)
{
    if (fetches.len)
        qsort(fetches.at, fetches.len, sizeof(port), by_column);
    for (size_t i = 0; i < fetches.len; i++) {
        pf_attr name = pf_string_attr("name", fetches.at[i].name);
        const variable *fetched = find_variable(r, r->here, fetches.at[i].name);
        pf_value value = fetched && fetches.at[i].value.id == fetched->placeholder.id ? fetched->value
                                                                                      : fetches.at[i].value;
        r->op_index = fetches.at[i].op_index;
        set_plain_origin(r, pf_create(r->cx, "output", &value, 1, &name, 1, 0));
    }
}

static void read_persistables(reader *r, const pf_source *source)
{
    const Pb__Block *block = r->here->block;
    weight_list weights = {0};
    for (size_t i = 0; i < block->n_vars; i++) {
        const Pb__Var *var = block->vars[i];
        if (var->persistable && (var->type->kind == KIND_ROWS || var->type->kind == KIND_VOCABULARY))
            pf_fail(r->cx, "weight %s is a sparse table or a vocabulary, which cannot be read", var->name);
        if (var->persistable && var->type->kind == KIND_TENSOR)
            PUSH(r->cx, weights, (weight){var->name, type_of_var(r->cx, var), {0}});
    }
    read_weights(r->cx, source, weights);
    for (size_t i = 0; i < weights.len; i++)
        write_variable(r, find_variable(r, r->here, weights.at[i].name), weights.at[i].value);
}

/* Op versions are kept on the root, since they determine how an op's attributes are to be read. */
static void record_versions(const reader *r)
{
    const Pb__OpVersions *versions = r->program->op_versions;
    table opaque = {0};
    PF_EACH_OP_DEEP(r->cx, op, pf_root(r->cx))
        if (!pf_schema_of(r->cx, op))
            table_put(r->cx, &opaque, pf_op_name(r->cx, op) + strlen(OPAQUE_PREFIX), &opaque);
    for (size_t i = 0; versions && i < versions->n_entries; i++)
        if (table_get(&opaque, versions->entries[i]->op))
            pf_set_attr(r->cx, pf_root(r->cx),
                        pf_int_attr(pf_text(r->cx, OPAQUE_PREFIX "%s", versions->entries[i]->op),
                                    versions->entries[i]->version->number));
    if (r->program->version)
        pf_set_attr(r->cx, pf_root(r->cx), pf_int_attr("legacy_version", r->program->version->number));
}

pf_status read_program(pf_ctx *cx, const pf_source *source)
{
    reader r = {.cx = cx, .block = pf_body(cx), .program = unpack_program(cx, source->content)};
    if (!r.program || survey_blocks(&r))
        return PF_FAILED;
    r.mappings = index_op_mappings(cx, FORMAT);
    r.here = &r.scopes[0];
    port_list fetches = {0};
    read_persistables(&r, source);
    read_inputs(&r);
    read_ops(&r, r.here, &fetches);
    read_outputs(&r, fetches);
    if (!pf_check(cx))
        record_versions(&r);
    return pf_check(cx);
}
