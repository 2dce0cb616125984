/* Forwards to the plugins that know about kinds of file, and about targets. */
#include "base/api.h"
#include "base/system.h"
#include "io/io.h"
#include "ir/handles.h"

#include <pf_targets.h>

/* NULL if no manifest lists it. A rejected provider is an error, since files would silently differ without
 * it. */
static const void *optional_extension(pf_ctx *cx, const char *name)
{
    return !pf_check(cx) && find_registration(cx, KIND_EXTENSION, name) ? pf_require_extension(cx, name)
                                                                        : NULL;
}

pf_status sdk_read_npy(pf_ctx *cx, const char *path, pf_tensor *tensor)
{
    IN_C_LOCALE;
    *tensor = (pf_tensor){0};
    const pf_npy_api *npy = pf_require_extension(cx, PF_NPY_EXTENSION);
    return pf_check(cx) ? PF_FAILED : npy->read(cx, path, tensor);
}

pf_status sdk_write_npy(pf_ctx *cx, const char *path, const pf_tensor *tensor)
{
    const pf_npy_api *npy = pf_require_extension(cx, PF_NPY_EXTENSION);
    return check_type(cx, &tensor->type) ? PF_FAILED : npy->write(cx, path, tensor);
}

pf_status write_sidecars(pf_ctx *cx, const pf_model_files *written, bool unchanged)
{
    const pf_model_files *source = source_files(cx);
    const pf_sidecars_api *sidecars = source->graph ? optional_extension(cx, PF_SIDECARS_EXTENSION) : NULL;
    return sidecars ? sidecars->write(cx, source, written, unchanged) : pf_check(cx);
}

pf_status guard_staged_files(pf_ctx *cx, const pf_staged_file *const *files, size_t count)
{
    bool of_model = false;
    for (size_t i = 0; i < count && !pf_check(cx); i++)
        of_model |= files[i]->model != NULL;
    const pf_write_guard_api *guard = of_model ? pf_require_extension(cx, PF_WRITE_GUARD_EXTENSION)
                                               : optional_extension(cx, PF_WRITE_GUARD_EXTENSION);
    if (guard && !pf_check(cx) && guard->check(cx, files, count) != PF_OK)
        pf_fail(cx, "the write guard failed without giving a reason");
    return pf_check(cx);
}

const char *sdk_file_name_for(pf_ctx *cx, const char *format, const char *target)
{
    IN_C_LOCALE;
    const pf_file_names_api *names = pf_require_extension(cx, PF_FILE_NAMES_EXTENSION);
    const char *name = pf_check(cx) ? "" : names->file_name_for(cx, format, target);
    return name_rejected_plugins(cx) ? "" : name;
}

pf_status sdk_remove_model(pf_ctx *cx, const char *path)
{
    IN_C_LOCALE;
    const pf_file_names_api *names = pf_require_extension(cx, PF_FILE_NAMES_EXTENSION);
    size_t first = staged_count(cx);
    if (names && !names->remove_model(cx, path))
        assign_to_model(cx, first, path);
    return pf_check(cx);
}

const char *wrong_kind_of(pf_ctx *cx, pf_bytes content)
{
    const pf_diagnosis_api *diagnosis = pf_extension(cx, PF_DIAGNOSIS_EXTENSION);
    return diagnosis ? diagnosis->wrong_kind(cx, content) : NULL;
}

const char *find_corrupt_file(pf_ctx *cx, pf_words paths)
{
    const pf_diagnosis_api *diagnosis = pf_extension(cx, PF_DIAGNOSIS_EXTENSION);
    return diagnosis ? diagnosis->find_corrupt(cx, paths) : NULL;
}

void explain_failed_load(pf_ctx *cx, const pf_source *source)
{
    const char *error = pf_text(cx, "%s", host(cx)->error);
    clear_error(cx);
    const pf_diagnosis_api *diagnosis = pf_check(cx) ? NULL : pf_extension(cx, PF_DIAGNOSIS_EXTENSION);
    if (diagnosis)
        diagnosis->explain(cx, source, error);
    pf_fail(cx, "%s", error);
}

pf_status sdk_fit_target(pf_ctx *cx, const char *target, const char *path, bool refuse)
{
    IN_C_LOCALE;
    if (check_idle(cx) || verify_graph(cx))
        return PF_FAILED;
    const pf_targets_api *targets = target ? pf_require_extension(cx, PF_TARGETS_EXTENSION)
                                           : optional_extension(cx, PF_TARGETS_EXTENSION);
    return targets ? targets->legalise(cx, target, path, refuse) : pf_check(cx);
}

pf_status legalise_for_format(pf_ctx *cx, const pf_format *format)
{
    const pf_targets_api *targets = optional_extension(cx, PF_TARGETS_EXTENSION);
    return targets ? targets->legalise_for_format(cx, format->name) : pf_check(cx);
}
