/* Reads a sample: its description, its meta files, and the statements of `forward`. */
#include "kit/base/metas.h"
#include "reader.h"

#include <jansson.h>
#include <pf_json.h>
#include <unistd.h>

static void read_description(pf_ctx *cx, pf_bytes content)
{
    json_error_t error;
    json_t *description = pf_json_parse(content.at, content.len, 0, &error);
    const char *framework = json_string_value(json_object_get(description, "framework")),
               *name = json_string_value(json_object_get(description, "model_name"));
    if (!description)
        pf_fail(cx, "line %d: %s", error.line, error.text);
    else if (framework && strcmp(framework, "paddle") != 0)
        pf_fail(cx, "its framework is %s, and only Paddle's samples can be read", framework);
    if (name)
        pf_set_attr(cx, pf_root(cx), pf_string_attr(MODEL_NAME_ATTR, name));
    json_decref(description);
    pf_locate_error(cx, "%s", sidecar_path(cx, "", DESCRIPTION_FILE));
}

static sidecars map_sidecars(pf_ctx *cx, const char *model_path)
{
    sidecars files = {0};
    for (sidecar which = 0; which < SIDECAR_COUNT && !pf_check(cx); which++) {
        const char *path = sidecar_path(cx, model_path, which);
        if (which != HASH_FILE || access(path, F_OK) == 0)
            files.content[which] = pf_map_file(cx, path);
        if (which == DESCRIPTION_FILE && !pf_check(cx))
            read_description(cx, files.content[which]);
    }
    return files;
}

static const py_node *find_definition(pf_ctx *cx, const py_node *owner, py_kind kind, const char *name)
{
    for (size_t i = owner ? owner->parts.len : 0; i--;)
        if (owner->parts.at[i]->kind == kind && strcmp(owner->parts.at[i]->text, name) == 0)
            return owner->parts.at[i];
    pf_fail(cx, "it does not define %s", name);
    return NULL;
}

static void set_variable(reader *r, const char *name, object value)
{
    table_put(r->cx, &r->variables, name, scratch_copy(r->cx, &value, sizeof value));
}

/* `forward` is given each tensor by name. */
static void bind_parameters(reader *r, const py_node *parameters, value_list tensors)
{
    pf_ctx *cx = r->cx;
    table taken = {0};
    for (size_t i = 1; i < parameters->parts.len; i++)
        table_put(cx, &taken, parameters->parts.at[i]->text, r);
    for (size_t i = 0; i < tensors.len; i++) {
        const char *name = pf_name(cx, tensors.at[i]);
        if (table_get(&r->variables, name))
            pf_fail(cx, "two metas are named %s", name);
        if (!table_get(&taken, name))
            pf_fail(cx, "there is a meta named %s, which forward does not take", name);
        set_variable(r, name, tensor_object(cx, tensors.at[i]));
    }
    for (size_t i = 1; i < parameters->parts.len; i++)
        if (!table_get(&r->variables, parameters->parts.at[i]->text))
            pf_fail(cx, "forward takes %s, which no meta describes", parameters->parts.at[i]->text);
}

static void bind(reader *r, const py_node *target, object value)
{
    pf_ctx *cx = r->cx;
    if (target->kind == PY_NAME) {
        if (value.value.id && !*pf_name(cx, value.value) && strcmp(target->text, "_") != 0)
            pf_set_name(cx, value.value, target->text);
        set_variable(r, target->text, value);
    } else if (target->kind != PY_TUPLE && target->kind != PY_LIST) {
        pf_fail(cx, "only names can be assigned to");
    } else if (value.kind != DROPPED_OBJECT &&
               (value.kind != LIST_OBJECT || value.items.len != target->parts.len)) {
        pf_fail(cx, "it does not give the %zu values that are unpacked", target->parts.len);
    } else {
        for (size_t i = 0; i < target->parts.len; i++)
            bind(r, target->parts.at[i], value.kind == DROPPED_OBJECT ? value : value.items.at[i]);
    }
}

/* `a = b` stands for the op assign, and `a = [1, 2]` for a constant. */
static void read_assignment(reader *r, const py_node *target, const py_node *source)
{
    pf_ctx *cx = r->cx;
    object value = evaluate(r, source);
    pf_attr literal = attr_of_object(cx, &value);
    if (source->kind == PY_NAME && value.kind == TENSOR_OBJECT)
        value = alias_of(cx, &value);
    else if (target->kind == PY_NAME && literal.kind == PF_ATTR_INTS)
        value.value = pf_constant_ints(cx, literal.items, literal.len);
    bind(r, target, value);
}

static void delete_names(reader *r, const py_node *target)
{
    for (size_t i = 0; target->kind == PY_TUPLE && i < target->parts.len; i++)
        delete_names(r, target->parts.at[i]);
    if (target->kind == PY_NAME)
        table_put(r->cx, &r->variables, target->text, NULL);
    else if (target->kind != PY_TUPLE)
        pf_fail(r->cx, "only names can be deleted");
}

/* The strings in the comment that names the outputs, if there is one. */
static const py_node *commented_names(pf_ctx *cx, const char *comment)
{
    const char *list =
        strncmp(comment, NAMES_COMMENT, strlen(NAMES_COMMENT)) == 0 ? comment + strlen(NAMES_COMMENT) : "";
    const py_node *parsed = parse_python(cx, (pf_bytes){list, *list == '"' ? strlen(list) : 0});
    return parsed->parts.len ? parsed->parts.at[0] : parsed;
}

/* An output that the comment does not name takes its variable's name. */
static void add_outputs(pf_ctx *cx, value_list values, const py_node *names)
{
    table taken = {0};
    for (size_t i = 0; i < values.len; i++) {
        pf_attr given = names->parts.len == values.len ? names->parts.at[i]->literal : (pf_attr){0};
        const char *own = given.kind == PF_ATTR_STRING ? given.items : pf_name(cx, values.at[i]), *name = own;
        for (size_t suffix = i; (!*name || table_get(&taken, name)) && !pf_check(cx); suffix++)
            name = pf_text(cx, "%s_%zu", *own ? own : "output", suffix);
        table_put(cx, &taken, name, cx);
        pf_create(cx, "output", &values.at[i], 1, (pf_attr[]){pf_string_attr("name", name)}, 1, 0);
    }
}

/* A None is no output. */
static void read_return(reader *r, const py_node *statement)
{
    object returned = evaluate(r, statement->parts.at[0]);
    value_list values = {0};
    bool several = returned.kind == LIST_OBJECT && !returned.value.id;
    for (size_t i = 0; i < (several ? returned.items.len : 1); i++) {
        const object *item = several ? &returned.items.at[i] : &returned;
        bool list = item->kind == LIST_OBJECT && !item->value.id;
        for (size_t j = 0; j < (list ? item->items.len : 1); j++) {
            const object *one = list ? &item->items.at[j] : item;
            if (!is_none(one))
                PUSH(r->cx, values, value_of_object(r->cx, one));
        }
    }
    if (!values.len)
        pf_fail(r->cx, "it returns no tensor");
    if (!pf_check(r->cx))
        add_outputs(r->cx, values, commented_names(r->cx, statement->comment));
}

/* The tuples that variables are unpacked to, by the variables' names. */
static table find_unpackings(pf_ctx *cx, const py_node *forward)
{
    table targets = {0};
    for (size_t i = 1; i < forward->parts.len; i++) {
        const py_node *const *sides = forward->parts.at[i]->parts.at;
        if (forward->parts.at[i]->kind == PY_ASSIGN && sides[0]->kind == PY_TUPLE &&
            sides[1]->kind == PY_NAME)
            table_put(cx, &targets, sides[1]->text, (void *)sides[0]);
    }
    return targets;
}

static size_t unpacked_count(const table *unpackings, const py_node *target)
{
    const py_node *names = target->kind == PY_NAME ? table_get(unpackings, target->text) : target;
    return names ? names->parts.len : 0;
}

/* Each assignment is one op of the program that the sample was made from. */
static void read_forward(reader *r, const py_node *forward)
{
    pf_ctx *cx = r->cx;
    table unpackings = find_unpackings(cx, forward);
    bool returned = false;
    for (size_t i = 1, position = 0; i < forward->parts.len && !returned && !pf_check(cx); i++) {
        const py_node *statement = r->statement = forward->parts.at[i];
        pf_op before = pf_last_op(cx, pf_body(cx));
        r->unpacked = statement->kind == PY_ASSIGN ? unpacked_count(&unpackings, statement->parts.at[0]) : 0;
        returned = statement->kind == PY_RETURN;
        if (statement->kind == PY_ASSIGN)
            read_assignment(r, statement->parts.at[0], statement->parts.at[1]);
        else if (statement->kind == PY_DEL)
            delete_names(r, statement->parts.at[0]);
        else if (returned)
            read_return(r, statement);
        else if (statement->kind != PY_PASS)
            evaluate(r, statement);
        if (!returned && pf_last_op(cx, pf_body(cx)).id != before.id)
            set_position(cx, pf_last_op(cx, pf_body(cx)), position);
        position += statement->kind != PY_DEL && statement->kind != PY_PASS;
        pf_locate_error(cx, "line %d", statement->line);
    }
    if (!returned)
        pf_fail(cx, "forward returns nothing");
}

pf_status read_sample(pf_ctx *cx, const pf_source *source)
{
    reader r = {.cx = cx, .mappings = index_op_mappings(cx, "pir")};
    if (source->params)
        return pf_fail(cx, "a sample draws its weights, so it takes no --params");
    sidecars files = map_sidecars(cx, source->path);
    const py_node *class = find_definition(cx, parse_python(cx, source->content), PY_CLASS, MODEL_CLASS),
                  *forward = find_definition(cx, class, PY_DEF, "forward");
    if (!forward || pf_check(cx))
        return PF_FAILED;
    pf_insert_at_end(cx, pf_body(cx));
    bind_parameters(&r, forward->parts.at[0], read_metas(cx, &files));
    read_forward(&r, forward);
    return pf_set_origin(cx, pf_root(cx), &files, sizeof files);
}
