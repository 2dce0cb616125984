/* pf_report.h: output for people and for scripts, as the bundled commands give it. Optional; it needs
 * jansson. */
#ifndef PF_REPORT_H
#define PF_REPORT_H

#include "pf.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

/* Prints a line. Control characters, which a model's names may hold, become question marks. A line of
 * 8 KiB or more is cut, and ends in "...". */
PF_PRINTF(2) static inline void pf_say(FILE *out, const char *format, ...)
{
    char line[8192];
    va_list args;
    va_start(args, format);
    bool cut = vsnprintf(line, sizeof line, format, args) >= (int)sizeof line;
    va_end(args);
    for (char *c = line; *c; c++)
        if (((unsigned char)*c < ' ' && *c != '\n') || *c == 0x7F)
            *c = '?';
    fprintf(out, "%s%s\n", line, cut ? "..." : "");
}

/* A command as a shell would have to be given it. Scratch. */
static inline const char *pf_shell_line(pf_ctx *cx, pf_words words)
{
    const char *line = "";
    for (size_t i = 0; i < words.len; i++) {
        const char *rest = words.at[i],
                   *quote = !*rest || strpbrk(rest, " \t\n'\"\\$`&|;<>()[]{}*?!#~") ? "'" : "";
        line = pf_text(cx, "%s%s%s", line, i ? " " : "", quote);
        for (const char *end; (end = strchr(rest, '\'')); rest = end + 1)
            line = pf_text(cx, "%s%.*s'\\''", line, (int)(end - rest), rest);
        line = pf_text(cx, "%s%s%s", line, rest, quote);
    }
    return line;
}

/* Prints an object on stdout, unless the context has failed, and frees it. */
static inline void pf_print_json(pf_ctx *cx, json_t *object)
{
    if (!object)
        pf_fail(cx, "out of memory");
    if (!pf_check(cx)) {
        json_dumpf(object, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(9));
        putchar('\n');
    }
    json_decref(object);
}

/* A JSON string, whatever bytes the text holds. */
static inline json_t *pf_json_text(const char *text)
{
    json_t *string = json_string(text);
    char *ascii = string ? NULL : (char *)calloc(strlen(text) + 1, 1);
    if (!ascii)
        return string;
    for (size_t i = 0; text[i]; i++)
        ascii[i] = (unsigned char)text[i] > 0x7F ? '?' : text[i];
    string = json_string(ascii);
    free(ascii);
    return string;
}

static inline json_t *pf_json_ints(pf_ints numbers)
{
    json_t *list = json_array();
    for (size_t i = 0; i < numbers.len; i++)
        json_array_append_new(list, json_integer(numbers.at[i]));
    return list;
}

/* Sequence offsets: a list, or for two levels a list of two lists. */
static inline json_t *pf_json_offsets(pf_ints offsets)
{
    pf_ints outer = pf_outer_offsets(offsets);
    json_t *inner = pf_json_ints(pf_inner_offsets(offsets));
    return outer.len ? json_pack("[oo]", pf_json_ints(outer), inner) : inner;
}

/* A dynamic dimension is -1, and an unknown rank null. */
static inline json_t *pf_json_shape(const pf_type *type)
{
    json_t *shape = type->rank < 0 ? json_null() : json_array();
    for (int i = 0; i < type->rank; i++)
        json_array_append_new(shape, json_integer(type->dims[i] < 0 ? PF_UNKNOWN : type->dims[i]));
    return shape;
}

/* {"name", "dtype", "shape"} */
static inline json_t *pf_json_tensor(const char *name, const pf_type *type)
{
    static const char *const PADDLE_NAMES[] = {
        "none",    "bool",    "int8",      "uint8",      "int16",         "uint16",
        "int32",   "uint32",  "int64",     "uint64",     "float16",       "bfloat16",
        "float32", "float64", "complex64", "complex128", "float8_e4m3fn", "float8_e5m2"};
    const char *dtype = (size_t)type->dtype < PF_COUNT(PADDLE_NAMES) ? PADDLE_NAMES[type->dtype] : "unknown";
    return json_pack("{s:o, s:s, s:o}", "name", pf_json_text(name), "dtype", dtype, "shape",
                     pf_json_shape(type));
}

#endif
