/* pf_json.h: parsing JSON with jansson, safely in any locale. Optional.
 *
 * jansson up to 2.14 asks localeconv for the decimal point, and all threads share that answer. So it aborts
 * on a real number when another thread of the program has just asked under a comma locale. These calls hand
 * it each real without a point: 0.125 as 125e-3, which is the same number. */
#ifndef PF_JSON_H
#define PF_JSON_H

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline const char *pf_json_skip_digits_(const char *at, const char *end)
{
    while (at < end && *at >= '0' && *at <= '9')
        at++;
    return at;
}

/* The next point that stands between digits and outside strings, or `end`. */
static inline const char *pf_json_next_point_(const char *at, const char *end)
{
    for (const char *start = at; at < end; at++)
        if (*at == '"') {
            for (at++; at < end && *at != '"'; at++)
                at += *at == '\\' && at + 1 < end;
            if (at == end)
                break;
        } else if (*at == '.' && at > start && pf_json_skip_digits_(at - 1, at) == at &&
                   pf_json_skip_digits_(at + 1, end) > at + 1) {
            return at;
        }
    return end;
}

enum { PF_JSON_LONGEST_EXPONENT_ = 24 };

/* Appends the real from `first` to *out, without its point, and returns its end. */
static inline const char *pf_json_put_real_(char **out, const char *first, const char *point, const char *end)
{
    const long long far_out_of_range = 1000000000000000LL;
    const char *last = pf_json_skip_digits_(point + 1, end), *after = last;
    long long exponent = 0;
    if (last + 1 < end && (*last == 'e' || *last == 'E')) {
        const char *digits = last + 1 + (last[1] == '-' || last[1] == '+');
        for (const char *c = digits, *stop = pf_json_skip_digits_(digits, end); c < stop; after = ++c)
            exponent = exponent < far_out_of_range ? exponent * 10 + (*c - '0') : exponent;
        exponent = last[1] == '-' ? -exponent : exponent;
    }
    if (*first == '0' && first + 1 == point) /* JSON allows no leading zeros */
        for (first = point + 1; first + 1 < last && *first == '0';)
            first++;
    for (; first < last; first++)
        if (first != point)
            *(*out)++ = *first;
    *out += snprintf(*out, PF_JSON_LONGEST_EXPONENT_, "e%lld", exponent - (last - point - 1));
    return after;
}

/* With `blank`, each real becomes a zero of the same width instead. Returns the copy's length. */
static inline size_t pf_json_drop_points_(char *copy, const char *text, const char *end, bool blank)
{
    char *out = copy;
    for (const char *point; (point = pf_json_next_point_(text, end)) < end;) {
        const char *first = point;
        while (first > text && pf_json_skip_digits_(first - 1, first) == first)
            first--;
        char *real = out = (char *)memcpy(out, text, (size_t)(first - text)) + (first - text);
        text = pf_json_put_real_(&out, first, point, end);
        if (blank) {
            out = (char *)memset(real, ' ', (size_t)(text - first)) + (text - first);
            *real = '0';
        }
    }
    memcpy(out, text, (size_t)(end - text));
    return (size_t)(out - copy) + (size_t)(end - text);
}

static inline char *pf_json_allocate_(size_t size, json_error_t *error)
{
    char *memory = (char *)malloc(size);
    if (!memory && error) {
        memset(error, 0, sizeof *error);
        snprintf(error->text, sizeof error->text, "out of memory");
    }
    return memory;
}

/* As json_loadb. */
static inline json_t *pf_json_parse(const char *text, size_t length, size_t flags, json_error_t *error)
{
    const char *end = text + length;
    size_t reals = 0;
    for (const char *at = text; (at = pf_json_next_point_(at, end)) < end; at++)
        reals++;
    if (!reals)
        return json_loadb(text, length, flags, error);
    char *copy = pf_json_allocate_(length + reals * PF_JSON_LONGEST_EXPONENT_, error);
    if (!copy)
        return NULL;
    json_t *root = json_loadb(copy, pf_json_drop_points_(copy, text, end, false), flags, error);
    if (!root && error) { /* again at the original widths, for the error's column */
        json_error_t placed;
        json_t *blanked = json_loadb(copy, pf_json_drop_points_(copy, text, end, true), flags, &placed);
        *error = blanked ? *error : placed;
        json_decref(blanked);
    }
    free(copy);
    return root;
}

/* As json_loadf. */
static inline json_t *pf_json_read(FILE *file, size_t flags, json_error_t *error)
{
    char *text = NULL;
    size_t length = 0;
    for (size_t capacity = 0; length == capacity;
         length += fread(text + length, 1, capacity - length, file)) {
        capacity = 4 * capacity + BUFSIZ;
        char *larger = pf_json_allocate_(capacity, error);
        if (larger && text)
            memcpy(larger, text, length);
        free(text);
        text = larger;
        if (!text)
            return NULL;
        if (length && memchr(text, 0, length)) /* no JSON, and perhaps a device without an end */
            break;
    }
    json_t *root = pf_json_parse(text, length, flags, error);
    free(text);
    return root;
}

/* NULL if the file is missing or no JSON. */
static inline json_t *pf_json_read_path(const char *path)
{
    FILE *file = fopen(path, "rbe");
    json_t *root = file ? pf_json_read(file, 0, NULL) : NULL;
    if (file)
        fclose(file);
    return root;
}

#endif
