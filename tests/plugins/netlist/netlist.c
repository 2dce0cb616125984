/* A format for a chain of one-operand ops on an f32[2,3], with a line for each op: "Softmax dim=0". It knows
 * the ops only through op mappings. */
#include "kit/mappings/op_mappings.h"

#include <inttypes.h>
#include <stdlib.h>

#define HEADER "netlist\n"

static bool sniff(pf_bytes content)
{
    return content.len >= strlen(HEADER) && memcmp(content.at, HEADER, strlen(HEADER)) == 0;
}

static pf_value read_line(pf_ctx *cx, const mapping_index *index, const char *line, pf_value operand)
{
    const char *type = next_word(cx, &line);
    attr_list in_file = {0}, attrs = {0};
    for (const char *word; (word = next_word(cx, &line));) {
        int length = (int)strcspn(word, "=");
        PUSH(cx, in_file,
             pf_int_attr(pf_text(cx, "%.*s", length, word), strtol(word + length + 1, NULL, 10)));
    }
    for (const op_mapping *mapping = first_mapping(cx, index, type); mapping;
         mapping = next_mapping(cx, mapping))
        if (read_mapped_attrs(cx, mapping, in_file, &attrs))
            return pf_build(cx, mapping->schema->def->name, &operand, 1, attrs.at, attrs.len);
    pf_fail(cx, "no op is mapped to %s", type);
    return operand;
}

static pf_status read_netlist(pf_ctx *cx, const pf_source *source)
{
    mapping_index index = index_op_mappings(cx, "netlist");
    pf_attr x = pf_string_attr("name", "x"), y = pf_string_attr("name", "y");
    pf_value value = pf_result(cx, pf_create(cx, "input", NULL, 0, &x, 1, 1), 0);
    pf_set_type(cx, value, pf_tensor_type(PF_F32, 2, (int64_t[]){2, 3}));
    const char *text = pf_text(cx, "%.*s", (int)source->content.len, (const char *)source->content.at);
    for (const char *end = strchr(text, '\n'); end && end[1] && !pf_check(cx); end = strchr(end + 1, '\n'))
        value = read_line(cx, &index, pf_text(cx, "%.*s", (int)strcspn(end + 1, "\n"), end + 1), value);
    pf_create(cx, "output", &value, 1, &y, 1, 0);
    return pf_check(cx);
}

static pf_status write_netlist(pf_ctx *cx, const char *path)
{
    mapping_index index = index_op_mappings(cx, "netlist");
    name_list unmapped = {0};
    const char *text = HEADER;
    PF_EACH_OP(cx, op, pf_body(cx)) {
        if (pf_op_is(cx, op, "input") || pf_op_is(cx, op, "output"))
            continue;
        const op_mapping *mapping = mapping_for(cx, &index, op);
        if (!mapping) {
            note_unmapped(cx, &unmapped, op);
            continue;
        }
        text = pf_text(cx, "%s%s", text, mapping->type);
        file_attr_list attrs = map_attrs(cx, mapping, op);
        for (size_t i = 0; i < attrs.len; i++)
            text = pf_text(cx, "%s %s=%" PRId64, text, attrs.at[i].name, attrs.at[i].value.integer);
        text = pf_text(cx, "%s\n", text);
    }
    fail_on_unmapped(cx, unmapped, "netlist");
    pf_create_file(cx, path);
    return pf_write(cx, text, strlen(text));
}

PF_PLUGIN(cx)
{
    static const pf_op_mapping OWN[] = {
        {"relu", "Rectify"},
        {"softmax", "RowSoftmax {axis==-1}"},
        {"softmax", "Softmax {axis=dim}"},
        {"stranger.twice", "Twice"},
        {"no_such_op", "Ignored"},
    };
    const char *legacy = getenv("LEGACY_MAPPING");
    pf_add_format(cx, &(pf_format){"netlist", sniff, read_netlist, write_netlist});
    pf_add_op_mappings(cx, "netlist", OWN, PF_COUNT(OWN));
    pf_add_op_mappings(cx, "legacy", &(pf_op_mapping){"stranger.twice", legacy ? legacy : "twice(X) -> Out"},
                       1);
    pf_add_op_mappings(cx, "pir", (pf_op_mapping[]){{"stranger.twice", "3.twice"}, {"relu", "3.rectify"}}, 2);
}
