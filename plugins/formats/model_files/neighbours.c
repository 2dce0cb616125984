/* Keeps a write from changing what another graph computes. Graphs share weight files by having the same
 * stem, by a fallback name, by naming the file, or through symbolic links. */
#include "entries.h"
#include "kit/base/text_files.h"
#include "model_files.h"

#include <limits.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

enum { MOST_LINKS = 40 };

/* The files that a graph was read from, its own first. */
typedef LIST(pf_mapped_file) source_files;

typedef struct {
    pf_ctx *cx;
    const pf_staged_file *const *files;
    size_t count;
    const folder_entry *entries; /* by staged file */
    source_files input;          /* of the graph being written */
    format_list formats;
} guard;

static source_files files_of_current_graph(pf_ctx *cx)
{
    source_files files = {0};
    for (const pf_mapped_file *file; !pf_check(cx) && (file = pf_mapped_file_at(cx, files.len));)
        PUSH(cx, files, *file);
    return files;
}

static const pf_staged_file *staged_at(const guard *in, const char *path)
{
    folder_entry wanted = entry_at(path);
    for (size_t i = 0; i < in->count; i++)
        if (is_same_entry(in->entries[i], wanted))
            return in->files[i];
    return NULL;
}

/* The staged file that opening a path would come to, or NULL. */
static const pf_staged_file *staged_behind(const guard *in, const char *path)
{
    for (int links = 0; links < MOST_LINKS; links++) {
        char target[PATH_MAX];
        const pf_staged_file *file = staged_at(in, path);
        int length = file ? 0 : (int)readlink(path, target, sizeof target);
        if (length <= 0)
            return file;
        path = pf_text(in->cx, "%s/%.*s", *target == '/' ? "" : folder_of(in->cx, path), length, target);
    }
    return NULL;
}

static bool has_content(const pf_staged_file *file, pf_bytes content)
{
    FILE *in = file->temporary && file->size == content.len ? fopen(file->temporary, "rbe") : NULL;
    if (!in)
        return false;
    char block[1 << 16];
    size_t at = 0, got;
    while ((got = fread(block, 1, sizeof block, in)) && got <= content.len - at &&
           memcmp(block, (const char *)content.at + at, got) == 0)
        at += got;
    fclose(in);
    return at == content.len;
}

static void refuse(const guard *in, const pf_staged_file *file, const char *other)
{
    pf_fail(in->cx, "that would %s %s, which %s %s; choose another name or folder",
            !file->temporary              ? "remove"
            : is_regular_file(file->path) ? "change"
                                          : "create",
            file->path, other, is_regular_file(file->path) ? "needs" : "would take for its weights");
}

/* Refuses to change some of the files that another graph reads. Replacing all of them is allowed, as happens
 * to a graph whose files are links to the output's. */
static void protect_files(const guard *in, const source_files *other)
{
    const pf_staged_file *changed = NULL;
    size_t replaced = 0;
    for (size_t i = 0; i < other->len; i++) {
        const pf_mapped_file *read = &other->at[i];
        const pf_staged_file *file = read->is_current ? staged_behind(in, read->path) : NULL;
        replaced += file != NULL;
        if (file && !changed && !has_content(file, read->content))
            changed = file;
    }
    if (changed && replaced < other->len)
        refuse(in, changed, other->at[0].path);
}

/* Whether a graph has been reading these very weights from one file, by itself or as this write's input. */
static bool are_weights_of(const guard *in, const pf_staged_file *file, const source_files *other)
{
    const source_files *read = &in->input;
    if (!read->len || !is_same_entry(entry_at(read->at[0].path), entry_at(other->at[0].path)))
        read = other;
    return read->len == 2 && has_content(file, read->at[1].content);
}

static bool have_one_stem(const char *a, const char *b)
{
    a = file_name_in(a), b = file_name_in(b);
    return stem_length(a) == stem_length(b) && strncasecmp(a, b, stem_length(a)) == 0;
}

/* Readers take a name from their list in any letter case, but for the stem that comes from the graph. */
static bool has_listed_name(const guard *in, const char *path, const char *graph_file, const char *listed)
{
    if (!has_suffix(path, listed))
        return false;
    const char *as_given = path + strlen(path) - strlen(listed);
    return is_same_entry(entry_at(path), entry_at(file_of_graph(in->cx, graph_file, as_given)));
}

/* Refuses to create a file that another graph's reader would prefer to the weight file that it finds now. */
static void protect_earlier_names(const guard *in, const source_files *other, pf_words names)
{
    const char *graph_file = other->at[0].path;
    for (size_t i = 0; i < names.len; i++) {
        for (size_t j = 0; j < in->count; j++) {
            const pf_staged_file *file = in->files[j];
            if (file->temporary && has_listed_name(in, file->path, graph_file, names.at[i]) &&
                !are_weights_of(in, file, other))
                refuse(in, file, graph_file);
        }
        if (other->len > 1 && has_listed_name(in, other->at[1].path, graph_file, names.at[i]))
            return;
    }
}

/* Refuses to create a file that the current graph would read as one of its missing weights. Returns whether
 * that graph has any weights. */
static bool protect_missing_weights(const guard *in, const char *graph_file)
{
    pf_ctx *cx = in->cx;
    bool any = false;
    PF_EACH_OP_DEEP(cx, op, pf_root(cx)) {
        if (!pf_is_weight_op(cx, op))
            continue;
        any = true;
        pf_value weight = pf_result(cx, op, 0);
        const pf_staged_file *file =
            pf_constant_bytes(cx, weight).at
                ? NULL
                : staged_at(in, pf_text(cx, "%s/%s", folder_of(cx, graph_file), pf_name(cx, weight)));
        if (file && file->temporary && !file->is_graph)
            refuse(in, file, graph_file);
    }
    return any;
}

static void protect_missing_named_file(const guard *in, const source_files *other, const char *named)
{
    const pf_staged_file *file = named ? staged_behind(in, named) : NULL;
    if (file && file->temporary && !are_weights_of(in, file, other))
        refuse(in, file, other->at[0].path);
}

/* A graph that cannot be read here may still load in another program, so it is taken to have weights. */
static void protect_graph(pf_ctx *cx, void *arg, const pf_peeked *graph)
{
    const guard *in = arg;
    source_files other = files_of_current_graph(cx);
    if (!graph->format || !other.len)
        return;
    protect_files(in, &other);
    const char *path = other.at[0].path;
    if (!staged_behind(in, path) && (!graph->complete || protect_missing_weights(in, path))) {
        protect_earlier_names(in, &other, find_format(in->formats, graph->format).weights);
        protect_missing_named_file(in, &other, graph->weight_file);
    }
}

static bool is_link(const char *path)
{
    return readlink(path, &(char){0}, 1) > 0;
}

static bool belongs_to(const pf_staged_file *file, const char *model)
{
    return file->model && strcmp(file->model, model) == 0;
}

/* The files that are staged for a model, and the links among `entries` that lead to any staged file. */
static pf_words paths_changed(const guard *in, const char *model, pf_words entries)
{
    LIST(const char *) paths = {0};
    for (size_t i = 0; i < in->count; i++)
        if (belongs_to(in->files[i], model))
            PUSH(in->cx, paths, in->files[i]->path);
    for (size_t i = 0; i < entries.len; i++)
        if (is_link(entries.at[i]) && staged_behind(in, entries.at[i]))
            PUSH(in->cx, paths, entries.at[i]);
    return (pf_words){paths.at, paths.len};
}

/* A listed name that starts with no dot is a whole file name, and is ignored. */
static bool has_listed_extension(const char *path, pf_words names)
{
    for (size_t i = 0; i < names.len; i++)
        if (*names.at[i] == '.' && has_suffix(path, names.at[i]))
            return true;
    return false;
}

static bool has_model_extension(const guard *in, const char *path)
{
    for (size_t i = 0; i < in->formats.len; i++) {
        const format_entry *format = &in->formats.at[i];
        if (has_listed_extension(path, format->extensions) || has_listed_extension(path, format->weights) ||
            has_listed_extension(path, format->beside))
            return true;
    }
    return false;
}

/* Whether the file at `path` has the name of a graph that names its weight file, or else an existing weight
 * file of such a format is about to change. */
static bool may_name_any(const guard *in, const char *path, pf_words changed)
{
    for (size_t i = 0; i < in->formats.len; i++) {
        const format_entry *format = &in->formats.at[i];
        bool involved = has_listed_extension(path, format->extensions);
        for (size_t j = 0; j < changed.len; j++)
            involved |= has_listed_extension(changed.at[j], format->beside) && is_regular_file(changed.at[j]);
        if (involved && pf_format_names_weight_file(in->cx, format->name))
            return true;
    }
    return false;
}

static void copy_weight_file_name(pf_ctx *cx, void *name, const pf_peeked *graph)
{
    *(const char **)name = graph->weight_file ? pf_text(cx, "%s", graph->weight_file) : NULL;
}

/* Avoids loading every model of a large folder: a file with an extension for weights belongs to the graphs of
 * its own stem, or to a graph that names it. */
static bool may_read_any(const guard *in, const char *path, pf_words changed)
{
    for (size_t i = 0; i < changed.len; i++)
        if (have_one_stem(changed.at[i], path) || !has_model_extension(in, changed.at[i]))
            return true;
    const char *weights = NULL;
    if (may_name_any(in, path, changed))
        pf_peek(in->cx, path, false, copy_weight_file_name, &weights);
    return weights && staged_behind(in, weights);
}

static void protect_folder_of(guard *in, const char *model)
{
    if (!in->formats.len)
        in->formats = list_formats(in->cx);
    pf_words entries = list_paths(in->cx, folder_of(in->cx, model)),
             changed = paths_changed(in, model, entries);
    for (size_t i = 0; i < entries.len && !pf_check(in->cx); i++)
        if (may_read_any(in, entries.at[i], changed) && !staged_at(in, entries.at[i]))
            pf_peek(in->cx, entries.at[i], true, protect_graph, in);
}

static pf_status protect_other_graphs(pf_ctx *cx, const pf_staged_file *const *files, size_t count)
{
    folder_entry *entries = pf_alloc(cx, count, sizeof *entries);
    if (!entries)
        return PF_FAILED;
    for (size_t i = 0; i < count; i++)
        entries[i] = entry_at(files[i]->path);
    guard in = {cx, files, count, entries, files_of_current_graph(cx)};
    if (in.input.len && in.input.at[0].is_current && !staged_at(&in, in.input.at[0].path))
        protect_files(&in, &in.input); /* its weights may lie anywhere, by --params or a link */
    const char *last = "";
    for (size_t i = 0; i < count && !pf_check(cx); i++)
        if (files[i]->model && !belongs_to(files[i], last))
            protect_folder_of(&in, last = files[i]->model);
    return pf_check(cx);
}

const pf_write_guard_api WRITE_GUARD = {sizeof WRITE_GUARD, protect_other_graphs};
