/* pf_file_name_for and pf_remove_model. */
#include "model_files.h"

#include <pf_targets.h>

#define STEM "model"

/* An unknown target is an error even if a format is named. */
static const char *choose_format(pf_ctx *cx, format_list formats, const char *named, const char *target)
{
    const pf_targets_api *targets = target ? pf_require_extension(cx, PF_TARGETS_EXTENSION) : NULL;
    const char *format = targets ? targets->format_of(cx, target) : pf_source_files(cx)->format;
    format = named ? named : format;
    for (size_t i = 0; !format && i < formats.len; i++)
        format = formats.at[i].lossless ? formats.at[i].name : NULL;
    if (!format)
        pf_fail(cx, "the graph was not read from a file, so a format must be named");
    return format;
}

static const char *file_name_for(pf_ctx *cx, const char *wanted, const char *target)
{
    format_list formats = list_formats(cx);
    wanted = choose_format(cx, formats, wanted, target);
    LIST(const char *) known = {0};
    for (size_t i = 0; i < formats.len && !pf_check(cx); i++) {
        const format_entry *format = &formats.at[i];
        const char *extension = format->extensions.len ? format->extensions.at[0] : NULL;
        const char *alias = extension && *extension ? extension + 1 : format->name;
        if (!extension && !format->files.len)
            continue;
        if (strcmp(format->name, wanted) == 0 || strcmp(alias, wanted) == 0)
            return extension ? pf_text(cx, STEM "%s", extension) : format->files.at[0];
        PUSH(cx, known, alias);
    }
    if (!pf_check(cx))
        pf_fail_unknown(cx, "format", wanted, (pf_words){known.at, known.len});
    return "";
}

static pf_status remove_model(pf_ctx *cx, const char *path)
{
    const char *format = pf_format_for_path(cx, path);
    if (!format)
        return pf_check(cx);
    pf_words beside = find_format(list_formats(cx), format).beside;
    for (size_t i = 0; i < beside.len; i++)
        pf_remove_file(cx, file_of_graph(cx, path, beside.at[i]));
    return pf_remove_file(cx, path);
}

const pf_file_names_api FILE_NAMES = {sizeof FILE_NAMES, file_name_for, remove_model};
