/* Parses an op's signature: "x, bias?, rest... -> out {axis: int = -1, mode: string}". */
#include "base/api.h"
#include "base/system.h"
#include "ir/graph.h"

#include <ctype.h>

enum { MOST_PER_OP = 32 }; /* a schema's masks have a bit for each operand and attribute */

typedef struct {
    pf_ctx *cx;
    arena *memory; /* for the schema */
    const char *at;
} signature;

static char peek(signature *in)
{
    in->at += strspn(in->at, " \t\r\n");
    return pf_check(in->cx) ? '\0' : *in->at;
}

static bool consume(signature *in, const char *token)
{
    bool found = peek(in) && strncmp(in->at, token, strlen(token)) == 0;
    in->at += found ? strlen(token) : 0;
    return found;
}

static void expect(signature *in, bool found, const char *expected)
{
    if (!found)
        pf_fail(in->cx, "expected %s at '%.20s'", expected, in->at);
}

/* A name or a number. Scratch. */
static const char *read_word(signature *in)
{
    size_t length = peek(in) ? strcspn(in->at, " \t\r\n,:=?>{}[]\"") : 0;
    length -= length && in->at[length] == '>'; /* leaves all of "->" */
    expect(in, length, "a name or a number");
    in->at += length;
    const char *word = arena_copy(in->cx, &host(in->cx)->scratch, in->at - length, length);
    return word ? word : "";
}

static size_t read_values(signature *in, uint32_t *lists, uint32_t *optional)
{
    size_t count = 0;
    for (char next = peek(in); next && next != '-' && next != '{' && count < MOST_PER_OP; count++) {
        *lists |= (uint32_t)has_suffix(read_word(in), "...") << count;
        if (optional && consume(in, "?"))
            *optional |= 1U << count;
        next = consume(in, ",") ? peek(in) : '\0';
    }
    return count;
}

/* A bool, int, float or dtype. */
static pf_attr read_scalar(signature *in, pf_attr_kind kind)
{
    const char *word = read_word(in);
    char *end = NULL;
    pf_attr value = {.kind = kind, .items = ""};
    if (kind == PF_ATTR_INT)
        value.integer = strtoll(word, &end, 10);
    else if (kind == PF_ATTR_FLOAT)
        value.real = strtod(word, &end);
    bool valid = end && !*end;
    if (kind == PF_ATTR_BOOL)
        valid = (value.integer = strcmp(word, "true") == 0) || strcmp(word, "false") == 0;
    for (pf_dtype dtype = PF_NO_DTYPE; kind == PF_ATTR_DTYPE && !valid && pf_dtype_name(dtype); dtype++)
        valid = strcmp(word, pf_dtype_name((pf_dtype)(value.integer = dtype))) == 0;
    if (!valid)
        pf_fail(in->cx, "the default %s is not of kind %s", word, pf_attr_kind_name(kind));
    return value;
}

/* In a string, a backslash and two hexadecimal digits stand for a byte. */
static void read_string(signature *in, pf_attr *attr, char *bytes)
{
    expect(in, consume(in, "\""), "a string");
    for (; *in->at && *in->at != '"'; in->at++) {
        bool escaped =
            *in->at == '\\' && isxdigit((unsigned char)in->at[1]) && isxdigit((unsigned char)in->at[2]);
        bytes[attr->len++] = (char)(escaped ? strtol((char[]){in->at[1], in->at[2], 0}, NULL, 16) : *in->at);
        in->at += escaped ? 2 : 0;
    }
    expect(in, consume(in, "\""), "the end of a string");
}

static void read_list(signature *in, pf_attr *attr, void *items)
{
    expect(in, consume(in, "["), "a list");
    for (; peek(in) && *in->at != ']'; attr->len++) {
        expect(in, !attr->len || consume(in, ","), "',' or ']'");
        if (attr->kind == PF_ATTR_INTS)
            ((int64_t *)items)[attr->len] = read_scalar(in, PF_ATTR_INT).integer;
        else
            ((double *)items)[attr->len] = read_scalar(in, PF_ATTR_FLOAT).real;
    }
    expect(in, consume(in, "]"), "']'");
}

static pf_attr read_default(signature *in, pf_attr_kind kind)
{
    if (kind < PF_ATTR_STRING)
        return read_scalar(in, kind);
    pf_attr attr = {.kind = kind};
    void *items = pf_alloc(in->cx, strlen(in->at) + 1, sizeof(int64_t));
    if (items && kind == PF_ATTR_STRING)
        read_string(in, &attr, items);
    else if (items)
        read_list(in, &attr, items);
    attr.items = arena_copy(in->cx, in->memory, items, pf_attr_byte_count(&attr));
    return attr;
}

static pf_attr_kind read_kind(signature *in)
{
    const char *word = read_word(in);
    for (pf_attr_kind kind = PF_ATTR_BOOL; pf_attr_kind_name(kind); kind++)
        if (strcmp(word, pf_attr_kind_name(kind)) == 0)
            return kind;
    pf_fail(in->cx, "expected an attribute kind, found '%s'", word);
    return PF_ATTR_NONE;
}

static void read_attrs(signature *in, pf_schema *schema, pf_attr *attrs)
{
    for (size_t i = 0; i < MOST_PER_OP - 2 && peek(in) && *in->at != '}'; schema->attr_count = ++i) {
        expect(in, !i || consume(in, ","), "',' or '}'");
        const char *name = arena_string(in->cx, in->memory, read_word(in));
        expect(in, consume(in, ":"), "':'");
        attrs[i] = (pf_attr){.kind = read_kind(in), .items = ""};
        if (consume(in, "="))
            attrs[i] = read_default(in, attrs[i].kind);
        else
            schema->required_attrs |= 1U << i;
        attrs[i].name = name;
    }
    expect(in, consume(in, "}"), "'}'");
}

static void add_counts_attr(pf_schema *schema, pf_attr *attrs, uint32_t lists, const char *name)
{
    if (lists & (lists - 1)) {
        schema->required_attrs |= 1U << schema->attr_count;
        attrs[schema->attr_count++] = pf_ints_attr(name, NULL, 0);
    }
}

const pf_schema *parse_schema(pf_ctx *cx, arena *memory, const pf_op_def *def, void *user_data)
{
    signature in = {cx, memory, def->signature};
    WITH_USER_DATA(pf_op_def) copy = {*def, user_data};
    if (def->traits & PF_OP_REGION) {
        if (def->infer)
            pf_fail(cx, "an op that owns a region takes its types from the body, so it has no `infer`");
        copy.def.infer = infer_region;
        copy.def.traits |= PF_OP_NO_FOLD; /* equal operands and attributes do not make two such ops equal */
    }
    pf_schema schema = {.def = arena_copy(cx, memory, &copy, sizeof copy)};
    schema.operand_count = read_values(&in, &schema.operand_lists, &schema.optional_operands);
    expect(&in, consume(&in, "->"), "'->'");
    schema.result_count = read_values(&in, &schema.result_lists, NULL);
    pf_attr attrs[MOST_PER_OP];
    if (consume(&in, "{"))
        read_attrs(&in, &schema, attrs);
    add_counts_attr(&schema, attrs, schema.operand_lists, PF_OPERAND_COUNTS);
    add_counts_attr(&schema, attrs, schema.result_lists, PF_RESULT_COUNTS);
    schema.attrs = arena_copy(cx, memory, attrs, schema.attr_count * sizeof *attrs);
    expect(&in, !peek(&in), "the end");
    if (pf_check(cx)) {
        pf_locate_error(cx, "the signature of %s", def->name);
        return NULL;
    }
    return arena_copy(cx, memory, &schema, sizeof schema);
}
