/* Writes a part's files. A tensor's metadata is copied from the parent if it has any, and otherwise computed
 * from the captured tensor. */
#include "kit/cut/part_files.h"

#include "kit/base/metas.h"

#include <dirent.h>
#include <fnmatch.h>
#include <math.h>
#include <pf_json.h>
#include <pf_report.h>

enum { META_VERSION = 1 };

json_t *new_meta(void)
{
    return json_pack("{s:i}", "meta", META_VERSION);
}

json_t *json_of_op(const outline *parent, pf_op op)
{
    pf_ctx *cx = parent->cx;
    return json_pack("{s:I, s:o, s:o}", "position", (json_int_t)parent->positions[op.id], "op",
                     pf_json_text(pf_op_name(cx, op)), "result",
                     pf_json_text(pf_result_count(cx, op) ? pf_name(cx, pf_result(cx, op, 0)) : ""));
}

const char *tensor_file(pf_ctx *cx, bool input, size_t index)
{
    return pf_text(cx, "%s_%zu.npy", input ? "input" : "output", index);
}

static pf_tensor captured_tensor(const destination *to, pf_value value)
{
    return to->captured ? to->captured->tensors[value.id] : (pf_tensor){0};
}

/* `real` has no dtype if it is not known. A part with all the parent's inputs and weights must generate the
 * same random tensors as the parent, so its metadata is not changed. */
static tensor_meta meta_for(pf_ctx *cx, pf_value value, const char *name, pf_tensor real, const part *piece,
                            const destination *to)
{
    tensor_meta meta;
    bool declared = get_meta(cx, value, &meta);
    meta.original_name = meta.original_name ? meta.original_name : *name ? name : NULL;
    if (!real.type.dtype || (declared && (piece->all_weights || !to->with_tensors)))
        return meta;
    meta.stats = declared ? meta.stats : statistics_of(cx, &real);
    meta.listed = to->with_tensors || pf_element_count(&real.type) <= MOST_LISTED_ELEMENTS;
    meta.example = (pf_tensor){real.type, meta.listed ? real.data : NULL};
    return meta;
}

static tensor_meta port_meta(const outline *parent, const part *piece, const port *one, const destination *to)
{
    pf_ctx *cx = parent->cx;
    const char *name = pf_name(cx, one->value);
    for (size_t i = parent->outputs.len; i--;)
        if (pf_operand(cx, parent->outputs.at[i], 0).id == one->value.id)
            name = pf_attr_string(cx, parent->outputs.at[i], "name");
    pf_op own = one->op.id ? one->op : pf_producer(cx, one->value);
    if (one->op.id || pf_op_is(cx, own, "input"))
        name = pf_attr_string(cx, own, "name");
    return meta_for(cx, one->value, name, captured_tensor(to, one->value), piece, to);
}

static json_t *json_of_number(double number)
{
    return isfinite(number) ? json_real(number) : json_null();
}

static json_t *json_of_meta(const char *name, const pf_type *type, const tensor_meta *meta)
{
    json_t *entry = pf_json_tensor(name, type);
    const statistics *stats = &meta->stats;
    bool known = !isnan(stats->min) || !isnan(stats->max) || !isnan(stats->mean) || !isnan(stats->std);
    json_object_set_new(entry, "original_name",
                        meta->original_name ? pf_json_text(meta->original_name) : json_null());
    json_object_set_new(entry, "statistics",
                        known ? json_pack("{s:o, s:o, s:o, s:o}", "min", json_of_number(stats->min), "max",
                                          json_of_number(stats->max), "mean", json_of_number(stats->mean),
                                          "std", json_of_number(stats->std))
                              : json_null());
    return entry;
}

static json_t *save_ports(const outline *parent, const part *piece, bool inputs, const destination *to)
{
    pf_ctx *cx = parent->cx;
    port_list ports = inputs ? piece->inputs : piece->outputs;
    json_t *list = json_array();
    for (size_t i = 0; i < ports.len; i++) {
        tensor_meta meta = port_meta(parent, piece, &ports.at[i], to);
        pf_type type = pf_type_of(cx, ports.at[i].value);
        pf_tensor real = captured_tensor(to, ports.at[i].value);
        json_t *entry = json_of_meta(ports.at[i].name, &type, &meta);
        if (real.type.dtype)
            json_object_set_new(entry, "measured_shape", pf_json_shape(&real.type));
        if (real.offsets.len)
            json_object_set_new(entry, "lod", pf_json_offsets(real.offsets));
        if (real.type.dtype && to->with_tensors) {
            json_object_set_new(entry, "file", json_string(tensor_file(cx, inputs, i)));
            pf_write_npy(cx, pf_text(cx, "%s/%s", to->folder, tensor_file(cx, inputs, i)), &real);
        }
        json_array_append_new(list, entry);
    }
    return list;
}

/* Attaches metadata to each weight of the current graph, for its format's writer, and returns it as a list.
 */
static json_t *record_weights(pf_ctx *cx, const part *piece, const destination *to)
{
    json_t *list = json_array();
    PF_EACH_OP_DEEP(cx, op, pf_root(cx)) {
        if (!pf_is_weight_op(cx, op))
            continue;
        pf_value weight = pf_result(cx, op, 0);
        pf_type type = pf_type_of(cx, weight);
        pf_tensor real;
        tensor_meta meta = meta_for(cx, weight, pf_name(cx, weight),
                                    pf_known(cx, weight, &real) ? real : (pf_tensor){0}, piece, to);
        meta.example = (pf_tensor){0};
        set_meta(cx, weight, &meta);
        json_array_append_new(list, json_of_meta(pf_name(cx, weight), &type, &meta));
    }
    return list;
}

/* Returns the list of its weights. */
static json_t *save_model(outline *parent, const part *piece, const char *path, const destination *to)
{
    pf_ctx *cx = parent->cx;
    tensor_meta *metas = pf_alloc(cx, piece->inputs.len, sizeof *metas), *next = metas;
    for (size_t i = 0; metas && i < piece->inputs.len; i++)
        metas[i] = port_meta(parent, piece, &piece->inputs.at[i], to);
    pf_graph built = build_part(parent, piece);
    PF_EACH_OP(cx, op, pf_body(cx))
        if (metas && !pf_check(cx) && pf_op_is(cx, op, "input"))
            set_meta(cx, pf_result(cx, op, 0), next++);
    pf_fit_target(cx, to->target, path, true);
    json_t *weights = pf_locate_error(cx, "%s", path) ? NULL : record_weights(cx, piece, to);
    if (weights)
        pf_save(cx, path);
    pf_close(cx, built);
    pf_select(cx, parent->graph);
    return weights;
}

pf_status save_part_model(outline *parent, const part *piece, const char *path, const destination *to)
{
    json_decref(save_model(parent, piece, path, to));
    return pf_check(parent->cx);
}

/* The runs of positions that a part's ops fill, with those of the copied ops between them. */
static json_t *json_of_runs(const outline *parent, const part *piece)
{
    json_t *runs = json_array(), *open = NULL;
    size_t next = 0;
    for (const unit *one = parent->units.at; one && one < parent->units.at + parent->units.len; one++) {
        bool inside = next < piece->ops.len && parent->positions[piece->ops.at[next].id] <= one->last;
        while (next < piece->ops.len && parent->positions[piece->ops.at[next].id] <= one->last)
            next++;
        if (inside && !open)
            json_array_append_new(runs, open = json_pack("[I, n]", (json_int_t)one->first));
        if (inside)
            json_array_set_new(open, 1, json_integer((json_int_t)one->last + 1));
        open = inside ? open : NULL;
    }
    return runs;
}

pf_status save_part(outline *parent, const part *piece, const destination *to, json_t *meta)
{
    pf_ctx *cx = parent->cx;
    if (pf_check(cx))
        return PF_FAILED;
    json_t *runs = json_of_runs(parent, piece);
    json_object_set_new(meta, "model", pf_json_text(to->file));
    json_object_set_new(meta, "range", json_pack("[I, I]", (json_int_t)piece->start, (json_int_t)piece->end));
    if (json_array_size(runs) > 1)
        json_object_set(meta, "runs", runs);
    json_decref(runs);
    json_object_set_new(meta, "inputs", save_ports(parent, piece, true, to));
    json_object_set_new(meta, "outputs", save_ports(parent, piece, false, to));
    json_object_set_new(meta, "weights",
                        save_model(parent, piece, pf_text(cx, "%s/%s", to->folder, to->file), to));
    char *text = json_dumps(meta, JSON_INDENT(2));
    if (!text)
        return pf_fail(cx, "out of memory");
    pf_create_file(cx, pf_text(cx, "%s/" META_FILE, to->folder));
    pf_write(cx, text, strlen(text));
    free(text);
    return pf_write(cx, "\n", 1);
}

static bool is_tensor_file(const char *name)
{
    return fnmatch("input_[0-9]*.npy", name, 0) == 0 || fnmatch("output_[0-9]*.npy", name, 0) == 0;
}

bool remove_part(pf_ctx *cx, const char *folder)
{
    json_t *meta = pf_json_read_path(pf_text(cx, "%s/" META_FILE, folder));
    const char *model =
        json_object_get(meta, "meta") ? json_string_value(json_object_get(meta, "model")) : NULL;
    DIR *listing = model ? opendir(folder) : NULL;
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (strcmp(entry->d_name, model) == 0) /* so that the name cannot lead out of the folder */
            pf_remove_model(cx, pf_text(cx, "%s/%s", folder, model));
        else if (strcmp(entry->d_name, META_FILE) == 0 || is_tensor_file(entry->d_name))
            pf_remove_file(cx, pf_text(cx, "%s/%s", folder, entry->d_name));
    if (listing)
        closedir(listing);
    json_decref(meta);
    return listing != NULL;
}
