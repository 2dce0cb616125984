#include "kit/text/print.h"

#include "kit/base/containers.h"
#include "kit/text/scan.h"

#include <inttypes.h>
#include <locale.h>
#include <pf_ir.h>
#include <stdlib.h>

void print_string(FILE *out, const char *bytes, size_t length)
{
    fputc('"', out);
    for (size_t i = 0; i < length; i++) {
        unsigned char c = (unsigned char)bytes[i];
        fprintf(out, c < ' ' || c > '~' || c == '"' || c == '\\' ? "\\%02X" : "%c", c);
    }
    fputc('"', out);
}

void print_name(FILE *out, const char *name)
{
    if (is_plain_name(name))
        fputs(name, out);
    else
        print_string(out, name, strlen(name));
}

void print_float(FILE *out, double number, bool single)
{
    char text[40];
    for (int digits = single ? 6 : 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, number);
        double back = strtod(text, NULL);
        if ((single ? (float)back : back) == number)
            break;
    }
    fprintf(out, "%s%s", text, strpbrk(text, ".en") ? "" : ".0");
}

void print_literal(FILE *out, const pf_attr *attr)
{
    if (attr->kind == PF_ATTR_BOOL) {
        fputs(attr->integer ? "true" : "false", out);
    } else if (attr->kind == PF_ATTR_INT) {
        fprintf(out, "%" PRId64, attr->integer);
    } else if (attr->kind == PF_ATTR_FLOAT) {
        print_float(out, attr->real, false);
    } else if (attr->kind == PF_ATTR_DTYPE) {
        fputs(pf_dtype_name((pf_dtype)attr->integer), out);
    } else if (attr->kind == PF_ATTR_STRING) {
        print_string(out, attr->items, attr->len);
    } else {
        fputc('[', out);
        for (size_t i = 0; i < attr->len; i++) {
            fputs(i ? ", " : "", out);
            if (attr->kind == PF_ATTR_INTS)
                fprintf(out, "%" PRId64, ((const int64_t *)attr->items)[i]);
            else
                print_float(out, ((const double *)attr->items)[i], false);
        }
        fputc(']', out);
    }
}

pf_bytes printed_text(pf_ctx *cx, void (*print)(FILE *out, void *arg), void *arg)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = checked(cx, open_memstream(&text, &size));
    if (out) {
        locale_t c_locale = newlocale(LC_ALL_MASK, "C", NULL), outer = uselocale(c_locale);
        print(out, arg);
        uselocale(outer);
        if (checked(cx, c_locale))
            freelocale(c_locale);
        checked(cx, ferror(out) | fclose(out) ? NULL : text);
    }
    const char *copy = pf_check(cx) ? NULL : scratch_copy(cx, text, size + 1);
    free(text);
    return copy ? (pf_bytes){copy, size} : (pf_bytes){"", 0};
}

static void print_given_literal(FILE *out, void *literal)
{
    print_literal(out, literal);
}

const char *literal_text(pf_ctx *cx, const pf_attr *literal)
{
    return printed_text(cx, print_given_literal, (void *)literal).at;
}
