/* diagnosis: explains why a model did not load, from its files' content and from the files beside them. */
#include "content.h"
#include "kit/base/text_files.h"

#include <pf_file_hooks.h>

static const char *wrong_kind(pf_ctx *cx, pf_bytes content)
{
    return diagnose_content(cx, content).wrong_kind;
}

static void diagnose_peeked(pf_ctx *cx, void *found, const pf_peeked *file)
{
    if (file->content.at && !file->format)
        *(diagnosis *)found = diagnose_content(cx, file->content);
}

/* A corrupt file that is named as a graph, or else an archive. */
static const char *find_corrupt(pf_ctx *cx, pf_words paths)
{
    const char *archive = NULL;
    for (size_t i = 0; i < paths.len; i++) {
        diagnosis seen = {0};
        pf_peek(cx, paths.at[i], false, diagnose_peeked, &seen);
        if (pf_is_graph_file_name(cx, paths.at[i]) && (seen.wrong_kind || seen.corruption))
            return paths.at[i];
        archive = !archive && seen.is_archive ? paths.at[i] : archive;
    }
    return archive;
}

/* The graph whose name differs only in its extension, or NULL. */
static const char *graph_beside(pf_ctx *cx, const char *path)
{
    pf_words paths = list_paths(cx, folder_of(cx, path));
    size_t stem = stem_length(path);
    for (size_t i = 0; i < paths.len; i++)
        if (stem_length(paths.at[i]) == stem &&
            strncmp(file_name_in(paths.at[i]), file_name_in(path), stem + 1) == 0 &&
            pf_is_graph_file(cx, paths.at[i]))
            return paths.at[i];
    return NULL;
}

static void explain_unrecognised(pf_ctx *cx, const pf_source *source, const char *error)
{
    diagnosis seen = diagnose_content(cx, source->content);
    const char *beside = graph_beside(cx, source->path);
    if (seen.wrong_kind)
        pf_fail(cx, "%s", seen.wrong_kind);
    else if (source->params && pf_is_graph_file(cx, source->params))
        pf_fail(cx, "this is not a model graph; the two are swapped, since %s is a graph", source->params);
    else if (beside && pf_is_graph_file_name(cx, beside))
        pf_fail(cx, "this is not a model graph; did you mean %s?", beside);
    else if (beside)
        pf_fail(cx, "this is not a model graph, and %s is one; are their names swapped?", beside);
    else if (seen.corruption)
        pf_fail(cx, "%s: %s", error, seen.corruption);
}

/* The file that the reader mapped last is the one that it was reading. */
static void explain_failed_read(pf_ctx *cx, const char *error)
{
    const pf_mapped_file *last = NULL;
    size_t count = 0;
    for (const pf_mapped_file *file; (file = pf_mapped_file_at(cx, count)); count++)
        last = file;
    bool in_weights = count > 1;
    if (!last || (in_weights && !strstr(error, last->path)))
        return;
    diagnosis seen = diagnose_content(cx, last->content);
    if (in_weights && seen.wrong_kind)
        pf_fail(cx, "%s: %s", last->path, seen.wrong_kind);
    else if (in_weights && pf_is_graph_file(cx, last->path))
        pf_fail(cx, "%s: this is a graph, not its weights; are the two swapped?", last->path);
    else if (seen.corruption)
        pf_fail(cx, "%s\nIt seems that %s", error, seen.corruption);
}

static void explain(pf_ctx *cx, const pf_source *source, const char *error)
{
    if (pf_source_files(cx)->format)
        explain_failed_read(cx, error);
    else
        explain_unrecognised(cx, source, error);
}

PF_PLUGIN(cx)
{
    static const pf_diagnosis_api DIAGNOSIS = {sizeof DIAGNOSIS, wrong_kind, find_corrupt, explain};
    pf_add_extension(cx, PF_DIAGNOSIS_EXTENSION, &DIAGNOSIS);
}
