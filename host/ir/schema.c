/* Parses an op's signature: "x, bias?, rest... -> out {axis: int = -1, mode: string}". */
#include "base/api.h"
#include "base/system.h"
#include "ir/graph.h"
#include "ir/scan.h"

enum { MOST_PER_OP = 32 }; /* a schema's masks have a bit for each operand and attribute */

static size_t scan_values(scanner *in, uint32_t *lists, uint32_t *optional)
{
    size_t count = 0;

    for (char next = scan_peek(in); next && next != '-' && next != '{' && count < MOST_PER_OP; count++) {
        *lists |= (uint32_t)has_suffix(scan_name(in), "...") << count;
        if (optional && scan_accept(in, "?"))
            *optional |= 1U << count;
        next = scan_accept(in, ",") ? scan_peek(in) : '\0';
    }
    return count;
}

static pf_attr_kind scan_kind(scanner *in)
{
    for (pf_attr_kind kind = PF_ATTR_BOOL; attr_kind_name(kind); kind++)
        if (scan_keyword(in, attr_kind_name(kind)))
            return kind;
    scan_fail(in, "an attribute kind");
    return PF_ATTR_NONE;
}

static pf_attr scan_default(scanner *in, arena *memory, pf_attr_kind kind)
{
    pf_attr attr = convert_literal(in->cx, scan_literal(in), kind);
    if (attr.kind != kind)
        pf_fail(in->cx, "a default is of kind %s, not %s", attr_kind_name(attr.kind), attr_kind_name(kind));
    attr.items = arena_copy(in->cx, memory, attr.items, attr_items_size(&attr));
    return attr;
}

static void scan_attrs(scanner *in, arena *memory, pf_schema *schema, pf_attr *attrs)
{
    for (size_t i = 0; i < MOST_PER_OP - 2 && scan_more(in, i, "}"); schema->attr_count = ++i) {
        const char *name = arena_string(in->cx, memory, scan_name(in));
        scan_expect(in, ":");
        attrs[i] = (pf_attr){.kind = scan_kind(in), .items = ""};
        if (scan_accept(in, "="))
            attrs[i] = scan_default(in, memory, attrs[i].kind);
        else
            schema->required_attrs |= 1U << i;
        attrs[i].name = name;
    }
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
    scanner in = scanner_over(cx, def->signature, strlen(def->signature));
    WITH_USER_DATA(pf_op_def) copy = {*def, user_data};
    if (def->traits & PF_OP_REGION) {
        if (def->infer)
            pf_fail(cx, "an op that owns a region takes its types from the body, so it has no `infer`");
        copy.def.infer = infer_region;
        copy.def.traits |= PF_OP_NO_FOLD; /* equal operands and attributes do not make two such ops equal */
    }
    pf_schema schema = {.def = arena_copy(cx, memory, &copy, sizeof copy)};
    schema.operand_count = scan_values(&in, &schema.operand_lists, &schema.optional_operands);
    scan_expect(&in, "->");
    schema.result_count = scan_values(&in, &schema.result_lists, NULL);
    pf_attr attrs[MOST_PER_OP];
    if (scan_accept(&in, "{"))
        scan_attrs(&in, memory, &schema, attrs);
    add_counts_attr(&schema, attrs, schema.operand_lists, PF_OPERAND_COUNTS);
    add_counts_attr(&schema, attrs, schema.result_lists, PF_RESULT_COUNTS);
    schema.attrs = arena_copy(cx, memory, attrs, schema.attr_count * sizeof *attrs);
    if (scan_peek(&in))
        scan_fail(&in, "the end");
    if (pf_check(cx)) {
        pf_locate_error(cx, "the signature of %s", def->name);
        return NULL;
    }
    return arena_copy(cx, memory, &schema, sizeof schema);
}
