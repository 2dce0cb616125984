#include "kit/text/scan.h"

#include <ctype.h>
#include <errno.h>
#include <pf_ir.h>
#include <stdlib.h>

scanner scanner_over(pf_ctx *cx, const char *text, size_t size)
{
    size_t mark = size >= 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    return (scanner){cx, text, text + mark, text + size};
}

int scanner_line(const scanner *in)
{
    int line = 1;
    for (const char *c = in->start; c < in->at; c++)
        line += *c == '\n';
    return line;
}

int scanner_column(const scanner *in)
{
    const char *line_end = memrchr(in->start, '\n', (size_t)(in->at - in->start));
    return (int)(line_end ? in->at - line_end : in->at - in->start + 1);
}

char scan_peek(scanner *in)
{
    if (pf_check(in->cx))
        return 0;
    for (bool comment = false; in->at < in->end; in->at++) {
        comment = *in->at == ';' || (comment && *in->at != '\n');
        if (!comment && !isspace((unsigned char)*in->at))
            return *in->at;
    }
    return 0;
}

bool scan_accept(scanner *in, const char *punctuation)
{
    size_t length = strlen(punctuation);
    if (!scan_peek(in) || (size_t)(in->end - in->at) < length || memcmp(in->at, punctuation, length) != 0)
        return false;
    in->at += length;
    return true;
}

static bool is_name_character(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '.' || c == '/' || c == '-' || c == '+';
}

bool is_plain_name(const char *name)
{
    const char *c = name;
    while (is_name_character(*c))
        c++;
    return !*c && (isalpha((unsigned char)*name) || *name == '_');
}

static size_t word_length(scanner *in)
{
    const char *c = scan_peek(in) ? in->at : in->end;
    while (c < in->end && is_name_character(*c))
        c++;
    return pf_check(in->cx) ? 0 : (size_t)(c - in->at);
}

bool is_name_next(scanner *in)
{
    return word_length(in) > 0;
}

bool scan_keyword(scanner *in, const char *word)
{
    return word_length(in) == strlen(word) && scan_accept(in, word);
}

pf_status scan_fail(scanner *in, const char *expected)
{
    size_t length = word_length(in);
    if (in->at >= in->end)
        return pf_fail(in->cx, "expected %s, but the text ends", expected);
    return pf_fail(in->cx, "expected %s, found '%.*s'", expected, length && length < 80 ? (int)length : 1,
                   in->at);
}

void scan_expect(scanner *in, const char *punctuation)
{
    if (!scan_accept(in, punctuation))
        scan_fail(in, pf_text(in->cx, "'%s'", punctuation));
}

bool scan_more(scanner *in, size_t index, const char *close)
{
    if (scan_accept(in, close))
        return false;
    if (index && !scan_accept(in, ","))
        scan_fail(in, pf_text(in->cx, "',' or '%s'", close));
    return !pf_check(in->cx);
}

/* In a string, a backslash and two hexadecimal digits stand for a byte. */
static pf_attr scan_string(scanner *in)
{
    scan_expect(in, "\"");
    const char *close = memchr(in->at, '"', (size_t)(in->end - in->at));
    char *bytes = close ? pf_alloc(in->cx, (size_t)(close - in->at) + 1, 1) : NULL;
    if (!bytes) {
        pf_fail(in->cx, "a string is not closed");
        return pf_string_attr("", "");
    }
    size_t length = 0;
    for (; in->at < close; in->at++) {
        if (*in->at != '\\') {
            bytes[length++] = *in->at;
        } else if (isxdigit((unsigned char)in->at[1]) && isxdigit((unsigned char)in->at[2])) {
            bytes[length++] = (char)strtol((char[]){in->at[1], in->at[2], 0}, NULL, 16);
            in->at += 2;
        } else {
            pf_fail(in->cx, "a backslash in a string must be followed by two hexadecimal digits");
        }
    }
    in->at++;
    return (pf_attr){.name = "", .kind = PF_ATTR_STRING, .items = bytes, .len = length};
}

const char *scan_name(scanner *in)
{
    if (scan_peek(in) == '"')
        return scan_string(in).items;
    size_t length = word_length(in);
    char *name = length ? pf_alloc(in->cx, length + 1, 1) : NULL;
    if (name)
        memcpy(name, in->at, length);
    else
        scan_fail(in, "a name");
    in->at += length;
    return name ? name : "";
}

pf_attr scan_number(scanner *in)
{
    if (scan_keyword(in, "true"))
        return pf_bool_attr("", true);
    if (scan_keyword(in, "false"))
        return pf_bool_attr("", false);
    char word[64] = "", *end;
    size_t length = word_length(in);
    if (length && length < sizeof word) {
        memcpy(word, in->at, length);
        errno = 0;
        pf_attr number =
            pf_int_attr("", in->reads_unsigned ? (int64_t)strtoull(word, &end, 10) : strtoll(word, &end, 10));
        if (*end || errno)
            number = pf_float_attr("", strtod(word, &end));
        if (!*end) {
            in->at += length;
            return number;
        }
    }
    scan_fail(in, "a number");
    return pf_int_attr("", 0);
}

static pf_attr scan_list(scanner *in)
{
    size_t capacity = 1, count = 0;
    bool comment = false;
    for (const char *c = in->at; c < in->end && (comment || *c != ']'); c++) {
        comment = *c == ';' || (comment && *c != '\n');
        capacity += *c == ',';
    }
    int64_t *ints = pf_alloc(in->cx, capacity, sizeof *ints);
    double *floats = pf_alloc(in->cx, capacity, sizeof *floats);
    bool integers = true;
    for (; scan_more(in, count, "]") && count < capacity; count++) {
        pf_attr number = scan_number(in);
        integers &= number.kind != PF_ATTR_FLOAT;
        ints[count] = number.integer;
        floats[count] = number.kind == PF_ATTR_FLOAT ? number.real : (double)number.integer;
    }
    return integers ? pf_ints_attr("", ints, count) : pf_floats_attr("", floats, count);
}

bool scan_dtype(scanner *in, pf_dtype *dtype)
{
    size_t length = word_length(in);
    for (*dtype = PF_NO_DTYPE; pf_dtype_name(*dtype); ++*dtype)
        if (strlen(pf_dtype_name(*dtype)) == length && scan_accept(in, pf_dtype_name(*dtype)))
            return true;
    *dtype = PF_NO_DTYPE;
    return false;
}

pf_attr scan_literal(scanner *in)
{
    pf_dtype dtype;
    if (scan_peek(in) == '"')
        return scan_string(in);
    if (scan_accept(in, "["))
        return scan_list(in);
    return scan_dtype(in, &dtype) ? pf_dtype_attr("", dtype) : scan_number(in);
}

pf_attr convert_literal(pf_ctx *cx, pf_attr literal, pf_attr_kind wanted)
{
    if (literal.kind == PF_ATTR_INT && wanted == PF_ATTR_FLOAT)
        return pf_float_attr(literal.name, (double)literal.integer);
    if (literal.kind != PF_ATTR_INTS || wanted != PF_ATTR_FLOATS)
        return literal;
    double *floats = pf_alloc(cx, literal.len, sizeof *floats);
    for (size_t i = 0; floats && i < literal.len; i++)
        floats[i] = (double)((const int64_t *)literal.items)[i];
    return pf_floats_attr(literal.name, floats, floats ? literal.len : 0);
}

static int64_t scan_size(scanner *in)
{
    if (scan_accept(in, "?"))
        return PF_UNKNOWN;
    bool symbol = scan_accept(in, "s");
    pf_attr number = scan_number(in);
    if (number.kind != PF_ATTR_INT || number.integer < 0 || (symbol && number.integer > INT32_MAX))
        return pf_fail(in->cx, "a size is a integers number, '?', or a symbol such as s0"), 0;
    return symbol ? -2 - number.integer : number.integer;
}

pf_type scan_type(scanner *in)
{
    pf_type type = {.rank = PF_UNKNOWN};
    if (scan_keyword(in, "opaque")) {
        type.kind = PF_OPAQUE;
        return type;
    }
    if (scan_keyword(in, "array"))
        type.kind = PF_ARRAY;
    if (!scan_dtype(in, &type.dtype))
        scan_fail(in, "a type such as f32[2,3]");
    scan_expect(in, "[");
    if (scan_accept(in, "*"))
        scan_expect(in, "]");
    else
        for (type.rank = 0; scan_more(in, (size_t)type.rank, "]"); type.rank++) {
            if (type.rank == PF_MAX_RANK)
                return pf_fail(in->cx, "a rank is above %d", PF_MAX_RANK), type;
            type.dims[type.rank] = scan_size(in);
        }
    if (scan_keyword(in, "as"))
        type.layout = scan_name(in);
    if (scan_keyword(in, "on"))
        type.device = scan_name(in);
    return type;
}
