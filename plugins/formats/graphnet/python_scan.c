/* Splits Python source into identifiers, numbers, strings and punctuation. */
#include "python_scan.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

static bool is_at(const scanner *in, const char *text)
{
    return (size_t)(in->end - in->at) >= strlen(text) && memcmp(in->at, text, strlen(text)) == 0;
}

static bool is_word_char(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

static const char *text_since(const scanner *in, const char *start)
{
    return pf_text(in->cx, "%.*s", (int)(in->at - start), start);
}

static void skip_comment(scanner *in)
{
    const char *start = in->at, *end = memchr(start, '\n', (size_t)(in->end - start));
    in->at = end ? end : in->end;
    in->comment = text_since(in, start);
}

/* A line break inside brackets or after a backslash starts no statement. */
static void skip_blanks(scanner *in)
{
    const char *line_start = in->kind == TOKEN_END ? in->at : NULL;
    in->comment = "";
    while (in->at < in->end) {
        bool joined = is_at(in, "\\\n") || is_at(in, "\\\r\n");
        if (*in->at == '#') {
            skip_comment(in);
        } else if (joined || *in->at == '\n') {
            in->at = (const char *)memchr(in->at, '\n', (size_t)(in->end - in->at)) + 1;
            in->line++;
            line_start = joined || in->brackets ? NULL : in->at;
        } else if (isspace((unsigned char)*in->at)) {
            in->at++;
        } else {
            break;
        }
    }
    in->indent = in->at == in->end ? 0 : line_start ? (int)(in->at - line_start) : -1;
}

static pf_attr scan_number(scanner *in)
{
    const char *start = in->at;
    while (in->at < in->end && (is_word_char(*in->at) || *in->at == '.' ||
                                ((*in->at == '-' || *in->at == '+') && tolower(in->at[-1]) == 'e')))
        in->at++;
    const char *text = text_since(in, start);
    char *rest;
    errno = 0;
    pf_attr number = pf_int_attr("", strtoll(text, &rest, 10));
    if (*rest || errno)
        number = pf_float_attr("", strtod(text, &rest));
    if (*rest)
        pf_fail(in->cx, "'%.40s' is not a number", text);
    return number;
}

static unsigned scan_hex(scanner *in, int digits)
{
    const char *start = in->at;
    while (in->at < in->end && in->at - start < digits && isxdigit((unsigned char)*in->at))
        in->at++;
    if (in->at - start < digits)
        pf_fail(in->cx, "an escape in a string is cut short");
    return (unsigned)strtoul(text_since(in, start), NULL, 16);
}

/* Appends what follows a backslash, and returns the new end. */
static char *scan_escape(scanner *in, char *out)
{
    static const char LETTERS[] = "\\'\"nrtbf", CHARACTERS[] = "\\'\"\n\r\t\b\f";
    char letter = *in->at++;
    const char *known = memchr(LETTERS, letter, sizeof LETTERS - 1);
    if (!known && letter != 'x' && letter != 'u')
        pf_fail(in->cx, "a string has an escape that is not supported");
    unsigned code = known ? (unsigned)CHARACTERS[known - LETTERS] : scan_hex(in, letter == 'x' ? 2 : 4);
    int following = letter != 'u' || code < 0x80 ? 0 : code < 0x800 ? 1 : 2; /* in UTF-8 */
    *out++ = (char)((following ? 0xF80U >> following : 0) | code >> 6 * following);
    while (following--)
        *out++ = (char)(0x80 | (code >> 6 * following & 0x3F));
    return out;
}

static pf_attr scan_string(scanner *in)
{
    const char *quote = is_at(in, "\"\"\"") ? "\"\"\""
                        : is_at(in, "'''")  ? "'''"
                        : *in->at == '"'    ? "\""
                                            : "'";
    const char *start = in->at += strlen(quote);
    for (; in->at < in->end && !is_at(in, quote) && (quote[1] || *in->at != '\n'); in->at++) {
        in->line += *in->at == '\n';
        in->at += *in->at == '\\' && in->at + 1 < in->end;
    }
    if (!is_at(in, quote))
        pf_fail(in->cx, "a string is not closed");
    scanner inside = {.cx = in->cx, .at = start, .end = in->at};
    char *text = pf_alloc(in->cx, (size_t)(in->at - start) + 1, 1);
    for (char *out = text; !pf_check(in->cx) && inside.at < inside.end;)
        if (*inside.at++ == '\\')
            out = scan_escape(&inside, out);
        else
            *out++ = inside.at[-1];
    in->at += pf_check(in->cx) ? 0 : strlen(quote);
    return pf_string_attr("", text ? text : "");
}

static void scan_word(scanner *in)
{
    const char *start = in->at;
    while (in->at < in->end && is_word_char(*in->at))
        in->at++;
    const char *word = text_since(in, start);
    if (strcmp(word, "True") == 0 || strcmp(word, "False") == 0) {
        in->literal = pf_bool_attr("", *word == 'T');
    } else if (strcmp(word, "None") != 0) {
        in->kind = TOKEN_WORD;
        in->text = word;
    }
}

static void scan_mark(scanner *in)
{
    char mark = *in->at++;
    if (!ispunct((unsigned char)mark))
        pf_fail(in->cx, "unexpected byte 0x%02X", (unsigned char)mark);
    in->brackets += (mark == '(' || mark == '[') - (mark == ')' || mark == ']');
    in->kind = TOKEN_MARK;
    in->text = text_since(in, in->at - 1);
}

void next_token(scanner *in)
{
    if (!pf_check(in->cx))
        skip_blanks(in);
    in->kind = in->at < in->end && !pf_check(in->cx) ? TOKEN_LITERAL : TOKEN_END;
    in->text = "";
    in->literal = (pf_attr){.name = ""};
    if (in->kind == TOKEN_END)
        return;
    if (isdigit((unsigned char)in->at[*in->at == '.' && in->at + 1 < in->end]))
        in->literal = scan_number(in);
    else if (*in->at == '"' || *in->at == '\'')
        in->literal = scan_string(in);
    else if (is_word_char(*in->at))
        scan_word(in);
    else
        scan_mark(in);
}

scanner scan_python(pf_ctx *cx, pf_bytes source)
{
    static const char BYTE_ORDER_MARK[] = "\xEF\xBB\xBF";
    const char *text = source.len ? source.at : "";
    scanner in = {.cx = cx, .at = text, .end = text + source.len, .line = 1};
    in.at += is_at(&in, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    next_token(&in);
    return in;
}
