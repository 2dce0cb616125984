/* Writes a sample: model.py and its sidecar files. */
#include "kit/base/text_files.h"
#include "writer.h"

#include <pf_report.h>

static void copy_file(pf_ctx *cx, const char *path, pf_bytes content)
{
    if (!content.at)
        pf_remove_file(cx, path);
    else if (!pf_create_file(cx, path))
        pf_write(cx, content.at, content.len);
}

static pf_status write_as_read(pf_ctx *cx, const char *path, const sidecars *files)
{
    for (sidecar which = 0; which < SIDECAR_COUNT; which++)
        copy_file(cx, sidecar_path(cx, path, which), files->content[which]);
    copy_file(cx, path, pf_source_file(cx, FORMAT));
    return pf_check(cx);
}

static const char *folder_name(pf_ctx *cx, const char *path)
{
    size_t end = (size_t)(file_name_in(path) - path);
    while (end && path[end - 1] == '/')
        end--;
    size_t start = end;
    while (start && path[start - 1] != '/')
        start--;
    return strspn(path + start, ".") < end - start ? pf_text(cx, "%.*s", (int)(end - start), path + start)
                                                   : "model";
}

static void write_description(pf_ctx *cx, const char *path)
{
    pf_attr name = pf_attr_of(cx, pf_root(cx), MODEL_NAME_ATTR);
    json_t *description =
        json_pack("{s:s, s:o, s:i, s:i}", "framework", "paddle", "model_name",
                  pf_json_text(name.kind == PF_ATTR_STRING ? name.items : folder_name(cx, path)),
                  "num_devices_required", 1, "num_nodes_required", 1);
    char *text = json_dumps(description, JSON_INDENT(4));
    pf_create_file(cx, sidecar_path(cx, path, DESCRIPTION_FILE));
    text ? emit(cx, "%s\n", text) : (void)pf_fail(cx, "out of memory");
    free(text);
    json_decref(description);
}

static bool is_described_in(pf_ctx *cx, pf_op op, sidecar which)
{
    return which == INPUT_FILE ? pf_op_is(cx, op, "input") : pf_is_weight_op(cx, op);
}

/* Returns the parameters of `forward`. */
static name_list write_meta_files(writer *w, const char *path)
{
    pf_ctx *cx = w->cx;
    name_list parameters = {0};
    for (sidecar which = WEIGHT_FILE; which <= INPUT_FILE; which++) {
        size_t first = parameters.len;
        pf_create_file(cx, sidecar_path(cx, path, which));
        PF_EACH_OP(cx, op, pf_body(cx)) {
            if (!is_described_in(cx, op, which))
                continue;
            const char *name =
                variable_for(w, pf_result(cx, op, 0), which == INPUT_FILE ? "data" : "parameter");
            emit(cx, "%s", parameters.len > first ? "\n\n" : "");
            write_meta(cx, pf_result(cx, op, 0), name);
            PUSH(cx, parameters, name);
        }
    }
    return parameters;
}

/* Python frees a tensor only when its variable is deleted, so each is deleted after its last use. */
static void delete_dead_operands(writer *w, pf_op op)
{
    pf_ctx *cx = w->cx;
    size_t deleted = 0;
    for (size_t i = 0; i < pf_operand_count(cx, op); i++) {
        pf_value value = pf_operand(cx, op, i);
        if (!value.id || ++w->reads[value.id] < pf_use_count(cx, value))
            continue;
        emit(cx, "%s%s", deleted++ ? ", " : INDENT "del ", variable_for(w, value, "tensor"));
    }
    emit(cx, "%s\n", deleted ? "\n" : "");
}

static void write_return(writer *w)
{
    pf_ctx *cx = w->cx;
    name_list variables = {0}, names = {0};
    bool renamed = false;
    PF_EACH_OP(cx, op, pf_body(cx)) {
        if (!pf_op_is(cx, op, "output"))
            continue;
        const char *variable = variable_for(w, pf_operand(cx, op, 0), "output");
        renamed |= !pf_attr_is(cx, op, "name", variable);
        PUSH(cx, variables, variable);
        PUSH(cx, names, python_literal(cx, pf_attr_of(cx, op, "name")));
    }
    if (renamed)
        emit(cx, INDENT NAMES_COMMENT "%s,\n", joined(cx, names));
    emit(cx, INDENT "return %s\n", variables.len ? joined(cx, variables) : "()");
}

static void write_forward(writer *w, name_list parameters)
{
    pf_ctx *cx = w->cx;
    emit(cx, "    def forward(\n" INDENT "self,\n");
    for (size_t i = 0; i < parameters.len; i++)
        emit(cx, INDENT "%s,\n", parameters.at[i]);
    emit(cx, "    ):\n");
    for (pf_op op = pf_first_op(cx, pf_body(cx)); op.id && !pf_check(cx); op = pf_next_op(cx, op)) {
        if (pf_op_is(cx, op, "output") || is_described_in(cx, op, INPUT_FILE) ||
            is_described_in(cx, op, WEIGHT_FILE))
            continue;
        write_op(w, op);
        delete_dead_operands(w, op);
        pf_locate_error(cx, "op %s", pf_describe(cx, op));
    }
    write_return(w);
}

pf_status write_sample(pf_ctx *cx, const char *path)
{
    pf_bytes origin = pf_origin(cx, pf_root(cx), FORMAT);
    if (pf_is_untouched(cx) && origin.len == sizeof(sidecars))
        return write_as_read(cx, path, origin.at);
    writer w = {cx, index_op_mappings(cx, "pir"), .variables = pf_alloc(cx, pf_id_limit(cx), sizeof(char *)),
                .reads = pf_alloc(cx, pf_id_limit(cx), sizeof(size_t))};
    if (!w.variables || !w.reads)
        return PF_FAILED;
    keep_names(&w);
    write_description(cx, path);
    pf_remove_file(
        cx, sidecar_path(cx, path, HASH_FILE)); /* GraphNet regenerates the hash, and rejects a stale one */
    name_list parameters = write_meta_files(&w, path);
    pf_create_file(cx, path);
    emit(cx, "import paddle\n\n\nclass " MODEL_CLASS "(paddle.nn.Layer):\n"
             "    def __init__(self):\n" INDENT "super().__init__()\n\n");
    write_forward(&w, parameters);
    return fail_on_unmapped(cx, w.unmapped, FORMAT) ? PF_FAILED : check_exact_sizes(cx);
}
