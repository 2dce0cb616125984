/* Keeps a write from changing what another graph computes. Graphs share weight files by having the same
 * stem, by a fallback name, by naming the file, or through symbolic links. */
#include "base/system.h"
#include "io/staged.h"

#include <limits.h>
#include <strings.h>
#include <unistd.h>

enum { MOST_LINKS = 40 };

typedef struct {
    pf_ctx *cx;
    const staging *stage;
    const folder_entry *entries; /* by staged file */
    const store *input;          /* of the graph being written */
} guard;

static const staged_file *staged_at(const guard *in, const char *path)
{
    folder_entry wanted = entry_at(path);
    for (size_t i = 0; i < in->stage->files.len; i++)
        if (is_same_entry(in->entries[i], wanted))
            return &in->stage->files.at[i];
    return NULL;
}

/* The staged file that opening a path would come to, or NULL. */
static const staged_file *staged_behind(const guard *in, const char *path)
{
    for (int links = 0; links < MOST_LINKS; links++) {
        char target[PATH_MAX];
        const staged_file *file = staged_at(in, path);
        int length = file ? 0 : (int)readlink(path, target, sizeof target);
        if (length <= 0)
            return file;
        path = pf_text(in->cx, "%s/%.*s", *target == '/' ? "" : folder_of(in->cx, path), length, target);
    }
    return NULL;
}

static bool has_content(const staged_file *file, pf_bytes content)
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

static void refuse(const guard *in, const staged_file *file, const char *other)
{
    pf_fail(in->cx, "that would %s %s, which %s %s; choose another name or folder",
            !file->temporary      ? "remove"
            : is_file(file->path) ? "change"
                                  : "create",
            file->path, other, is_file(file->path) ? "needs" : "would take for its weights");
}

/* Refuses to change some of the files that another graph reads. Replacing all of them is allowed, as happens
 * to a graph whose files are links to the output's. */
static void protect_files(const guard *in, const store *other)
{
    const staged_file *changed = NULL;
    size_t replaced = 0;
    for (size_t i = 0; i < other->files.len; i++) {
        const mapped_file *read = &other->files.at[i];
        const staged_file *file = is_still_there(read) ? staged_behind(in, read->path) : NULL;
        replaced += file != NULL;
        if (file && !changed && !has_content(file, read->content))
            changed = file;
    }
    if (changed && replaced < other->files.len)
        refuse(in, changed, other->files.at[0].path);
}

/* Whether a graph has been reading these very weights from one file, by itself or as this write's input. */
static bool are_weights_of(const guard *in, const staged_file *file, const store *other)
{
    const store *read = in->input;
    if (!read->files.len ||
        !is_same_entry(entry_at(read->files.at[0].path), entry_at(other->files.at[0].path)))
        read = other;
    return read->files.len == 2 && has_content(file, read->files.at[1].content);
}

static size_t stem_length(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot ? (size_t)(dot - name) : strlen(name);
}

static bool have_one_stem(const char *a, const char *b)
{
    a = base_name(a), b = base_name(b);
    return stem_length(a) == stem_length(b) && strncasecmp(a, b, stem_length(a)) == 0;
}

/* Readers take a name from their list in any letter case, but for the stem that comes from the graph. */
static bool has_listed_name(const guard *in, const char *path, const char *graph_file, const char *listed)
{
    if (!has_suffix(path, listed))
        return false;
    const char *as_given = path + strlen(path) - strlen(listed);
    return is_same_entry(entry_at(path), entry_at(path_beside(in->cx, graph_file, as_given)));
}

/* Refuses to create a file that another graph's reader would prefer to the weight file that it finds now. */
static void protect_earlier_names(const guard *in, const store *other)
{
    const registration *format = find_registration(in->cx, KIND_FORMAT, other->format);
    const char *graph_file = other->files.at[0].path;
    size_t i;
    const json_t *name;
    json_array_foreach(format ? json_object_get(format->entry, "weights") : NULL, i, name) {
        for (size_t j = 0; j < in->stage->files.len; j++) {
            const staged_file *file = &in->stage->files.at[j];
            if (file->temporary && has_listed_name(in, file->path, graph_file, json_string_value(name)) &&
                !are_weights_of(in, file, other))
                refuse(in, file, graph_file);
        }
        if (other->files.len > 1 &&
            has_listed_name(in, other->files.at[1].path, graph_file, json_string_value(name)))
            return;
    }
}

/* Refuses to create a file that another graph would read as one of its missing weights. Returns whether that
 * graph has any weights. */
static bool protect_missing_weights(const guard *in, graph *other)
{
    pf_ctx *cx = in->cx;
    graph *current = host(cx)->graph;
    bool any = false;
    host(cx)->graph = other;
    PF_EACH_OP_DEEP(cx, op, pf_root(cx)) {
        if (!pf_is_weight_op(cx, op))
            continue;
        any = true;
        pf_value weight = pf_result(cx, op, 0);
        const staged_file *file =
            pf_constant_bytes(cx, weight).at
                ? NULL
                : staged_at(in, pf_text(cx, "%s/%s", folder_of(cx, graph_path(other)), pf_name(cx, weight)));
        if (file && file->temporary && !file->is_graph)
            refuse(in, file, graph_path(other));
    }
    host(cx)->graph = current;
    return any;
}

static void protect_missing_named_file(const guard *in, const store *other)
{
    const char *named = weights_named_by(in->cx, other->files.at[0].path);
    const staged_file *file = named ? staged_behind(in, named) : NULL;
    if (file && file->temporary && !are_weights_of(in, file, other))
        refuse(in, file, other->files.at[0].path);
}

/* A graph that cannot be read here may still load in another program, so it is taken to have weights. */
static void protect_graph(const guard *in, const char *path)
{
    bool complete;
    graph *other = read_without_handle(in->cx, path, &complete);
    if (!other)
        return;
    protect_files(in, other->store);
    if (!staged_behind(in, path) && (!complete || protect_missing_weights(in, other))) {
        protect_earlier_names(in, other->store);
        protect_missing_named_file(in, other->store);
    }
    graph_free(other);
}

static bool is_link(const char *path)
{
    return readlink(path, &(char){0}, 1) > 0;
}

/* The files that are staged for a model, and the links among `entries` that lead to any staged file. */
static pf_words paths_changed(const guard *in, const char *model, pf_words entries)
{
    const char **paths = pf_alloc(in->cx, in->stage->files.len + entries.len, sizeof *paths);
    size_t count = 0;
    for (size_t i = 0; paths && i < in->stage->files.len; i++)
        if (in->stage->files.at[i].model == model && *in->stage->files.at[i].path)
            paths[count++] = in->stage->files.at[i].path;
    for (size_t i = 0; paths && i < entries.len; i++)
        if (is_link(entries.at[i]) && staged_behind(in, entries.at[i]))
            paths[count++] = entries.at[i];
    return (pf_words){paths, count};
}

/* Avoids loading every model of a large folder: a file with an extension for weights belongs to the graphs of
 * its own stem, or to a graph that names it. */
static bool may_read_any(const guard *in, const char *path, pf_words changed)
{
    bool may_name_one = belongs_to_naming_format(in->cx, path, "extensions");
    for (size_t i = 0; i < changed.len; i++) {
        if (have_one_stem(changed.at[i], path) || !has_model_extension(in->cx, changed.at[i]))
            return true;
        may_name_one |= belongs_to_naming_format(in->cx, changed.at[i], "beside") && is_file(changed.at[i]);
    }
    const char *weights = may_name_one ? weights_named_by(in->cx, path) : NULL;
    return weights && staged_behind(in, weights);
}

static void protect_folder_of(const guard *in, const char *model)
{
    pf_words entries = list_folder(in->cx, folder_of(in->cx, model)),
             changed = paths_changed(in, model, entries);
    for (size_t i = 0; i < entries.len && !pf_check(in->cx); i++)
        if (may_read_any(in, entries.at[i], changed) && !staged_at(in, entries.at[i]))
            protect_graph(in, entries.at[i]);
}

pf_status protect_other_graphs(pf_ctx *cx, const staging *stage)
{
    arena mark = host(cx)->scratch;
    folder_entry *entries = pf_alloc(cx, stage->files.len, sizeof *entries);
    if (!entries)
        return PF_FAILED;
    for (size_t i = 0; i < stage->files.len; i++)
        entries[i] = entry_at(stage->files.at[i].path);
    guard in = {cx, stage, entries, host(cx)->graph->store};
    const mapped_file *input = in.input->files.at;
    if (in.input->files.len && is_still_there(input) && !staged_at(&in, input->path))
        protect_files(&in, in.input); /* its weights may lie anywhere, by --params or a link */
    const char *last = NULL;
    for (size_t i = 0; i < stage->files.len && !pf_check(cx); i++)
        if (stage->files.at[i].model && stage->files.at[i].model != last)
            protect_folder_of(&in, last = stage->files.at[i].model);
    arena_rewind(&host(cx)->scratch, mark);
    return pf_check(cx);
}
