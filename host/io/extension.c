/* The extension of pf_files.h. */
#include "base/json.h"
#include "base/system.h"
#include "io/io.h"

static void map_in_place(pf_ctx *cx)
{
    host(cx)->maps_in_place = true;
}

static const pf_model_files *source(pf_ctx *cx)
{
    static const pf_model_files NONE;
    pf_model_files files = source_files(host(cx)->graph);
    const pf_model_files *copy = arena_copy(cx, &host(cx)->scratch, &files, sizeof files);
    return copy ? copy : &NONE;
}

static const char *format_for_path(pf_ctx *cx, const char *path)
{
    locale_t own = use_c_locale();
    const pf_format *format = format_for_name(cx, path);
    uselocale(own);
    return format ? format->name : NULL;
}

static pf_status expect_a_writer(pf_ctx *cx, const char *path)
{
    locale_t own = use_c_locale();
    expect_writer(cx, path);
    uselocale(own);
    return pf_check(cx);
}

static bool is_a_graph_file(pf_ctx *cx, const char *path)
{
    locale_t own = use_c_locale();
    bool recognised = is_graph_file(cx, path);
    uselocale(own);
    return recognised;
}

static const pf_model_files *save_with_sidecars(pf_ctx *cx, const char *path)
{
    pf_model_files written = {0};
    locale_t own = use_c_locale();
    save_with_extras(cx, path, &written);
    uselocale(own);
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
    const char *text = check_keys(cx, file, keys) ? NULL : json_text(cx, file);
    json_decref(file);
    return text;
}

const pf_files_api FILES_EXTENSION = {sizeof FILES_EXTENSION,
                                      map_in_place,
                                      source,
                                      format_for_path,
                                      expect_a_writer,
                                      is_a_graph_file,
                                      save_with_sidecars,
                                      end_files_despite_error,
                                      read_json_file};
