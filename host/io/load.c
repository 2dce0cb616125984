/* Finds the graph file that a path stands for, and the format that reads it. */
#include "base/api.h"
#include "base/suggest.h"
#include "base/system.h"
#include "io/io.h"
#include "ir/handles.h"
#include "plugin/registry.h"

#include <unistd.h>

/* Content decides. The name only says whom to ask first, so that other libraries need not be opened. */
static const pf_format *format_for_content(pf_ctx *cx, const char *path, pf_bytes content)
{
    const registry *known = host(cx)->registry;
    const pf_format *likely = format_for_name(cx, path);
    if (likely && likely->sniff && likely->sniff(content))
        return likely;
    for (size_t i = 0; i < known->registrations[KIND_FORMAT].len; i++) {
        const registration *format = known->registrations[KIND_FORMAT].at[i];
        if (open_plugin(cx, format->owner) && format->format.def.sniff && format->format.def.sniff(content))
            return &format->format.def;
    }
    return NULL;
}

/* Makes a new graph current, to own the mapping of a file that is only looked at. NULL if it is no file. */
static graph *select_scratch_graph(pf_ctx *cx, const char *path)
{
    graph *scratch = path && is_file(path) && !pf_check(cx) ? graph_new(cx) : NULL;
    if (scratch) {
        scratch->store->maps_in_place |= !format_for_name(cx, path); /* it may be gigabytes of weights */
        host(cx)->graph = scratch;
    }
    return scratch;
}

/* Whether a file is a graph in the given format, or in any if that is NULL. */
static bool is_graph_in(pf_ctx *cx, const char *path, const pf_format *format)
{
    IN_C_LOCALE;
    graph *current = host(cx)->graph, *scratch = select_scratch_graph(cx, path);
    pf_bytes content = scratch ? pf_map_file(cx, path) : (pf_bytes){0};
    bool recognised = content.at && (format ? format->sniff && format->sniff(content)
                                            : format_for_content(cx, path, content) != NULL);
    host(cx)->graph = current;
    graph_free(scratch);
    return recognised;
}

bool is_graph_file(pf_ctx *cx, const char *path)
{
    return is_graph_in(cx, path, NULL);
}

static pf_status call_reader(pf_ctx *cx, const pf_format *format, const pf_source *source)
{
    host(cx)->graph->store->format = format->name;
    void *outer = swap_user_data(cx, USER_DATA_OF(format));
    if (format->read(cx, source) != PF_OK)
        pf_fail(cx, "the %s reader failed without giving a reason", format->name);
    swap_user_data(cx, outer);
    return pf_check(cx);
}

pf_status peek_at_file(pf_ctx *cx, const char *path, bool read, pf_peek_fn visit, void *arg)
{
    IN_C_LOCALE;
    graph *current = host(cx)->graph, *scratch = select_scratch_graph(cx, path);
    if (!scratch)
        return pf_check(cx);
    scratch->store->maps_in_place |= read;
    pf_source source = {path, pf_map_file(cx, path)};
    const pf_format *format = source.content.at ? format_for_content(cx, path, source.content) : NULL;
    pf_peeked seen = {source.content, format ? format->name : NULL,
                      .complete = read && format && !call_reader(cx, format, &source)};
    clear_error(cx);
    if (format && format->weight_file) {
        void *outer = swap_user_data(cx, USER_DATA_OF(format));
        seen.weight_file = format->weight_file(cx, &source);
        swap_user_data(cx, outer);
        clear_error(cx);
    }
    if (!pf_check(cx))
        visit(cx, arg, &seen);
    host(cx)->graph = current;
    graph_free(scratch);
    return pf_check(cx);
}

/* The files of a folder or prefix are tried in this order. So a config.json beside a model is shown to one
 * format, and the others' plugins stay closed. */
typedef enum { NAMED_FOR_ITS_FORMAT, NAMED_AS_GRAPH, NAMED_AS_SECONDARY, NAMED_OTHERWISE } name_rank;

static bool is_graph_of_rank(pf_ctx *cx, const char *path, name_rank rank)
{
    const pf_format *format = format_for_name(cx, path);
    name_rank by_name = !format                                ? NAMED_OTHERWISE
                        : format_says(cx, format, "secondary") ? NAMED_AS_SECONDARY
                                                               : NAMED_AS_GRAPH;
    if (rank == NAMED_FOR_ITS_FORMAT)
        return by_name == NAMED_AS_GRAPH && is_graph_in(cx, path, format);
    return by_name == rank && is_graph_file(cx, path);
}

static const char *only_graph(pf_ctx *cx, pf_words paths, name_rank rank)
{
    const char *found = NULL;
    for (size_t i = 0; i < paths.len; i++) {
        if (!is_graph_of_rank(cx, paths.at[i], rank))
            continue;
        if (found)
            pf_fail(cx, "could mean %s or %s; name one of them", found, paths.at[i]);
        found = paths.at[i];
    }
    return found;
}

static pf_words paths_with_prefix(pf_ctx *cx, const char *prefix)
{
    pf_words paths = list_folder(cx, folder_of(cx, prefix));
    size_t kept = 0, length = strlen(base_name(prefix));
    for (size_t i = 0; i < paths.len; i++) {
        const char *name = base_name(paths.at[i]);
        if (strncmp(name, base_name(prefix), length) == 0 && strrchr(name, '.') == name + length)
            paths.at[kept++] = paths.at[i];
    }
    return (pf_words){paths.at, kept};
}

/* A graph file in one of the folder's own folders, as after an archive was unpacked; or NULL. */
static const char *graph_further_in(pf_ctx *cx, pf_words paths)
{
    for (size_t i = 0; i < paths.len; i++) {
        pf_words inner = list_folder(cx, paths.at[i]);
        for (size_t j = 0; j < inner.len; j++)
            if (format_for_name(cx, inner.at[j]) && is_graph_file(cx, inner.at[j]))
                return inner.at[j];
    }
    return NULL;
}

/* A model's path that is a near miss of one that does not exist, or NULL. */
static const char *path_spelt_like(pf_ctx *cx, const char *model)
{
    pf_words paths = list_folder(cx, folder_of(cx, model));
    suggestion best = {.typed = base_name(model)};
    for (size_t i = 0; i < paths.len; i++)
        if (is_folder(paths.at[i]) || format_for_name(cx, paths.at[i]))
            consider_candidate(&best, base_name(paths.at[i]));
    return best.nearest ? pf_text(cx, "%.*s%s", (int)(best.typed - model), model, best.nearest) : NULL;
}

static const char *remedy_for_missing(pf_ctx *cx, const char *model, pf_words paths)
{
    bool folder = is_folder(model);
    const char *interrupted = interrupted_write(cx, folder ? model : folder_of(cx, model));
    if (interrupted)
        return interrupted;
    const char *meant = folder ? graph_further_in(cx, paths) : path_spelt_like(cx, model);
    return meant ? pf_text(cx, "did you mean %s?", meant)
                 : pf_text(cx, "name a graph file (%s), or its folder", known_extensions(cx));
}

static const char *find_graph_file(pf_ctx *cx, const char *model)
{
    bool folder = is_folder(model);
    if (!folder && access(model, F_OK) == 0)
        return model;
    pf_words paths = folder ? list_folder(cx, model) : paths_with_prefix(cx, model);
    const char *found = NULL;
    for (name_rank rank = NAMED_FOR_ITS_FORMAT; !found && rank <= NAMED_OTHERWISE; rank++)
        found = only_graph(cx, paths, rank);
    found = found ? found : find_corrupt_file(cx, paths);
    if (!found && !pf_check(cx))
        pf_fail(cx, "%s; %s",
                folder ? "this folder holds no model graph" : "no such file, folder or path prefix",
                remedy_for_missing(cx, model, paths));
    if (!found && paths.len)
        name_rejected_plugins(cx);
    return pf_locate_error(cx, "%s", model) ? NULL : found;
}

static pf_status read_into_current(pf_ctx *cx, const char *path, const char *params)
{
    graph *g = host(cx)->graph;
    pf_source source = {path, pf_map_file(cx, path), params};
    if (!source.content.at)
        return PF_FAILED;
    const pf_format *format = format_for_content(cx, path, source.content);
    if (!format)
        pf_fail(cx, "this is not a model graph in any known format (%s)", known_extensions(cx));
    if (!format || call_reader(cx, format, &source))
        explain_failed_load(cx, &source);
    if (!format)
        name_rejected_plugins(cx);
    verify_graph(cx);
    /* For a sound model, passes go on relying on inference to fail. */
    if (!host(cx)->warned_of_shapes)
        host(cx)->load_flags &= ~(unsigned)PF_LOAD_DESPITE_SHAPES;
    if (!pf_check(cx))
        pf_insert_at_end(cx, pf_body(cx));
    g->edits = 0;
    return pf_locate_error(cx, "%s", path);
}

const char *sdk_source_path(pf_ctx *cx)
{
    const store *source = host(cx)->graph->store;
    return source->files.len ? source->files.at[0].path : "the graph";
}

const pf_model_files *source_files(pf_ctx *cx)
{
    static const pf_model_files NONE;
    const store *source = host(cx)->graph->store;
    pf_model_files files = {source->format, source->files.len ? source->files.at[0].path : NULL,
                            source->files.len == 2 ? source->files.at[1].path : NULL};
    for (size_t i = 0; i < source->files.len; i++)
        *(i ? &files.weight_bytes : &files.graph_bytes) += source->files.at[i].content.len;
    const pf_model_files *copy = arena_copy(cx, &host(cx)->scratch, &files, sizeof files);
    return copy ? copy : &NONE;
}

static pf_graph read_into_new(pf_ctx *cx, const char *path, const char *params, const memory_files *in_memory)
{
    graph *previous = host(cx)->graph;
    pf_graph loaded = path ? adopt_graph(cx, graph_new(cx)) : (pf_graph){0};
    if (!loaded.id)
        return loaded;
    store *shared = host(cx)->graph->store;
    shared->in_memory = in_memory;
    read_into_current(cx, path, params);
    shared->in_memory = NULL;
    if (!pf_check(cx))
        return loaded;
    pf_close(cx, loaded);
    host(cx)->graph = previous;
    return (pf_graph){0};
}

pf_graph load_from_memory(pf_ctx *cx, const memory_files *files)
{
    return read_into_new(cx, GRAPH_IN_MEMORY, files->weights.at ? WEIGHTS_IN_MEMORY : NULL, files);
}

pf_graph sdk_load(pf_ctx *cx, const char *model, const char *params)
{
    IN_C_LOCALE;
    arena mark = host(cx)->scratch;
    pf_graph loaded = read_into_new(cx, check_idle(cx) ? NULL : find_graph_file(cx, model), params, NULL);
    arena_rewind(&host(cx)->scratch, mark);
    return loaded;
}
