/* Prints values as Python literals that evaluate to exactly those values. */
#include "kit/paddle/dtypes.h"
#include "python.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { LONGEST_NUMBER = 40 };

void emit(pf_ctx *cx, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *text = cx->api->text(cx, format, args);
    va_end(args);
    pf_write(cx, text, strlen(text));
}

/* Python refuses a file that is not UTF-8, so other bytes are escaped too. */
static const char *string_literal(pf_ctx *cx, const unsigned char *bytes, size_t length)
{
    json_t *as_utf8 = json_stringn((const char *)bytes, length);
    char *text = pf_alloc(cx, length + 1, strlen("\\xFF")), *end = text;
    for (size_t i = 0; text && i < length; i++) {
        bool plain =
            bytes[i] < 0x7F ? bytes[i] >= ' ' && bytes[i] != '"' && bytes[i] != '\\' : as_utf8 != NULL;
        end += snprintf(end, sizeof "\\xFF", plain ? "%c" : "\\x%02x", bytes[i]);
    }
    json_decref(as_utf8);
    return pf_text(cx, "\"%s\"", text ? text : "");
}

/* Prints the fewest digits that read back as the same double, or float32 if `narrow`. */
static int print_real(char *out, double number, bool narrow)
{
    char digits[LONGEST_NUMBER - sizeof "float(\"\")"];
    for (int count = 6; count <= 17; count++) {
        snprintf(digits, sizeof digits, "%.*g", count, isnan(number) ? fabs(number) : number);
        if (narrow ? (float)strtod(digits, NULL) == (float)number : strtod(digits, NULL) == number)
            break;
    }
    return snprintf(out, LONGEST_NUMBER, "float(\"%s\")", digits);
}

static int print_element(pf_ctx *cx, char *out, const pf_tensor *tensor, size_t i)
{
    pf_dtype dtype = tensor->type.dtype;
    if (pf_is_float(dtype))
        return print_real(out, pf_get_float(cx, tensor, i), dtype != PF_F64);
    if (dtype == PF_BOOL)
        return snprintf(out, LONGEST_NUMBER, "%s", pf_get_int(cx, tensor, i) ? "True" : "False");
    return snprintf(out, LONGEST_NUMBER, "%" PRId64, pf_get_int(cx, tensor, i));
}

const char *python_elements(pf_ctx *cx, const pf_tensor *tensor)
{
    size_t count = (size_t)pf_element_count(&tensor->type);
    char *text = pf_alloc(cx, count + 1, LONGEST_NUMBER), *end = text;
    for (size_t i = 0; text && i < count; i++) {
        end = stpcpy(end, i ? ", " : "");
        end += print_element(cx, end, tensor, i);
    }
    return text ? text : "";
}

const char *python_literal(pf_ctx *cx, pf_attr value)
{
    int64_t length = (int64_t)value.len;
    bool reals = value.kind == PF_ATTR_FLOAT || value.kind == PF_ATTR_FLOATS;
    switch (value.kind) {
    case PF_ATTR_BOOL:
        return value.integer ? "True" : "False";
    case PF_ATTR_INT:
        return pf_text(cx, "%" PRId64, value.integer);
    case PF_ATTR_FLOAT:
        return python_elements(cx, &(pf_tensor){pf_tensor_type(PF_F64, 0, NULL), &value.real});
    case PF_ATTR_DTYPE:
        return value.integer ? pf_text(cx, "paddle.%s", paddle_dtype_of((pf_dtype)value.integer)->name)
                             : "None";
    case PF_ATTR_STRING:
        return string_literal(cx, value.items, value.len);
    case PF_ATTR_INTS:
    case PF_ATTR_FLOATS:
        return pf_text(cx, "[%s]",
                       python_elements(cx, &(pf_tensor){pf_tensor_type(reals ? PF_F64 : PF_I64, 1, &length),
                                                        (void *)value.items}));
    default:
        return "None";
    }
}

bool is_usable_name(const char *name)
{
    static const char RESERVED[] =
        "False None True and as assert async await break class continue def del elif else except finally for "
        "from "
        "global if import in is lambda nonlocal not or pass raise return try while with yield "
        "float isinstance list paddle self tuple";
    static const char LETTERS[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
    return !strchr("_0123456789", *name) && !name[strspn(name, LETTERS)] && !has_word(RESERVED, name);
}
