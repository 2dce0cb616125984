/* Parses the text form. Ops may come in any order, and types that inference can find may be left out. */
#include "kit/base/containers.h"
#include "kit/base/text_files.h"
#include "kit/text/scan.h"
#include "pfir.h"

#include <ctype.h>
#include <pf_ir.h>

typedef struct {
    const char *name; /* the value's name; "" for a numbered value */
    pf_value value;
    bool defined;
} label;

typedef struct {
    scanner in;
    pf_ctx *cx;
    const pf_ir *ir;
    table labels;
    pf_bytes weights;
    /* The op being read. An op is made before its blocks are read, so nested ones reuse these. */
    LIST(label *) results;
    LIST(pf_value) operands;
    LIST(pf_attr) attrs;
} parser;

/* %name, %name#2, %"any name" or %7. NULL on failure. */
static label *parse_label(parser *p)
{
    scan_expect(&p->in, "%");
    bool numbered = isdigit((unsigned char)scan_peek(&p->in));
    const char *name = scan_name(&p->in);
    const char *key =
        pf_text(p->cx, "%d%s#%s", numbered, name, scan_accept(&p->in, "#") ? scan_name(&p->in) : "1");
    label *found = table_get(&p->labels, key);
    if (!found && (found = pf_alloc(p->cx, 1, sizeof *found))) {
        found->name = numbered ? "" : name;
        table_put(p->cx, &p->labels, key, found);
    }
    return pf_check(p->cx) ? NULL : found;
}

static void define(parser *p, label *named, pf_value value)
{
    if (!named)
        return;
    if (named->defined)
        pf_fail(p->cx, "value %%%s is defined twice", named->name);
    pf_set_name(p->cx, value, named->name);
    pf_replace_uses(p->cx, named->value, value);
    named->value = value;
    named->defined = true;
}

static pf_value parse_operand(parser *p)
{
    label *named = scan_keyword(&p->in, "_") ? NULL : parse_label(p);
    if (named && !named->value.id) {
        named->value = pf_placeholder(p->cx);
        pf_set_name(p->cx, named->value, named->name);
    }
    return named ? named->value : (pf_value){0};
}

static void parse_attrs(parser *p, const pf_schema *schema)
{
    p->attrs.len = 0;
    if (!scan_accept(&p->in, "{"))
        return;
    while (scan_more(&p->in, p->attrs.len, "}")) {
        const char *name = scan_name(&p->in);
        scan_expect(&p->in, "=");
        pf_attr attr = scan_literal(&p->in);
        attr.name = name;
        for (size_t i = 0; schema && i < schema->attr_count; i++)
            if (strcmp(schema->attrs[i].name, name) == 0)
                attr = convert_literal(p->cx, attr, schema->attrs[i].kind);
        PUSH(p->cx, p->attrs, attr);
    }
}

/* Floats are rounded, but an integer that wrapped or lost a fraction would be a misreading. */
static void put_exactly(pf_ctx *cx, const pf_tensor *tensor, pf_attr elements, size_t i)
{
    bool exact = !pf_is_integer(tensor->type.dtype);
    if (elements.kind == PF_ATTR_INTS) {
        int64_t number = ((const int64_t *)elements.items)[i];
        pf_put_int(cx, tensor, i, number);
        exact = exact || pf_get_int(cx, tensor, i) == number;
    } else {
        double number = ((const double *)elements.items)[i];
        pf_put_float(cx, tensor, i, number);
        exact = exact || pf_get_float(cx, tensor, i) == number;
    }
    if (!exact)
        pf_fail(cx, "element %zu does not fit a constant of type %s", i, pf_type_text(cx, tensor->type));
}

static pf_value constant_from(pf_ctx *cx, pf_type type, pf_attr elements, bool weight)
{
    bool raw = elements.kind == PF_ATTR_STRING;
    size_t wanted = raw ? pf_byte_count(&type) : (size_t)pf_element_count(&type);
    if (elements.kind < PF_ATTR_STRING || elements.len != wanted)
        pf_fail(cx, "the elements do not fill a constant of type %s", pf_type_text(cx, type));
    pf_tensor tensor = {type, NULL};
    pf_value value = pf_new_constant(cx, &tensor, weight);
    if (raw && tensor.data)
        memcpy(tensor.data, elements.items, elements.len);
    for (size_t i = 0; !raw && tensor.data && i < elements.len; i++)
        put_exactly(cx, &tensor, elements, i);
    return value;
}

/* constant [1, 2] : i64[2]    weight [0.5] : f32[1]    weight @64 : f32[8]    weight : f32[8] */
static pf_value parse_constant(parser *p, bool weight)
{
    bool mapped = weight && scan_accept(&p->in, "@"), absent = weight && scan_peek(&p->in) == ':';
    scanner elements = p->in;
    pf_attr given = absent ? (pf_attr){0} : scan_literal(&p->in);
    scan_expect(&p->in, ":");
    pf_type type = scan_type(&p->in);
    if (pf_set_type(p->cx, pf_no_value(), type)) /* only checks the type, before its sizes are multiplied */
        return (pf_value){0};
    elements.reads_unsigned = true;
    if (type.dtype == PF_U64 &&
        given.kind == PF_ATTR_FLOATS) /* elements above INT64_MAX were read as floats */
        given = scan_literal(&elements);
    if (!mapped)
        return absent ? pf_mapped_weight(p->cx, type, NULL) : constant_from(p->cx, type, given, weight);
    size_t offset = (size_t)given.integer;
    if (given.kind == PF_ATTR_INT && p->weights.at && offset <= p->weights.len &&
        pf_byte_count(&type) <= p->weights.len - offset)
        return pf_mapped_weight(p->cx, type, (const char *)p->weights.at + offset);
    pf_fail(p->cx, "the weight lies outside the weight file, which has %zu bytes", p->weights.len);
    return (pf_value){0};
}

static void parse_ops(parser *p, pf_block block);

static void parse_block(parser *p, pf_op op)
{
    typedef struct {
        label *named;
        pf_type type;
    } argument;
    LIST(argument) arguments = {0};
    if (scan_accept(&p->in, "("))
        while (scan_more(&p->in, arguments.len, ")")) {
            argument one = {parse_label(p), {.rank = PF_UNKNOWN}};
            if (scan_accept(&p->in, ":"))
                one.type = scan_type(&p->in);
            PUSH(p->cx, arguments, one);
        }
    pf_block block = pf_add_block(p->cx, op, arguments.len);
    for (size_t i = 0; i < arguments.len; i++) {
        define(p, arguments.at[i].named, pf_argument(p->cx, block, i));
        pf_set_type(p->cx, pf_argument(p->cx, block, i), arguments.at[i].type);
    }
    scan_expect(&p->in, "{");
    parse_ops(p, block);
    scan_expect(&p->in, "}");
}

static void parse_op(parser *p)
{
    pf_ctx *cx = p->cx;
    p->results.len = p->operands.len = 0;
    if (scan_peek(&p->in) == '%')
        while (scan_more(&p->in, p->results.len, "=")) {
            label *named = parse_label(p);
            PUSH(cx, p->results, named);
        }
    const char *name = scan_name(&p->in);
    if (p->results.len == 1 && (strcmp(name, "constant") == 0 || strcmp(name, "weight") == 0)) {
        define(p, p->results.at[0], parse_constant(p, *name == 'w'));
        return;
    }
    if (scan_accept(&p->in, "("))
        while (scan_more(&p->in, p->operands.len, ")")) {
            pf_value operand = parse_operand(p);
            PUSH(cx, p->operands, operand);
        }
    parse_attrs(p, p->ir->find_schema(cx, name));
    pf_op op =
        pf_create(cx, name, p->operands.at, p->operands.len, p->attrs.at, p->attrs.len, p->results.len);
    bool typed = scan_accept(&p->in, ":");
    for (size_t i = 0; i < p->results.len; i++) {
        if (typed && i)
            scan_expect(&p->in, ",");
        if (typed)
            pf_set_type(cx, pf_result(cx, op, i), scan_type(&p->in));
        define(p, p->results.at[i], pf_result(cx, op, i));
    }
    while (scan_keyword(&p->in, "block"))
        parse_block(p, op);
}

static void parse_ops(parser *p, pf_block block)
{
    for (char next = scan_peek(&p->in); next && next != '}'; next = scan_peek(&p->in)) {
        pf_insert_at_end(p->cx, block);
        parse_op(p);
    }
}

/* Returns the path of the weight file that it names, or NULL. */
static const char *parse_header(parser *p, const pf_source *source)
{
    pf_ctx *cx = p->cx;
    if (!scan_keyword(&p->in, "pfir"))
        scan_fail(&p->in, "'pfir'");
    pf_attr version = scan_number(&p->in);
    if (version.kind != PF_ATTR_INT || version.integer < 1 || version.integer > TEXT_VERSION)
        pf_fail(cx, "this release reads .pfir up to version %d", TEXT_VERSION);
    parse_attrs(p, NULL);
    for (size_t i = 0; i < p->attrs.len; i++)
        pf_set_attr(cx, pf_root(cx), p->attrs.at[i]);
    if (!scan_keyword(&p->in, "weights"))
        return NULL;
    const char *file = scan_name(&p->in);
    if (strchr(file, '/'))
        pf_fail(cx, "the weight file must lie beside this one");
    return source->params ? source->params : path_beside(cx, source->path, file);
}

const char *parse_weight_file(pf_ctx *cx, const pf_source *source)
{
    parser p = {
        .in = scanner_over(cx, source->content.at, source->content.len), .cx = cx, .ir = pf_ir_of(cx)};
    const char *path = parse_header(&p, source);
    return pf_check(cx) ? NULL : path;
}

bool is_text_form(pf_bytes content)
{
    const char *at = content.at, *end = at + content.len;
    if (content.len >= 3 && memcmp(at, "\xEF\xBB\xBF", 3) == 0)
        at += 3;
    for (bool comment = false; at < end && (comment || *at == ';' || isspace((unsigned char)*at)); at++)
        comment = *at == ';' || (comment && *at != '\n');
    return end - at >= 5 && memcmp(at, "pfir ", 5) == 0;
}

pf_status parse_graph(pf_ctx *cx, const pf_source *source)
{
    parser p = {
        .in = scanner_over(cx, source->content.at, source->content.len), .cx = cx, .ir = pf_ir_of(cx)};
    const char *weights = parse_header(&p, source);
    if (weights)
        p.weights = pf_map_file(cx, weights);
    parse_ops(&p, pf_body(cx));
    if (p.in.at < p.in.end)
        scan_fail(&p.in, "an op");
    return pf_check(cx) ? pf_locate_error(cx, "line %d", scanner_line(&p.in)) : PF_OK;
}
