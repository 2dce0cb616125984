/* Parses a file several times as fast as jansson does, since a graph says the same few attributes and types
 * over and over: each is parsed once, and shared. Anything unusual is left to jansson, which also reports the
 * errors. */
#include "pir.h"

#include <ctype.h>
#include <pf_json.h>

enum { DEEPEST = 64, LONGEST_SHARED = 512, MOST_DIGITS = 18 };

typedef struct {
    pf_ctx *cx;
    const char *at, *end;
    table shared; /* by text; each holds a reference, which `kept` gives up */
    json_t *kept;
} parser;

static json_t *parse_value(parser *p, int depth, bool shares);

static bool accept(parser *p, char wanted)
{
    bool found = p->at < p->end && *p->at == wanted;
    p->at += found;
    return found;
}

/* Just past the string, list or object that starts here; NULL if that is beyond `end`. */
static const char *end_of_value(const char *at, const char *end)
{
    for (int depth = 0; at < end; at++) {
        if (*at == '"')
            for (at++; at < end && *at != '"'; at++)
                at += *at == '\\' && at + 1 < end;
        else
            depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
        if (at < end && depth == 0)
            return at + 1;
    }
    return NULL;
}

/* A string of printable ASCII without escapes. Otherwise `at` is NULL, and nothing is taken. */
static pf_bytes parse_plain_string(parser *p)
{
    const char *first = p->at + 1, *at = first;
    if (p->at == p->end || *p->at != '"')
        return (pf_bytes){0};
    while (at < p->end && *at >= ' ' && *at <= '~' && *at != '"' && *at != '\\')
        at++;
    if (at == p->end || *at != '"')
        return (pf_bytes){0};
    p->at = at + 1;
    return (pf_bytes){first, (size_t)(at - first)};
}

static json_t *parse_scalar(parser *p)
{
    pf_bytes plain = parse_plain_string(p);
    if (plain.at)
        return json_stringn_nocheck(plain.at, plain.len);
    const char *first = p->at, *end = first;
    json_int_t integer = 0;
    while (end < p->end && end - first < MOST_DIGITS && isdigit((unsigned char)*end))
        integer = integer * 10 + (*end++ - '0');
    const char *digits_end = end;
    while (end < p->end && *end != ',' && *end != '}' && *end != ']')
        end++;
    if (first < p->end && *first == '"' && !(end = end_of_value(first, p->end)))
        return NULL;
    p->at = end;
    if (end == digits_end && end > first && (*first != '0' || end == first + 1))
        return json_integer(integer);
    return pf_json_parse(first, (size_t)(end - first), JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
}

/* Nothing changes what lies under these keys, except in a deep copy. */
static bool is_shared_key(pf_bytes key)
{
    return (key.len == 1 && *(const char *)key.at == 'A') ||
           (key.len == 2 && (((const char *)key.at)[1] == 'A' || memcmp(key.at, "TT", 2) == 0));
}

static bool parse_member(parser *p, json_t *into, int depth, bool shares)
{
    if (json_is_array(into))
        return json_array_append_new(into, parse_value(p, depth, shares)) == 0;
    pf_bytes key = parse_plain_string(p);
    return key.at && accept(p, ':') &&
           json_object_setn_new_nocheck(into, key.at, key.len,
                                        parse_value(p, depth, shares || is_shared_key(key))) == 0;
}

static json_t *parse_container(parser *p, int depth, bool shares)
{
    char closer = *p->at++ == '{' ? '}' : ']';
    json_t *made = closer == '}' ? json_object() : json_array();
    bool sound = made && depth < DEEPEST;
    if (sound && !accept(p, closer)) {
        do
            sound = parse_member(p, made, depth + 1, shares);
        while (sound && accept(p, ','));
        sound = sound && accept(p, closer);
    }
    if (!sound)
        json_decref(made);
    return sound ? made : NULL;
}

static json_t *parse_value(parser *p, int depth, bool shares)
{
    if (p->at == p->end || (*p->at != '{' && *p->at != '['))
        return parse_scalar(p);
    const char *end =
        shares ? end_of_value(p->at, p->end - p->at < LONGEST_SHARED ? p->end : p->at + LONGEST_SHARED)
               : NULL;
    if (!end || memchr(p->at, 0, (size_t)(end - p->at)))
        return parse_container(p, depth, shares);
    char text[LONGEST_SHARED + 1];
    *(char *)mempcpy(text, p->at, (size_t)(end - p->at)) = '\0';
    json_t *value = table_get(&p->shared, text);
    if (value) {
        p->at = end;
        return json_incref(value);
    }
    const char *key = scratch_copy(p->cx, text, (size_t)(end - p->at) + 1);
    value = parse_container(p, depth, shares);
    if (key && json_array_append(p->kept, value) == 0)
        table_put(p->cx, &p->shared, key, value);
    return value;
}

json_t *parse_json(pf_ctx *cx, const char *text, size_t length, json_error_t *error)
{
    parser p = {cx, text, text + length, .kept = json_array()};
    json_t *root = length && *text == '{' ? parse_container(&p, 0, false) : NULL;
    json_decref(p.kept);
    if (root && (p.at == p.end || (accept(&p, '\n') && p.at == p.end)))
        return root;
    json_decref(root);
    return pf_json_parse(text, length, JSON_ALLOW_NUL, error);
}
