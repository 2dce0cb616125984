/* Where weights lie, and whether they are the graph's own. */
#include "kit/paddle/weights.h"

#include "kit/base/text_files.h"
#include "kit/ops/shapes.h"
#include "kit/paddle/stream.h"

#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

/* On the root, for a graph named __model__: the weight file's name, or "" where each weight had its own. */
#define LAYOUT_ATTR "weight_file"

static bool has_mode(const char *path, unsigned mode)
{
    struct stat info;
    return stat(path, &info) == 0 && (info.st_mode & S_IFMT) == mode;
}

static bool stands_for_folder(const char *graph_path)
{
    return strncmp(file_name_in(graph_path), "__model__", strlen("__model__")) == 0;
}

/* The names that a combined file may have, the likeliest first, and then NULL. The manifests list them too.
 */
static const char *combined_path(pf_ctx *cx, const char *graph_path, size_t i)
{
    static const char *const SHARED_NAMES[] = {"__params__", "params", NULL};
    const char *dot = strrchr(file_name_in(graph_path), '.');
    if (i == 0)
        return pf_text(cx, "%.*s.pdiparams", (int)(dot ? (size_t)(dot - graph_path) : strlen(graph_path)),
                       graph_path);
    return SHARED_NAMES[i - 1] ? path_beside(cx, graph_path, SHARED_NAMES[i - 1]) : NULL;
}

/* The file under a combined path, or else one whose extension or shared name differs in letter case; or NULL.
 */
static const char *in_any_case(pf_ctx *cx, const char *path)
{
    if (has_mode(path, S_IFREG))
        return path;
    const char *wanted = file_name_in(path), *dot = strrchr(wanted, '.');
    pf_words names = list_names(cx, path_beside(cx, path, "."), "*[A-Z]*");
    for (size_t i = 0; i < names.len; i++)
        if (strcasecmp(names.at[i], wanted) == 0 &&
            strncmp(names.at[i], wanted, dot ? (size_t)(dot - wanted) : 0) == 0 &&
            has_mode(path_beside(cx, path, names.at[i]), S_IFREG))
            return path_beside(cx, path, names.at[i]);
    return NULL;
}

/* A weight's name comes from the model, and must never lead out of its folder. */
static bool stays_in_folder(const char *name)
{
    for (const char *part = name;; part += strcspn(part, "/") + 1) {
        size_t length = strcspn(part, "/");
        if (length == strspn(part, ".") && length <= 2)
            return false;
        if (!part[length])
            return true;
    }
}

static int by_name(const void *a, const void *b)
{
    return strcmp((*(const weight *const *)a)->name, (*(const weight *const *)b)->name);
}

static weight **in_file_order(pf_ctx *cx, weight_list weights)
{
    weight **order = pf_alloc(cx, weights.len, sizeof *order);
    for (size_t i = 0; order && i < weights.len; i++)
        order[i] = &weights.at[i];
    if (order)
        qsort(order, weights.len, sizeof *order, by_name);
    return order;
}

static pf_type without_unit_axes(pf_type type)
{
    for (int axis = type.rank; axis-- > 0;)
        if (type.dims[axis] == 1)
            remove_axis(&type, axis);
    return type;
}

static bool has_declared_shape(pf_type stored, pf_type declared)
{
    bool fits = stored.rank == declared.rank;
    for (int axis = 0; fits && axis < stored.rank; axis++)
        fits = declared.dims[axis] == stored.dims[axis] || declared.dims[axis] == PF_UNKNOWN;
    return fits;
}

/* Exporters are careless of axes of size 1: old files declare [1] for a scalar, and the quantiser [4] for [1,
 * 4]. Paddle goes by the stored shape. */
static bool fits_declaration(const pf_type *stored, const pf_type *declared)
{
    bool fits = has_declared_shape(*stored, *declared) ||
                has_declared_shape(without_unit_axes(*stored), without_unit_axes(*declared));
    /* Quantising exporters store integer weights, and leave them declared as floats. */
    bool quantised = stored->dtype == PF_I8 && declared->dtype == PF_F32;
    /* The predictor's passes declare no type for the weights that they make. */
    return !declared->dtype || ((stored->dtype == declared->dtype || quantised) && fits);
}

static pf_status read_weight(pf_ctx *cx, pf_bytes *rest, weight *wanted, const void **elements)
{
    pf_type stored;
    if (pf_check(cx))
        return PF_FAILED;
    if (read_stream(cx, rest, &stored, elements) == PF_OK && !fits_declaration(&stored, &wanted->type))
        pf_fail(cx,
                "the file holds %s where the graph declares %s; are these another model's weights, or out of "
                "order?",
                pf_type_text(cx, stored), pf_type_text(cx, wanted->type));
    if (!pf_check(cx))
        wanted->type = stored;
    return pf_locate_error(cx, "weight %s", wanted->name);
}

/* Reads `count` weights that fill one file. `elements` goes by their places in `all`. */
static pf_status read_file(pf_ctx *cx, const char *path, weight **order, size_t count, const weight *all,
                           const void **elements)
{
    pf_bytes rest = pf_map_file(cx, path);
    if (!rest.at)
        return PF_FAILED;
    for (size_t i = 0; i < count; i++)
        read_weight(cx, &rest, order[i], &elements[order[i] - all]);
    if (rest.len)
        pf_fail(cx, "%zu bytes are left after the graph's last weight; are these another model's weights?",
                rest.len);
    return pf_locate_error(cx, "%s", path);
}

static const char *own_file(pf_ctx *cx, const char *graph_path, const char *name)
{
    if (!stays_in_folder(name))
        pf_fail(cx, "the weight '%s' cannot have a file of its own: its name leads out of the folder", name);
    return path_beside(cx, graph_path, name);
}

/* Tries the names from the `first` on. */
static const char *find_combined(pf_ctx *cx, const char *graph_path, size_t first)
{
    const char *path, *found = NULL;
    for (size_t i = first; !found && (path = combined_path(cx, graph_path, i)); i++)
        found = in_any_case(cx, path);
    return found;
}

/* The first of the files that hold one weight each, or NULL. */
static const char *find_own_file(pf_ctx *cx, const char *graph_path, weight_list weights)
{
    for (size_t i = 0; i < weights.len; i++) {
        const char *path = path_beside(cx, graph_path, weights.at[i].name);
        if (stays_in_folder(weights.at[i].name) && has_mode(path, S_IFREG))
            return path;
    }
    return NULL;
}

pf_status read_weights(pf_ctx *cx, const pf_source *source, weight_list weights)
{
    weight **order = in_file_order(cx, weights);
    const void **elements = pf_alloc(cx, weights.len, sizeof *elements);
    if (!order || !elements || !weights.len || pf_check(cx))
        return pf_check(cx);
    const char *combined = !source->params                     ? find_combined(cx, source->path, 0)
                           : has_mode(source->params, S_IFDIR) ? NULL
                                                               : source->params;
    const char *neighbour = source->params ? pf_text(cx, "%s/", source->params) : source->path;
    bool separate = !combined && (source->params || find_own_file(cx, neighbour, weights));
    if (combined)
        read_file(cx, combined, order, weights.len, weights.at, elements);
    for (size_t i = 0; separate && i < weights.len && !pf_check(cx); i++)
        read_file(cx, own_file(cx, neighbour, order[i]->name), &order[i], 1, weights.at, elements);
    if (stands_for_folder(source->path) && (separate || combined))
        pf_set_attr(cx, pf_root(cx), pf_string_attr(LAYOUT_ATTR, separate ? "" : file_name_in(combined)));
    for (size_t i = 0; i < weights.len && !pf_check(cx); i++) {
        weights.at[i].value = pf_mapped_weight(cx, weights.at[i].type, elements[i]);
        pf_set_name(cx, weights.at[i].value, weights.at[i].name);
        pf_locate_error(cx, "weight %s", weights.at[i].name);
    }
    return pf_check(cx);
}

/* A folder's graph keeps the layout that it had, since that is how its user loads it. NULL: a file each. */
static const char *combined_destination(pf_ctx *cx, const char *graph_path)
{
    pf_attr layout = pf_attr_of(cx, pf_root(cx), LAYOUT_ATTR);
    if (!stands_for_folder(graph_path))
        return combined_path(cx, graph_path, 0);
    if (layout.kind == PF_ATTR_STRING && layout.len == 0)
        return NULL;
    const char *path;
    for (size_t i = 0; layout.kind == PF_ATTR_STRING && (path = combined_path(cx, graph_path, i)); i++)
        if (strcasecmp(file_name_in(path), layout.items) == 0)
            return path;
    return path_beside(cx, graph_path, "__params__");
}

/* Removes the old weights of the graph at this path, unless `combined` replaces them. Returns the first of
 * the combined names that it leaves alone. */
static size_t remove_old_weights(pf_ctx *cx, const char *graph_path, const char *combined)
{
    size_t i = 0;
    for (const char *path;
         (path = combined_path(cx, graph_path, i)) && (i == 0 || stands_for_folder(graph_path)); i++) {
        bool replaced = combined && strcasecmp(path, combined) == 0;
        const char *old = replaced ? NULL : in_any_case(cx, path);
        if (replaced && !has_mode(graph_path, S_IFREG)) /* later names are no old graph's, and never read */
            break;
        if (!replaced)
            pf_remove_file(cx, old ? old : path);
    }
    return i;
}

/* A graph that is written without its weights must not come upon another's. */
static void check_nothing_to_find(pf_ctx *cx, const char *graph_path, size_t first, weight_list weights)
{
    const char *found = find_combined(cx, graph_path, first);
    found = found ? found : find_own_file(cx, graph_path, weights);
    if (found)
        pf_fail(cx, "the graph has no weights, and would take %s for them; choose another folder", found);
}

pf_status write_weights(pf_ctx *cx, const char *graph_path, weight_list weights)
{
    weight **order = in_file_order(cx, weights);
    size_t present = 0;
    for (size_t i = 0; i < weights.len; i++)
        present += pf_constant_bytes(cx, weights.at[i].value).at != NULL;
    if (present && present < weights.len)
        pf_fail(cx, "only %zu of the %zu weights have values; name the weight file with --params", present,
                weights.len);
    if (!order || pf_check(cx))
        return PF_FAILED;
    const char *combined = present ? combined_destination(cx, graph_path) : NULL,
               *old = combined && has_mode(graph_path, S_IFREG) ? in_any_case(cx, combined) : NULL;
    combined = old ? old : combined;
    if (!weights.len && !has_mode(graph_path, S_IFREG)) /* it reads no file, and replaces no graph that did */
        return pf_check(cx);
    size_t kept = remove_old_weights(cx, graph_path, combined);
    if (weights.len && !present)
        check_nothing_to_find(cx, graph_path, kept, weights);
    if (combined)
        pf_create_file(cx, combined);
    for (size_t i = 0; i < present; i++) {
        if (!combined)
            pf_create_file(cx, own_file(cx, graph_path, order[i]->name));
        write_stream(cx, order[i]->value);
    }
    return pf_check(cx);
}

pf_status write_untouched(pf_ctx *cx, const char *graph_path, pf_bytes source)
{
    weight_list weights = {0};
    PF_EACH_OP(cx, op, pf_body(cx))
        if (pf_is_weight_op(cx, op))
            PUSH(cx, weights,
                 (weight){.name = pf_name(cx, pf_result(cx, op, 0)), .value = pf_result(cx, op, 0)});
    write_weights(cx, graph_path, weights);
    pf_create_file(cx, graph_path);
    return pf_write(cx, source.at, source.len);
}

void add_spare_weight(pf_ctx *cx)
{
    if (!pf_attr_of(cx, pf_root(cx), SPARE_WEIGHT_ATTR).integer)
        return;
    pf_insert_at_end(cx, pf_body(cx));
    pf_set_name(cx, pf_new_constant(cx, &(pf_tensor){pf_tensor_type(PF_F32, 1, &(int64_t){1})}, true),
                PF_INVENTED_NAME "spare");
}
