/* Parses an op's signature: "x, bias?, rest... -> out {axis: int = -1, mode: string}". */
#include "base/system.h"
#include "ir/graph.h"
#include "ir/scan.h"

enum { MOST_PER_OP = 32 }; /* a schema's masks have a bit for each operand and attribute */

static size_t scan_values(scanner *in, int *list, uint32_t *optional)
{
    size_t count = 0;
    *list = -1;
    for (char next = scan_peek(in); next && next != '-' && next != '{' && count < MOST_PER_OP; count++) {
        if (has_suffix(scan_name(in), "...")) {
            if (*list >= 0)
                pf_fail(in->cx, "only one operand, and one result, may be a list");
            *list = (int)count;
        } else if (optional && scan_accept(in, "?")) {
            *optional |= 1U << count;
        }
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
    attr.items = arena_copy(in->cx, memory, attr.items, attr.len * (kind == PF_ATTR_STRING ? 1 : 8));
    return attr;
}

static void scan_attrs(scanner *in, arena *memory, pf_schema *schema)
{
    pf_attr attrs[MOST_PER_OP];
    size_t count = 0;
    for (; count < MOST_PER_OP && scan_more(in, count, "}"); count++) {
        const char *name = arena_string(in->cx, memory, scan_name(in));
        scan_expect(in, ":");
        attrs[count] = (pf_attr){.kind = scan_kind(in), .items = ""};
        if (scan_accept(in, "="))
            attrs[count] = scan_default(in, memory, attrs[count].kind);
        else
            schema->required_attrs |= 1U << count;
        attrs[count].name = name;
    }
    schema->attrs = arena_copy(in->cx, memory, attrs, count * sizeof *attrs);
    schema->attr_count = count;
}

const pf_schema *parse_schema(pf_ctx *cx, arena *memory, const pf_op_def *def)
{
    scanner in = scanner_over(cx, def->signature, strlen(def->signature));
    pf_schema schema = {.def = arena_copy(cx, memory, def, sizeof *def)};
    schema.operand_count = scan_values(&in, &schema.operand_list, &schema.optional_operands);
    scan_expect(&in, "->");
    schema.result_count = scan_values(&in, &schema.result_list, NULL);
    if (scan_accept(&in, "{"))
        scan_attrs(&in, memory, &schema);
    if (scan_peek(&in))
        scan_fail(&in, "the end");
    if (pf_check(cx)) {
        pf_locate_error(cx, "the signature of %s", def->name);
        return NULL;
    }
    return arena_copy(cx, memory, &schema, sizeof schema);
}
