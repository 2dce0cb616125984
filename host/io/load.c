/* Finds the graph file that a path stands for, and the format that reads it. */
#include "base/api.h"
#include "base/json.h"
#include "base/system.h"
#include "io/io.h"
#include "ir/handles.h"
#include "plugin/registry.h"

#include <unistd.h>

static pf_status call_reader(pf_ctx *cx, const pf_format *format, const pf_source *source)
{
    void *outer = swap_user_data(cx, USER_DATA_OF(format));
    pf_status status = format->read(cx, source);
    swap_user_data(cx, outer);
    return status;
}

const pf_format *format_for_name(pf_ctx *cx, const char *path)
{
    const registration *named_format = format_named_by(cx, path);
    return named_format ? &named_format->format.def : NULL;
}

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

typedef struct {
    bool is_graph;
    pf_diagnosis diagnosis; /* of any other file */
} sniffed_file;

/* Makes a new graph current, to own the mapping of a file that is only looked at. NULL if it is no file. */
static graph *select_scratch_graph(pf_ctx *cx, const char *path)
{
    graph *scratch = path && is_file(path) ? graph_new(cx) : NULL;
    if (scratch) {
        scratch->store->maps_in_place |= !format_for_name(cx, path); /* it may be gigabytes of weights */
        host(cx)->graph = scratch;
    }
    return scratch;
}

static sniffed_file sniff_file(pf_ctx *cx, const char *path, bool diagnose)
{
    graph *current = host(cx)->graph, *scratch = select_scratch_graph(cx, path);
    if (!scratch)
        return (sniffed_file){0};
    pf_bytes content = pf_map_file(cx, path);
    sniffed_file seen = {content.at && format_for_content(cx, path, content)};
    if (content.at && !seen.is_graph && diagnose)
        seen.diagnosis = diagnose_file(cx, content);
    host(cx)->graph = current;
    graph_free(scratch);
    return seen;
}

bool is_graph_file(pf_ctx *cx, const char *path)
{
    return sniff_file(cx, path, false).is_graph;
}

static const char *only_graph(pf_ctx *cx, pf_words paths, bool named_as_graphs)
{
    const char *found = NULL;
    for (size_t i = 0; i < paths.len; i++) {
        if ((format_for_name(cx, paths.at[i]) != NULL) != named_as_graphs || !is_graph_file(cx, paths.at[i]))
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

/* Among files that no format recognises: a corrupt one that is named as a graph, or else an archive. The
 * caller loads it, to get its diagnosis as the error. */
static const char *failed_download(pf_ctx *cx, pf_words paths)
{
    const char *archive = NULL;
    for (size_t i = 0; i < paths.len; i++) {
        pf_diagnosis seen = sniff_file(cx, paths.at[i], true).diagnosis;
        if (format_for_name(cx, paths.at[i]) && (seen.wrong_kind || seen.corruption))
            return paths.at[i];
        archive = !archive && seen.is_archive ? paths.at[i] : archive;
    }
    return archive;
}

static const char *find_graph_file(pf_ctx *cx, const char *model)
{
    bool folder = is_folder(model);
    if (!folder && access(model, F_OK) == 0)
        return model;
    pf_words paths = folder ? list_folder(cx, model) : paths_with_prefix(cx, model);
    const char *found = only_graph(cx, paths, true);
    found = found ? found : only_graph(cx, paths, false);
    found = found ? found : failed_download(cx, paths);
    const char *interrupted = found ? NULL : interrupted_write(cx, folder ? model : folder_of(cx, model));
    if (!found)
        pf_fail(cx, "%s%s%s",
                folder ? "this folder holds no model graph" : "no such file, folder or path prefix",
                interrupted ? "; " : "", interrupted ? interrupted : "");
    if (!found && paths.len)
        name_rejected_plugins(cx);
    return pf_locate_error(cx, "%s", model) ? NULL : found;
}

/* The graph whose name differs only in its extension, or NULL. */
static const char *graph_beside(pf_ctx *cx, const char *path)
{
    const char *dot = strrchr(base_name(path), '.');
    pf_words paths =
        dot ? paths_with_prefix(cx, pf_text(cx, "%.*s", (int)(dot - path), path)) : (pf_words){0};
    for (size_t i = 0; i < paths.len; i++)
        if (is_graph_file(cx, paths.at[i]))
            return paths.at[i];
    return NULL;
}

static pf_status fail_unrecognised(pf_ctx *cx, const pf_source *source)
{
    pf_diagnosis seen = sniff_file(cx, source->path, true).diagnosis;
    const char *beside = graph_beside(cx, source->path);
    if (seen.wrong_kind)
        return pf_fail(cx, "%s", seen.wrong_kind);
    if (is_graph_file(cx, source->params))
        return pf_fail(cx, "this is not a model graph; the two are swapped, since %s is a graph",
                       source->params);
    if (beside && format_for_name(cx, beside))
        return pf_fail(cx, "this is not a model graph; did you mean %s?", beside);
    if (beside)
        return pf_fail(cx, "this is not a model graph, and %s is one; are their names swapped?", beside);
    return pf_fail(cx, "this is not a model graph in any known format (%s)%s%s", known_extensions(cx),
                   seen.corruption ? ": " : "", seen.corruption ? seen.corruption : "");
}

/* Adds a diagnosis to a reader's error. The file that the reader mapped last is the one it was reading. */
static void diagnose_failed_read(pf_ctx *cx)
{
    const store *read = host(cx)->graph->store;
    const mapped_file *last = &read->files.at[read->files.len - 1];
    bool in_weights = read->files.len > 1;
    const char *error = pf_text(cx, "%s", host(cx)->error);
    if (in_weights && !strstr(error, last->path))
        return;
    clear_error(cx);
    pf_diagnosis seen = diagnose_file(cx, last->content);
    const char *wrong_kind = in_weights ? seen.wrong_kind : NULL;
    if (in_weights && !wrong_kind && format_for_content(cx, last->path, last->content))
        wrong_kind = "this is a graph, not its weights; are the two swapped?";
    if (wrong_kind)
        pf_fail(cx, "%s: %s", last->path, wrong_kind);
    else
        pf_fail(cx, "%s%s%s", error, seen.corruption ? "\nIt seems that " : "",
                seen.corruption ? seen.corruption : "");
}

static pf_status read_into_current(pf_ctx *cx, const char *path, const char *params)
{
    graph *g = host(cx)->graph;
    pf_source source = {path, pf_map_file(cx, path), params};
    if (!source.content.at)
        return PF_FAILED;
    const pf_format *format = format_for_content(cx, path, source.content);
    if (!format) {
        fail_unrecognised(cx, &source);
        name_rejected_plugins(cx);
    } else {
        g->store->format = format->name;
        if (call_reader(cx, format, &source) != PF_OK)
            pf_fail(cx, "the %s reader failed without giving a reason", format->name);
        if (pf_check(cx) && !host(cx)->out_of_memory)
            diagnose_failed_read(cx);
    }
    verify_graph(cx);
    if (!pf_check(cx))
        pf_insert_at_end(cx, pf_body(cx));
    g->edits = 0;
    return pf_locate_error(cx, "%s", path);
}

graph *read_without_handle(pf_ctx *cx, const char *path, bool *complete)
{
    graph *current = host(cx)->graph, *read = pf_check(cx) ? NULL : select_scratch_graph(cx, path);
    if (!read)
        return NULL;
    read->store->maps_in_place = true;
    pf_source source = {path, pf_map_file(cx, path)};
    const pf_format *format = source.content.at ? format_for_content(cx, path, source.content) : NULL;
    if (format) {
        read->store->format = format->name;
        *complete = call_reader(cx, format, &source) == PF_OK && !pf_check(cx);
    }
    clear_error(cx);
    host(cx)->graph = current;
    if (format)
        return read;
    graph_free(read);
    return NULL;
}

const char *weights_named_by(pf_ctx *cx, const char *path)
{
    graph *current = host(cx)->graph, *scratch = pf_check(cx) ? NULL : select_scratch_graph(cx, path);
    if (!scratch)
        return NULL;
    scratch->store->maps_in_place = true;
    pf_source source = {path, pf_map_file(cx, path)};
    const pf_format *format = source.content.at ? format_for_content(cx, path, source.content) : NULL;
    void *outer = swap_user_data(cx, format ? USER_DATA_OF(format) : NULL);
    const char *weights = format && format->weight_file ? format->weight_file(cx, &source) : NULL;
    swap_user_data(cx, outer);
    clear_error(cx);
    host(cx)->graph = current;
    graph_free(scratch);
    return weights;
}

const char *graph_path(const graph *g)
{
    return g->store->files.len ? g->store->files.at[0].path : "the graph";
}

const char *sdk_source_path(pf_ctx *cx)
{
    return graph_path(host(cx)->graph);
}

pf_model_files source_files(const graph *g)
{
    const store *source = g->store;
    pf_model_files size = {source->format, source->files.len ? source->files.at[0].path : NULL,
                           source->files.len == 2 ? source->files.at[1].path : NULL};
    for (size_t i = 0; i < source->files.len; i++)
        *(i ? &size.weight_bytes : &size.graph_bytes) += source->files.at[i].content.len;
    return size;
}

pf_graph sdk_load(pf_ctx *cx, const char *model, const char *params)
{
    arena mark = host(cx)->scratch;
    graph *previous = host(cx)->graph;
    const char *path = check_idle(cx) ? NULL : find_graph_file(cx, model);
    pf_graph loaded = path ? adopt_graph(cx, graph_new(cx)) : (pf_graph){0};
    if (loaded.id && read_into_current(cx, path, params)) {
        pf_close(cx, loaded);
        host(cx)->graph = previous;
        loaded.id = 0;
    }
    arena_rewind(&host(cx)->scratch, mark);
    return loaded;
}
