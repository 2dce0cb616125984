/* Output for people and for scripts. */
#include "cli/cli.h"
#include "ir/graph.h"

void say(FILE *out, const char *format, ...)
{
    char line[8192];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    for (char *c = line; *c; c++)
        if (((unsigned char)*c < ' ' && *c != '\n') || *c == 0x7F)
            *c = '?';
    fprintf(out, "%s\n", line);
}

void print_json(pf_ctx *cx, json_t *object)
{
    if (checked(cx, object) && !pf_check(cx)) {
        json_dumpf(object, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(9));
        putchar('\n');
    }
    json_decref(object);
}

json_t *json_of_text(const char *text)
{
    json_t *string = json_string(text);
    char *ascii = string ? NULL : strdup(text);
    if (!ascii)
        return string;
    for (char *c = ascii; *c; c++)
        if ((unsigned char)*c > 0x7F)
            *c = '?';
    string = json_string(ascii);
    free(ascii);
    return string;
}

json_t *json_of_tensor(const char *name, const pf_type *type)
{
    static const char *const PADDLE_NAMES[] = {
        "none",    "bool",    "int8",      "uint8",      "int16",         "uint16",
        "int32",   "uint32",  "int64",     "uint64",     "float16",       "bfloat16",
        "float32", "float64", "complex64", "complex128", "float8_e4m3fn", "float8_e5m2"};
    json_t *shape = type->rank < 0 ? json_null() : json_array();
    for (int i = 0; i < type->rank; i++)
        json_array_append_new(shape, json_integer(type->dims[i] < 0 ? PF_UNKNOWN : type->dims[i]));
    return json_pack("{s:o, s:s, s:o}", "name", json_of_text(name), "dtype", PADDLE_NAMES[type->dtype],
                     "shape", shape);
}
