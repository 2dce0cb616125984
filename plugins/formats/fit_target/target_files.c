/* Implements pf_targets.h: reads target files, and converts each to the options of the pass fit_target. */
#include "kit/base/json.h"
#include "kit/base/text_files.h"
#include "target.h"

#include <pf_files.h>
#include <pf_registry.h>

enum { TARGET_VERSION = 1, MAX_DEPTH = 8 };

static const char *const LISTS[] = {"ops", "without", "avoid", "passes"};

static const char *const KEYS[] = {"target",  "summary", "extends", "format", "version",        "ops",
                                   "without", "forms",   "avoid",   "passes", "any_input_size", "$schema",
                                   NULL};

static const char *required_string(pf_ctx *cx, const json_t *file, const char *key)
{
    if (!json_is_string(json_object_get(file, key)))
        pf_fail(cx, "expected a string under \"%s\"", key);
    return string_at(file, key);
}

static void set_option(pf_ctx *cx, json_t *options, const char *name, json_t *value)
{
    checked(cx, json_object_set_new(options, name, value) == 0 ? options : NULL);
}

/* An option holds no list, so the words are joined, after those of the target that this one extends. */
static void add_words(pf_ctx *cx, json_t *options, const char *option, const json_t *file, const char *key)
{
    const char *words = string_at(options, option);
    size_t i;
    const json_t *list = json_object_get(file, key), *word;
    if (list && !json_is_array(list))
        pf_fail(cx, "expected a list under \"%s\"", key);
    json_array_foreach(list, i, word) {
        if (!json_is_string(word) || strchr(json_string_value(word), ' '))
            pf_fail(cx, "expected only single words under \"%s\"", key);
        else
            words = pf_text(cx, "%s %s", words, json_string_value(word));
    }
    if (list)
        set_option(cx, options, option, json_string(*words ? words : " "));
}

/* A target's forms file replaces an inherited one. An inherited forms file does not cover the ops that this
 * target adds, so those are trusted; if no target lists its ops, every op is. */
static void read_forms(pf_ctx *cx, json_t *options, const json_t *file, const char *path)
{
    if (!json_object_get(file, "forms")) {
        add_words(cx, options, "trusted", file, "ops");
        if (!json_object_get(options, "ops"))
            set_option(cx, options, "trusted", json_string("*"));
        return;
    }
    const char *name = required_string(cx, file, "forms");
    json_object_del(options, "trusted");
    set_option(
        cx, options, "forms",
        json_string_nocheck(!*name || *name == '/' ? name : pf_text(cx, "%s/%s", folder_of(cx, path), name)));
}

static void read_target(pf_ctx *cx, json_t *options, const char *name_or_file, const char *folder, int depth)
{
    if (depth > MAX_DEPTH)
        pf_fail(cx, "targets extend each other more than %d deep", MAX_DEPTH);
    const char *path = pf_check(cx) ? NULL : pf_data_file(cx, "targets", name_or_file, folder);
    if (!path)
        return;
    json_t *file = json_of_text(cx, pf_read_json_file(cx, path, "target", TARGET_VERSION, KEYS)),
           *version = json_object_get(file, "version");
    if (json_object_get(file, "extends"))
        read_target(cx, options, required_string(cx, file, "extends"), folder_of(cx, path), depth + 1);
    if (json_object_get(file, "format") || !json_object_get(options, "format"))
        set_option(cx, options, "format", json_string(required_string(cx, file, "format")));
    if (version && json_integer_value(version) < 1)
        pf_fail(cx, "expected a positive integer under \"version\"");
    if (version)
        set_option(cx, options, "version", json_incref(version));
    json_t *any_size = json_object_get(file, "any_input_size");
    if (any_size && !json_is_boolean(any_size))
        pf_fail(cx, "expected true or false under \"any_input_size\"");
    set_option(cx, options, "any_input_size", json_boolean(json_is_true(any_size))); /* it is not inherited */
    for (size_t i = 0; i < PF_COUNT(LISTS); i++)
        add_words(cx, options, LISTS[i], file, LISTS[i]);
    read_forms(cx, options, file, path);
    if (!pf_check(cx))
        pf_expect_registered(cx, "formats", string_at(options, "format"));
    json_decref(file);
    if (depth < 2)
        pf_locate_error(cx, "%s", path);
}

static pf_status append_pass(pf_ctx *cx, pf_pipeline *pipeline, json_t *options)
{
    LIST(pf_attr) attrs = {0};
    const char *name;
    json_t *value;
    json_object_foreach(options, name, value)
        PUSH(cx, attrs,
             json_is_string(value)    ? pf_string_attr(name, json_string_value(value))
             : json_is_integer(value) ? pf_int_attr(name, json_integer_value(value))
                                      : pf_bool_attr(name, json_is_true(value)));
    return pf_check(cx) ? PF_FAILED : pf_pipeline_append(cx, pipeline, PF_TARGET_PASS, attrs.at, attrs.len);
}

/* The fields of a format's manifest entry. */
typedef struct {
    const char *default_target, *extension; /* or "" */
    bool lossless;
} format_entry;

static format_entry entry_of_format(pf_ctx *cx, const char *format)
{
    json_t *entry = json_of_text(cx, pf_manifest_entry_text(cx, "formats", format));
    const char *extension = json_string_value(json_array_get(json_object_get(entry, "extensions"), 0));
    format_entry found = {pf_text(cx, "%s", string_at(entry, "target")),
                          pf_text(cx, "%s", extension ? extension : ""),
                          json_is_true(json_object_get(entry, "lossless"))};
    json_decref(entry);
    return found;
}

/* Returns NULL unless the format is changing. A graph in the text form keeps its first format's version
 * attribute. */
static const char *default_target(pf_ctx *cx, const char *format)
{
    if (pf_source_file(cx, format).at || pf_attr_of(cx, pf_root(cx), pf_text(cx, "%s_version", format)).kind)
        return NULL;
    const char *name = entry_of_format(cx, format).default_target;
    return pf_provider_at(cx, "targets", name, 0) ? name : NULL;
}

static pf_status append(pf_ctx *cx, pf_pipeline *pipeline, const char *named, const char *path)
{
    const char *writer = path ? pf_format_for_path(cx, path) : NULL;
    const char *name_or_file = named || !writer ? named : default_target(cx, writer);
    if (pf_check(cx) || !name_or_file)
        return pf_check(cx) ? PF_FAILED : PF_SKIPPED;
    json_t *options = checked(cx, json_object());
    set_option(cx, options, "name", json_string_nocheck(file_name_in(name_or_file)));
    read_target(cx, options, name_or_file, NULL, 0);
    if (!named) /* the unnamed reader may well have a plugin's ops */
        set_option(cx, options, "trusted", json_string("*"));
    const char *taken = string_at(options, "format");
    if (!pf_check(cx) && writer && strcmp(taken, writer) != 0 && !entry_of_format(cx, writer).lossless)
        pf_fail(cx, "the target %s takes the %s format, so the output's name must end in %s", name_or_file,
                taken, entry_of_format(cx, taken).extension);
    append_pass(cx, pipeline, options);
    json_decref(options);
    return pf_check(cx);
}

static pf_status legalise_for(pf_ctx *cx, const char *name_or_file, const char *path, bool refuse)
{
    pf_pipeline *pipeline = pf_pipeline_create(cx);
    if (append(cx, pipeline, name_or_file, path) == PF_OK && !refuse)
        pf_pipeline_set_option(cx, pipeline, PF_TARGET_PASS ".refuse=false");
    pf_pipeline_run(cx, pipeline, NULL);
    pf_pipeline_release(cx, pipeline);
    return pf_check(cx);
}

/* A format that holds another format's ops has a target of its own name, which applies to every graph. */
static pf_status legalise_for_format(pf_ctx *cx, const char *format)
{
    if (pf_provider_at(cx, "targets", format, 0))
        return legalise_for(cx, format, NULL, true);
    if (!*entry_of_format(cx, format).default_target)
        return pf_check(cx);
    pf_pipeline *pipeline = pf_pipeline_create(cx);
    pf_attr option = pf_string_attr("format", format);
    pf_pipeline_append(cx, pipeline, PF_TARGET_PASS, &option, 1);
    pf_pipeline_run(cx, pipeline, NULL);
    pf_pipeline_release(cx, pipeline);
    return pf_check(cx);
}

static const char *format_of(pf_ctx *cx, const char *name_or_file)
{
    json_t *options = checked(cx, json_object());
    read_target(cx, options, name_or_file, NULL, 0);
    const char *format = pf_text(cx, "%s", string_at(options, "format"));
    json_decref(options);
    return pf_check(cx) ? "" : format;
}

const pf_targets_api TARGETS_EXTENSION = {sizeof TARGETS_EXTENSION, append,    legalise_for,
                                          legalise_for_format,      format_of, has_exact_rewrite,
                                          build_exact_rewrite};
