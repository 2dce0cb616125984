/* Reads forms files, and matches forms against them. */
#include "forms.h"

#include "kit/base/text_files.h"

#include <jansson.h>
#include <pf_json.h>

enum { FORMS_VERSION = 1 };

static const char *checked_words(pf_ctx *cx, const json_t *text, const char *key)
{
    const char *words = json_string_value(text);
    if (!words)
        return pf_fail(cx, "expected a string under \"%s\"", key), "";
    for (const char *word = words; *(word += strspn(word, " ")); word += strcspn(word, " "))
        if (strcspn(word, "=") >= strcspn(word, " "))
            pf_fail(cx, "expected TRAIT=VALUE under \"%s\", got '%.*s'", key, (int)strcspn(word, " "), word);
    return pf_text(cx, "%s", words);
}

static shown_forms *read_entry(pf_ctx *cx, json_t *entry)
{
    shown_forms *shown = pf_alloc(cx, 1, sizeof *shown);
    json_t *takes = NULL, *except = NULL, *item;
    json_error_t error;
    size_t i;
    if (!shown || json_is_null(entry))
        return shown;
    if (json_unpack_ex(entry, &error, JSON_STRICT, "{s?o, s?o}", "takes", &takes, "except", &except))
        pf_fail(cx, "expected null, or an object with \"takes\" and \"except\": %s", error.text);
    if (except && !json_is_array(except))
        pf_fail(cx, "expected a list under \"except\"");
    shown->takes = takes ? checked_words(cx, takes, "takes") : "";
    json_array_foreach(except, i, item)
        PUSH(cx, shown->except, checked_words(cx, item, "except"));
    return shown;
}

static void read_document(pf_ctx *cx, json_t *document, forms_file *file)
{
    int version = 0;
    const char *reader, *types = NULL, *op;
    json_t *ops = NULL, *entry;
    json_error_t error;
    if (json_unpack_ex(document, &error, JSON_STRICT, "{s:i, s?s, s?s, s:o}", "forms", &version, "reader",
                       &reader, "types", &types, "ops", &ops))
        pf_fail(cx, "this is no forms file: %s", error.text);
    else if (version != FORMS_VERSION)
        pf_fail(cx, "it is version %d of its format, and this release reads version %d", version,
                FORMS_VERSION);
    else if (!json_is_object(ops))
        pf_fail(cx, "expected an object under \"ops\"");
    file->types = types ? pf_text(cx, "%s", types) : NULL;
    json_object_foreach(pf_check(cx) ? NULL : ops, op, entry) {
        table_put(cx, &file->ops, pf_text(cx, "%s", op), read_entry(cx, entry));
        if (pf_locate_error(cx, "%s", op))
            break;
    }
}

forms_file *read_forms_file(pf_ctx *cx, const char *path)
{
    static const char BYTE_ORDER_MARK[] = "\xEF\xBB\xBF";
    forms_file *file = pf_alloc(cx, 1, sizeof *file);
    const char *text = read_text_file(cx, path);
    if (pf_check(cx))
        return NULL;
    text += strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0 ? strlen(BYTE_ORDER_MARK) : 0;
    json_error_t error;
    json_t *document = pf_json_parse(text, strlen(text), JSON_REJECT_DUPLICATES, &error);
    if (document)
        read_document(cx, document, file);
    else
        pf_fail(cx, "line %d: %s", error.line, error.text);
    json_decref(document);
    return pf_locate_error(cx, "%s", path) ? NULL : file;
}

/* Returns the form's TRAIT=VALUE word for the trait that `pattern` names, or NULL. */
static const char *word_for(const char *form, const char *pattern)
{
    size_t name_length = strcspn(pattern, "=") + 1;
    for (const char *word = strchr(form, ' '); word; word = strchr(word + 1, ' '))
        if (strncmp(word + 1, pattern, name_length) == 0)
            return word + 1;
    return NULL;
}

static bool lists_value(const char *pattern, const char *word)
{
    const char *value = strchr(word, '=') + 1;
    size_t length = strcspn(value, " ");
    for (const char *at = strchr(pattern, '='); *at == '=' || *at == '|'; at += strcspn(at, "| "))
        if (strcspn(++at, "| ") == length && strncmp(at, value, length) == 0)
            return true;
    return false;
}

static const char *with_word(pf_ctx *cx, const char *words, const char *word)
{
    const char *own = pf_text(cx, "%.*s", (int)strcspn(word, " "), word);
    return has_word(words, own) ? words : pf_text(cx, "%s %s", words, own);
}

/* Appends the form's words that match an exception to `words`, if the form matches the whole exception. */
static const char *with_exception(pf_ctx *cx, const char *words, const char *exception, const char *form)
{
    const char *more = words;
    for (const char *pattern; (pattern = next_word(cx, &exception));) {
        const char *word = word_for(form, pattern);
        if (!word || !lists_value(pattern, word))
            return words;
        more = with_word(cx, more, word);
    }
    return more;
}

const char *unshown_traits(pf_ctx *cx, shown_forms *shown, const char *form)
{
    const char *words = table_get(&shown->unshown, form), *rest = shown->takes;
    if (words)
        return words;
    words = "";
    for (const char *pattern; (pattern = next_word(cx, &rest));) {
        const char *word = word_for(form, pattern);
        words = word && !lists_value(pattern, word) ? with_word(cx, words, word) : words;
    }
    for (size_t i = 0; i < shown->except.len; i++)
        words = with_exception(cx, words, shown->except.at[i], form);
    table_put(cx, &shown->unshown, form, (void *)words);
    return words;
}
