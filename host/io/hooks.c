/* Forwards to the plugins that know about kinds of file, and about targets. */
#include "base/api.h"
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
    pf_model_files source = source_files(host(cx)->graph);
    const pf_sidecars_api *sidecars = source.graph ? optional_extension(cx, PF_SIDECARS_EXTENSION) : NULL;
    return sidecars ? sidecars->write(cx, &source, written, unchanged) : pf_check(cx);
}

pf_diagnosis diagnose_file(pf_ctx *cx, pf_bytes content)
{
    pf_diagnosis found = {0};
    const pf_diagnosis_api *diagnosis = pf_extension(cx, PF_DIAGNOSIS_EXTENSION);
    if (diagnosis)
        diagnosis->diagnose(cx, content, &found);
    return found;
}

pf_status sdk_fit_target(pf_ctx *cx, const char *target, const char *path, bool refuse)
{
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

const char *format_of_target(pf_ctx *cx, const char *target)
{
    const pf_targets_api *targets = pf_require_extension(cx, PF_TARGETS_EXTENSION);
    return targets ? targets->format_of(cx, target) : "";
}
