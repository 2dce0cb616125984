/* The extension of pf_pipeline.h. A pf_pipeline is the JSON array of steps that pipeline.h describes. */
#include "base/json.h"
#include "base/system.h"
#include "ir/handles.h"
#include "pipeline/pipeline.h"

static pf_pipeline *create(pf_ctx *cx)
{
    return checked(cx, json_array());
}

static void release(pf_pipeline *pipeline)
{
    json_decref((json_t *)pipeline);
}

static pf_status include(pf_ctx *cx, pf_pipeline *pipeline, const char *name_or_file)
{
    IN_C_LOCALE;
    append_pipeline(cx, (json_t *)pipeline, name_or_file, NULL, 0);
    return pf_check(cx);
}

static json_t *json_of_option(const pf_attr *option)
{
    return option->kind == PF_ATTR_BOOL     ? json_boolean(option->integer)
           : option->kind == PF_ATTR_INT    ? json_integer(option->integer)
           : option->kind == PF_ATTR_FLOAT  ? json_real(option->real)
           : option->kind == PF_ATTR_STRING ? json_stringn_nocheck(option->items, option->len)
                                            : json_null();
}

static pf_status append(pf_ctx *cx, pf_pipeline *pipeline, const char *pass, const pf_attr *options,
                        size_t count)
{
    json_t *object = checked(cx, json_object());
    for (size_t i = 0; i < count && !pf_check(cx); i++)
        if (json_object_set_new(object, options[i].name, json_of_option(&options[i])) != 0)
            pf_fail(cx, "pass %s: the option %s cannot be stored", pass, options[i].name);
    append_pass(cx, (json_t *)pipeline, pass, object);
    json_decref(object);
    return pf_check(cx);
}

const char *pipeline_text(pf_ctx *cx, const pf_pipeline *pipeline)
{
    json_t *file = checked(cx, json_pack("{s:i, s:O}", "pipeline", PIPELINE_VERSION, "steps", pipeline));
    const char *text = json_text(cx, file);
    json_decref(file);
    return text ? text : "";
}

static pf_status run(pf_ctx *cx, const pf_pipeline *pipeline, const pf_pass_observer *observer, size_t size)
{
    pf_pass_observer own_observer = {0};
    if (observer)
        copy_sized(&own_observer, sizeof own_observer, observer, size);
    IN_C_LOCALE;
    if (!check_idle(cx))
        run_steps(cx, (const json_t *)pipeline, own_observer.after_pass ? &own_observer : NULL);
    return pf_check(cx);
}

static bool is_sorted(pf_ctx *cx)
{
    return host(cx)->graph->sorted;
}

const pf_pipeline_api PIPELINE_EXTENSION = {
    sizeof PIPELINE_EXTENSION, create,      release,       include, append,
    set_pass_option,           remove_pass, pipeline_text, run,     is_sorted,
    try_with_dynamic_inputs};
