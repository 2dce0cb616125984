/* Saves the current graph through the format that the file's name stands for. */
#include "base/api.h"
#include "base/system.h"
#include "io/io.h"
#include "ir/handles.h"
#include "pipeline/target.h"

pf_status call_writer(pf_ctx *cx, const pf_format *format, const char *path)
{
    void *outer = swap_user_data(cx, USER_DATA_OF(format));
    pf_status status = format->write(cx, path);
    swap_user_data(cx, outer);
    return status;
}

const pf_format *expect_writer(pf_ctx *cx, const char *path)
{
    const pf_format *format = format_for_name(cx, path);
    if (is_folder(path))
        pf_fail(cx, "%s: this is a folder; name a file that ends in one of: %s", path, known_extensions(cx));
    else if (!format || !format->write) {
        pf_fail(cx, "%s: the name says which format to write, and must end in one of: %s", path,
                known_extensions(cx));
        name_rejected_plugins(cx);
    }
    return pf_check(cx) ? NULL : format;
}

/* With `shipped`, the model's companions go along, and it is told the model's size. */
static pf_status write_staged(pf_ctx *cx, const pf_format *format, const char *path, pf_model_files *shipped)
{
    bool unchanged = pf_is_untouched(cx) && pf_source_file(cx, format->name).at;
    if (staging_begin(cx))
        return PF_FAILED;
    size_t first = staged_count(cx);
    if (call_writer(cx, format, path) != PF_OK)
        pf_fail(cx, "the %s writer failed without giving a reason", format->name);
    belong_to_model(cx, first, path);
    if (shipped) {
        *shipped = staged_beside(cx, path);
        stage_companions(cx, path, shipped->weights, unchanged);
        shipped->format = format->name;
        if (shipped->weights) /* the staged path is about to be freed */
            shipped->weights = arena_string(cx, &host(cx)->graph->store->memory, shipped->weights);
    }
    return staging_finish(cx, path);
}

/* A format that holds another's ops has a target of its own name, which every graph is fitted to. */
static pf_status fit_for_writer(pf_ctx *cx, const pf_format *format)
{
    if (!find_registration(cx, KIND_TARGET, format->name) || !find_registration(cx, KIND_PASS, TARGET_PASS))
        return fit_to_format(cx, format);
    json_t *steps = checked(cx, json_array());
    if (!append_target_step(cx, steps, format->name, NULL))
        run_steps(cx, steps, NULL);
    json_decref(steps);
    return pf_check(cx);
}

/* Fitting is for this file alone, so it is done to a copy. */
static void write_fitted(pf_ctx *cx, const pf_format *format, const char *path, pf_model_files *shipped)
{
    graph *own = host(cx)->graph, *copy = ensure_sorted(cx) ? NULL : graph_clone(cx, own);
    if (!copy)
        return;
    host(cx)->graph = copy;
    if (!fit_for_writer(cx, format))
        write_staged(cx, format, path, shipped);
    host(cx)->graph = own;
    graph_free(copy);
}

pf_status save_with_companions(pf_ctx *cx, const char *path, pf_model_files *shipped)
{
    arena mark = host(cx)->scratch;
    const pf_format *format = check_idle(cx) ? NULL : expect_writer(cx, path);
    if (format)
        verify_graph(cx);
    if (format && !pf_locate_error(cx, "%s", graph_path(host(cx)->graph))) {
        bool copied = pf_is_untouched(cx) && pf_source_file(cx, format->name).at;
        if (copied || is_lossless(cx, format))
            write_staged(cx, format, path, shipped);
        else
            write_fitted(cx, format, path, shipped);
        pf_locate_error(cx, "cannot write %s", path);
    }
    arena_rewind(&host(cx)->scratch, mark);
    return pf_check(cx);
}

pf_status sdk_save(pf_ctx *cx, const char *path)
{
    return save_with_extras(cx, path, NULL);
}

pf_status sdk_fit_target(pf_ctx *cx, const char *target, const char *path, bool refuse)
{
    if (check_idle(cx) || verify_graph(cx))
        return PF_FAILED;
    json_t *steps = checked(cx, json_array());
    append_target_step(cx, steps, target, path ? format_for_name(cx, path) : NULL);
    if (!refuse && json_array_size(steps))
        set_pass_option(cx, steps, TARGET_PASS ".refuse=false");
    run_steps(cx, steps, NULL);
    json_decref(steps);
    return pf_check(cx);
}
