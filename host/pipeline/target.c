/* Reads target files, and hands them to the pass as its options. */
#include "pipeline/target.h"

#include "base/json.h"
#include "base/system.h"

enum { TARGET_VERSION = 1, MAX_DEPTH = 8 };

static const char *const LISTS[] = {"ops", "without", "avoid", "passes"};

static void set_option(pf_ctx *cx, json_t *options, const char *name, json_t *value)
{
    checked(cx, json_object_set_new(options, name, value) == 0 ? options : NULL);
}

/* An option holds no list, so the words are joined, after those of the target that this one extends. */
static void add_words(pf_ctx *cx, json_t *options, const char *option, const json_t *file, const char *key)
{
    const char *words = string_member(cx, options, option, "");
    size_t i;
    const json_t *word;
    json_array_foreach(array_member(cx, file, key), i, word) {
        if (!json_is_string(word) || strchr(json_string_value(word), ' '))
            pf_fail(cx, "expected only single words under \"%s\"", key);
        else
            words = pf_text(cx, "%s %s", words, json_string_value(word));
    }
    if (json_object_get(file, key))
        set_option(cx, options, option, json_string(*words ? words : " "));
}

/* A forms file replaces any that is inherited. It cannot know the ops that later targets add, so those are
 * trusted: all of them, where no target lists its ops. */
static void read_forms(pf_ctx *cx, json_t *options, const json_t *file, const char *path)
{
    if (!json_object_get(file, "forms")) {
        add_words(cx, options, "trusted", file, "ops");
        if (!json_object_get(options, "ops"))
            set_option(cx, options, "trusted", json_string("*"));
        return;
    }
    const char *name = string_member(cx, file, "forms", NULL);
    json_object_del(options, "trusted");
    set_option(
        cx, options, "forms",
        json_string_nocheck(!*name || *name == '/' ? name : pf_text(cx, "%s/%s", folder_of(cx, path), name)));
}

static void read_target(pf_ctx *cx, json_t *options, const char *name_or_file, const char *folder, int depth)
{
    if (depth > MAX_DEPTH)
        pf_fail(cx, "targets extend each other more than %d deep", MAX_DEPTH);
    const char *path = pf_check(cx) ? NULL : path_of_data(cx, KIND_TARGET, name_or_file, folder);
    if (!path)
        return;
    json_t *file = read_versioned_json(cx, path, "target", TARGET_VERSION),
           *version = json_object_get(file, "version");
    check_keys(cx, file,
               (const char *const[]){"target", "summary", "extends", "format", "version", "ops", "without",
                                     "forms", "avoid", "passes", "any_input_size", "$schema", NULL});
    if (json_object_get(file, "extends"))
        read_target(cx, options, string_member(cx, file, "extends", NULL), folder_of(cx, path), depth + 1);
    if (json_object_get(file, "format") || !json_object_get(options, "format"))
        set_option(cx, options, "format", json_string(string_member(cx, file, "format", NULL)));
    if (version && json_integer_value(version) < 1)
        pf_fail(cx, "expected a positive whole number under \"version\"");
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
        expect_registration(cx, KIND_FORMAT, string_member(cx, options, "format", NULL));
    json_decref(file);
    if (depth < 2)
        pf_locate_error(cx, "%s", path);
}

static void append_fitting(pf_ctx *cx, json_t *steps, json_t *options)
{
    json_t *step = json_pack("{s:s, s:o}", "pass", TARGET_PASS, "options", options);
    checked(cx, json_array_append_new(steps, step) == 0 ? steps : NULL);
}

/* The text form remembers, by its version, which format it came from. */
static const char *default_target(pf_ctx *cx, const registration *format)
{
    bool same = pf_source_file(cx, format->name).at ||
                pf_attr_of(cx, pf_root(cx), pf_text(cx, "%s_version", format->name)).kind;
    const char *name = string_member(cx, format->entry, "target", "");
    return !same && find_registration(cx, KIND_TARGET, name) && find_registration(cx, KIND_PASS, TARGET_PASS)
               ? name
               : NULL;
}

pf_status append_target_step(pf_ctx *cx, json_t *steps, const char *name_or_file, const pf_format *format)
{
    const registration *writer = format ? find_registration(cx, KIND_FORMAT, format->name) : NULL;
    bool named = name_or_file != NULL;
    name_or_file = named || !writer ? name_or_file : default_target(cx, writer);
    if (!name_or_file || !expect_registration(cx, KIND_PASS, TARGET_PASS))
        return pf_check(cx);
    json_t *options = checked(cx, json_pack("{s:s}", "name", base_name(name_or_file)));
    read_target(cx, options, name_or_file, NULL, 0);
    if (!named) /* the reader may well have a plugin's ops */
        set_option(cx, options, "trusted", json_string("*"));
    const char *taken = string_member(cx, options, "format", "");
    if (!pf_check(cx) && writer && strcmp(taken, writer->name) != 0)
        pf_fail(cx, "the target %s takes the %s format, so the output's name must end in %s", name_or_file,
                taken,
                json_string_value(json_array_get(
                    json_object_get(find_registration(cx, KIND_FORMAT, taken)->entry, "extensions"), 0)));
    append_fitting(cx, steps, options);
    return pf_check(cx);
}

const char *format_of_target(pf_ctx *cx, const char *name_or_file)
{
    json_t *options = checked(cx, json_object());
    read_target(cx, options, name_or_file, NULL, 0);
    const char *format = pf_text(cx, "%s", string_member(cx, options, "format", ""));
    json_decref(options);
    return format;
}

pf_status fit_to_format(pf_ctx *cx, const pf_format *format)
{
    const registration *writer = find_registration(cx, KIND_FORMAT, format->name);
    if (!writer || !json_object_get(writer->entry, "target") ||
        !find_registration(cx, KIND_PASS, TARGET_PASS))
        return pf_check(cx);
    json_t *steps = checked(cx, json_array());
    append_fitting(cx, steps, json_pack("{s:s}", "format", format->name));
    run_steps(cx, steps, NULL);
    json_decref(steps);
    return pf_check(cx);
}
