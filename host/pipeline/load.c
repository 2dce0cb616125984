/* Reads pipeline files, checking each pass and option against the manifests before anything runs. */
#include "base/api.h"
#include "base/json.h"
#include "base/system.h"
#include "pipeline/pipeline.h"
#include "plugin/options.h"

#include <pf_json.h>

enum { DEFAULT_MAX_ROUNDS = 10, MAX_DEPTH = 16 };

static void append_step(pf_ctx *cx, json_t *steps, json_t *step)
{
    checked(cx, json_array_append_new(steps, step) == 0 ? steps : NULL);
}

pf_attr sdk_option(pf_ctx *cx, const char *name, pf_attr_kind kind)
{
    const pipeline_step *step = host(cx)->step;
    const json_t *given = step ? json_object_get(step->options, name) : NULL;
    pf_attr value = option_value(given || !step ? given : option_default(cx, step->pass, name));
    if (!serves_as(value.kind, kind))
        pf_fail(cx, "option %s was read as the wrong kind, or outside a pass", name);
    value.items = value.items ? value.items : "";
    return value;
}

void append_pass(pf_ctx *cx, json_t *steps, const char *name, json_t *options)
{
    const registration *pass = expect_registration(cx, KIND_PASS, name);
    if (options && !json_is_object(options))
        pf_fail(cx, "expected an object under \"options\"");
    if (pf_check(cx))
        return;
    const char *key;
    json_t *value;
    json_object_foreach(options, key, value)
        if (check_option(cx, pass, key, value))
            return;
    append_step(
        cx, steps,
        json_pack("{s:s, s:o}", "pass", name, "options", options ? json_copy(options) : json_object()));
}

static void append_steps(pf_ctx *cx, json_t *steps, const json_t *written, const char *folder, int depth);

static void append_group(pf_ctx *cx, json_t *steps, json_t *step, const char *folder, int depth)
{
    const json_t *limit = json_object_get(step, "max_rounds");
    json_int_t rounds = limit ? json_integer_value(limit) : DEFAULT_MAX_ROUNDS;
    if (rounds < 1)
        pf_fail(cx, "expected a positive integer under \"max_rounds\"");
    const json_t *dynamic = json_object_get(step, "dynamic_inputs");
    if (dynamic && !json_is_boolean(dynamic))
        pf_fail(cx, "expected true or false under \"dynamic_inputs\"");
    json_t *group = checked(cx, json_array());
    append_steps(cx, group, array_member(cx, step, "repeat"), folder, depth + 1);
    append_step(cx, steps,
                json_pack("{s:o, s:I, s:b}", "repeat", group, "max_rounds", rounds, "dynamic_inputs",
                          json_is_true(dynamic)));
}

static void append_steps(pf_ctx *cx, json_t *steps, const json_t *written, const char *folder, int depth)
{
    if (depth > MAX_DEPTH)
        pf_fail(cx, "groups and included pipelines nest more than %d deep", MAX_DEPTH);
    for (size_t i = 0; i < json_array_size(written) && !pf_check(cx); i++) {
        json_t *step = json_array_get(written, i);
        if (json_is_string(step)) {
            append_pass(cx, steps, json_string_value(step), NULL);
        } else if (json_object_get(step, "repeat")) {
            check_keys(cx, step, (const char *const[]){"repeat", "max_rounds", "dynamic_inputs", NULL});
            append_group(cx, steps, step, folder, depth);
        } else if (json_object_get(step, "include")) {
            check_keys(cx, step, (const char *const[]){"include", NULL});
            append_pipeline(cx, steps, string_member(cx, step, "include", NULL), folder, depth + 1);
        } else {
            check_keys(cx, step,
                       (const char *const[]){"pass", "options", "optional", "repeat", "include", NULL});
            const char *name = string_member(cx, step, "pass", NULL);
            if (find_registration(cx, KIND_PASS, name) || !json_is_true(json_object_get(step, "optional")))
                append_pass(cx, steps, name, json_object_get(step, "options"));
        }
    }
}

void append_pipeline(pf_ctx *cx, json_t *steps, const char *name_or_file, const char *folder, int depth)
{
    const char *path = pf_check(cx) ? NULL : path_of_data(cx, KIND_PIPELINE, name_or_file, folder);
    if (!path)
        return;
    json_t *file = read_versioned_json(cx, path, "pipeline", PIPELINE_VERSION);
    check_keys(cx, file, (const char *const[]){"pipeline", "summary", "steps", "$schema", NULL});
    if (!array_member(cx, file, "steps"))
        pf_fail(cx, "expected a list under \"steps\"");
    append_steps(cx, steps, json_object_get(file, "steps"), folder_of(cx, path), depth);
    json_decref(file);
    if (depth < 3) /* a file that includes itself would push the cause out of the message */
        pf_locate_error(cx, "%s", path);
}

json_t *load_pipeline(pf_ctx *cx, const char *name_or_file)
{
    json_t *steps = checked(cx, json_array());
    append_pipeline(cx, steps, name_or_file, NULL, 0);
    if (!pf_check(cx))
        return steps;
    json_decref(steps);
    return NULL;
}

/* Counts the steps of a pass. With a `value` it also sets their option, and with no `option` it removes them.
 */
static size_t edit_steps(json_t *steps, const char *pass, const char *option, json_t *value)
{
    size_t found = 0;
    for (size_t i = json_array_size(steps); i--;) {
        json_t *step = json_array_get(steps, i);
        const char *name = json_string_value(json_object_get(step, "pass"));
        if (!name)
            found += edit_steps(json_object_get(step, "repeat"), pass, option, value);
        else if (strcmp(name, pass) == 0 && option)
            found += !value || json_object_set(json_object_get(step, "options"), option, value) == 0;
        else if (strcmp(name, pass) == 0)
            found += json_array_remove(steps, i) == 0;
    }
    return found;
}

pf_status remove_pass(pf_ctx *cx, pf_pipeline *steps, const char *pass)
{
    if (expect_registration(cx, KIND_PASS, pass))
        edit_steps((json_t *)steps, pass, NULL, NULL);
    return pf_check(cx);
}

pf_status set_pass_option(pf_ctx *cx, pf_pipeline *steps, const char *assignment)
{
    const char *equals = strchr(assignment, '=');
    const char *dot = equals ? memrchr(assignment, '.', (size_t)(equals - assignment)) : NULL;
    if (!dot)
        return pf_fail(cx, "expected PASS.OPTION=VALUE, got '%s'", assignment);
    const registration *pass =
        expect_registration(cx, KIND_PASS, pf_text(cx, "%.*s", (int)(dot - assignment), assignment));
    if (!pass)
        return PF_FAILED;
    const char *option = pf_text(cx, "%.*s", (int)(equals - dot - 1), dot + 1);
    json_t *value = parse_option(cx, pass, option, equals + 1);
    if (value && !edit_steps((json_t *)steps, pass->name, option, value))
        pf_fail(cx, "pass %s is given an option, but is not in the pipeline", pass->name);
    json_decref(value);
    return pf_check(cx);
}

pf_status set_option_if_present(pf_ctx *cx, json_t *steps, const char *assignment)
{
    const char *pass = pf_text(cx, "%.*s", (int)strcspn(assignment, "."), assignment);
    return edit_steps(steps, pass, "", NULL) ? set_pass_option(cx, (pf_pipeline *)steps, assignment) : PF_OK;
}
