/* Labels for nodes and edges. Names from the model are escaped, so Graphviz never interprets them. */
#include "draw.h"

#include <pf_report.h>

enum { LONGEST_NAME = 80, LONGEST_LIST = 8, MOST_LINES = 24 };

static const char *escaped(pf_ctx *cx, const char *text)
{
    size_t length = strnlen(text, LONGEST_NAME);
    while (length && (text[length] & 0xC0) == 0x80) /* inside a character */
        length--;
    json_t *valid = pf_json_text(pf_text(cx, "%.*s%s", (int)length, text, text[length] ? "..." : ""));
    char *safe = pf_alloc(cx, json_string_length(valid) + 1, sizeof "&amp;"), *end = safe;
    for (const char *at = json_string_value(valid); safe && at && *at; at++)
        if (*at == '&')
            end = stpcpy(end, "&amp;");
        else if (*at == '"' || *at == '\\')
            end = stpcpy(end, *at == '"' ? "\\\"" : "\\\\");
        else
            *end++ = (char)((unsigned char)*at < ' ' || *at == 0x7F ? '?' : *at);
    json_decref(valid);
    return safe ? safe : "";
}

static const char *list_label(pf_ctx *cx, const pf_tensor *list)
{
    size_t count = (size_t)pf_element_count(&list->type);
    const char *text = "";
    for (size_t i = 0; i < count && i < LONGEST_LIST; i++)
        text = pf_is_integer(list->type.dtype)
                   ? pf_text(cx, "%s%s%lld", text, i ? ", " : "", (long long)pf_get_int(cx, list, i))
                   : pf_text(cx, "%s%s%g", text, i ? ", " : "", pf_get_float(cx, list, i));
    return pf_text(cx, "[%s%s]", text, count > LONGEST_LIST ? ", ..." : "");
}

const char *value_label(pf_ctx *cx, pf_value value)
{
    const char *name = pf_name(cx, value), *type = escaped(cx, pf_type_text(cx, pf_type_of(cx, value)));
    return *name ? pf_text(cx, "%s: %s", escaped(cx, name), type) : type;
}

static const char *constant_label(pf_ctx *cx, pf_value value)
{
    pf_tensor tensor = {pf_type_of(cx, value)};
    bool listed = !pf_is_weight(cx, value) && tensor.type.rank <= 1 &&
                  (pf_is_integer(tensor.type.dtype) || pf_is_float(tensor.type.dtype)) &&
                  pf_known(cx, value, &tensor);
    return listed ? list_label(cx, &tensor) : value_label(cx, value);
}

const char *op_label(pf_ctx *cx, pf_op op)
{
    const char *text = escaped(cx, pf_op_name(cx, op));
    if (pf_op_is(cx, op, "output"))
        text = pf_text(cx, "output %s", escaped(cx, pf_attr_string(cx, op, "name")));
    for (size_t i = 0; i < pf_operand_count(cx, op) && i < MOST_LINES; i++)
        if (pf_op_is(cx, pf_producer(cx, pf_operand(cx, op, i)), "constant"))
            text = pf_text(cx, "%s\\n%s", text, constant_label(cx, pf_operand(cx, op, i)));
    for (size_t i = 0; i < pf_result_count(cx, op) && i < MOST_LINES; i++)
        text = pf_text(cx, "%s\\n&rarr; %s", text, value_label(cx, pf_result(cx, op, i)));
    return text;
}

static const char *attribute_label(pf_ctx *cx, pf_attr attr)
{
    int64_t count = (int64_t)attr.len;
    switch (attr.kind) {
    case PF_ATTR_BOOL:
        return attr.integer ? "true" : "false";
    case PF_ATTR_FLOAT:
        return pf_text(cx, "%g", attr.real);
    case PF_ATTR_DTYPE:
        return pf_type_text(cx, pf_tensor_type((pf_dtype)attr.integer, 0, NULL));
    case PF_ATTR_STRING:
        return escaped(cx, attr.items);
    case PF_ATTR_INTS:
    case PF_ATTR_FLOATS:
        return list_label(cx,
                          &(pf_tensor){pf_tensor_type(attr.kind == PF_ATTR_INTS ? PF_I64 : PF_F64, 1, &count),
                                       (void *)attr.items});
    default:
        return pf_text(cx, "%lld", (long long)attr.integer);
    }
}

const char *attributes_label(pf_ctx *cx, pf_op op)
{
    const char *text = "";
    pf_attr attr;
    for (size_t i = 0; i < MOST_LINES && (attr = pf_attr_at(cx, op, i)).kind; i++)
        text = pf_text(cx, "%s%s%s = %s", text, i ? "; " : "", escaped(cx, attr.name),
                       attribute_label(cx, attr));
    return *text ? text : "no attributes";
}
