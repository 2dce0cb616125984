/* Prints JSON as Paddle does, which jansson cannot: keys in byte order, no blanks, and the shortest reals. */
#include "pir.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    pf_ctx *cx;
    size_t used;
    char pending[1 << 14];
} printer;

static void put(printer *p, const char *text)
{
    for (; *text; text++) {
        if (p->used == sizeof p->pending) {
            pf_write(p->cx, p->pending, p->used);
            p->used = 0;
        }
        p->pending[p->used++] = *text;
    }
}

static void put_string(printer *p, const char *text, size_t length)
{
    static const char SPECIAL[] = "\"\\\b\f\n\r\t", ESCAPES[] = "\"\\bfnrt";
    put(p, "\"");
    for (size_t i = 0; i < length; i++) {
        char piece[8] = {text[i]};
        const char *special =
            text[i] && (text[i] <= '"' || text[i] == '\\') ? strchr(SPECIAL, text[i]) : NULL;
        if (special)
            snprintf(piece, sizeof piece, "\\%c", ESCAPES[special - SPECIAL]);
        else if ((unsigned char)text[i] < ' ')
            snprintf(piece, sizeof piece, "\\u%04x", (unsigned char)text[i]);
        put(p, piece);
    }
    put(p, "\"");
}

/* Plain from 0.0001 up to 15 digits before the point, with at least one after it. Otherwise with an exponent.
 */
static void put_real(printer *p, double number)
{
    char text[48];
    int decimals = -1;
    do
        snprintf(text, sizeof text, "%.*e", ++decimals, number);
    while (strtod(text, NULL) != number && decimals < 16);
    int exponent = (int)strtol(strchr(text, 'e') + 1, NULL, 10);
    if (exponent >= -4 && exponent < 15)
        snprintf(text, sizeof text, "%.*f", decimals > exponent ? decimals - exponent : 1, number);
    put(p, text);
}

static void put_value(printer *p, json_t *value);

/* Objects here have a handful of keys, so each next one is simply searched for. */
static void put_object(printer *p, json_t *object)
{
    put(p, "{");
    const char *previous = NULL;
    for (size_t i = 0; i < json_object_size(object); i++) {
        const char *key, *next = NULL;
        json_t *value, *next_value = NULL;
        json_object_foreach(object, key, value)
            if ((!previous || strcmp(key, previous) > 0) && (!next || strcmp(key, next) < 0)) {
                next = key;
                next_value = value;
            }
        if (!next)
            break;
        put(p, i ? "," : "");
        put_string(p, next, strlen(next));
        put(p, ":");
        put_value(p, next_value);
        previous = next;
    }
    put(p, "}");
}

static void put_value(printer *p, json_t *value)
{
    char digits[24];
    if (json_is_object(value)) {
        put_object(p, value);
    } else if (json_is_array(value)) {
        put(p, "[");
        for (size_t i = 0; i < json_array_size(value); i++) {
            put(p, i ? "," : "");
            put_value(p, json_array_get(value, i));
        }
        put(p, "]");
    } else if (json_is_string(value)) {
        put_string(p, json_string_value(value), json_string_length(value));
    } else if (json_is_real(value)) {
        put_real(p, json_real_value(value));
    } else if (json_is_integer(value)) {
        snprintf(digits, sizeof digits, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
        put(p, digits);
    } else {
        put(p, json_is_true(value) ? "true" : json_is_false(value) ? "false" : "null");
    }
}

pf_status print_json(pf_ctx *cx, json_t *root)
{
    printer p = {.cx = cx};
    put_value(&p, root);
    return pf_write(cx, p.pending, p.used);
}
