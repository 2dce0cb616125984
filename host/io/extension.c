/* The extension of pf_files.h. */
#include "base/json.h"
#include "io/io.h"

static void map_in_place(pf_ctx *cx)
{
    host(cx)->maps_in_place = true;
}

static unsigned add_load_flags(pf_ctx *cx, unsigned flags)
{
    return host(cx)->load_flags |= flags;
}

static const char *format_for_path(pf_ctx *cx, const char *path)
{
    const pf_format *format = format_for_name(cx, path);
    return format ? format->name : NULL;
}

static const pf_model_files *save_with_sidecars(pf_ctx *cx, const char *path)
{
    pf_model_files written = {0};
    save_with_extras(cx, path, &written);
    return pf_check(cx) ? NULL : arena_copy(cx, &host(cx)->scratch, &written, sizeof written);
}

static bool end_files_despite_error(pf_ctx *cx)
{
    const char *failure = pf_check(cx) ? pf_text(cx, "%s", host(cx)->error) : NULL;
    if (host(cx)->open_file_sets == 1 && !host(cx)->writing)
        clear_error(cx);
    bool kept = pf_end_files(cx) == PF_OK;
    if (failure)
        pf_fail(cx, "%s", failure);
    return kept;
}

static const char *read_json_file(pf_ctx *cx, const char *path, const char *version_key, int newest,
                                  const char *const *keys)
{
    json_t *file = pf_check(cx) ? NULL : read_versioned_json(cx, path, version_key, newest);
    const char *text = keys && check_keys(cx, file, keys) ? NULL : json_text(cx, file);
    json_decref(file);
    return text;
}

static const pf_mapped_file *mapped_file_at(pf_ctx *cx, size_t index)
{
    const store *shared = host(cx)->graph->store;
    if (index >= shared->files.len)
        return NULL;
    const mapped_file *own = &shared->files.at[index];
    pf_mapped_file file = {own->path, own->content, is_still_there(own)};
    return arena_copy(cx, &host(cx)->scratch, &file, sizeof file);
}

static bool names_weight_file(pf_ctx *cx, const char *name)
{
    const registration *format = find_registration(cx, KIND_FORMAT, name);
    return format && open_plugin(cx, format->owner) && format->format.def.weight_file;
}

const pf_files_api FILES_EXTENSION = {sizeof FILES_EXTENSION,
                                      map_in_place,
                                      source_files,
                                      format_for_path,
                                      expect_writer,
                                      is_graph_file,
                                      save_with_sidecars,
                                      end_files_despite_error,
                                      read_json_file,
                                      mapped_file_at,
                                      peek_at_file,
                                      names_weight_file,
                                      output_path,
                                      add_load_flags};
