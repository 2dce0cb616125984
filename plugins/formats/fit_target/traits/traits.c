/* The traits that follow from any op's signature. Forms files store them, so no trait may change its
 * definition. docs/forms.md lists them. */
#include "traits.h"

#include <math.h>
#include <stdio.h>

enum { LONGEST_FORM = 4096, MOST_COUNTED = 6 };

typedef struct {
    pf_ctx *cx;
    pf_op op;
    char text[LONGEST_FORM];
    size_t length;
} form;

static void add_trait(form *to, const char *name, const char *aspect, const char *value)
{
    size_t left = sizeof to->text - to->length;
    int length = snprintf(to->text + to->length, left, " %s%s=%s", name, aspect, value);
    if ((size_t)length < left)
        to->length += (size_t)length;
    else
        pf_fail(to->cx, "its form takes more than %d bytes to describe", LONGEST_FORM);
}

static const char *name_in_signature(pf_ctx *cx, const char *list, size_t position)
{
    for (; position; position--)
        list += strcspn(list, ",") + 1;
    list += strspn(list, " ");
    return pf_text(cx, "%.*s", (int)strcspn(list, " ,.?{-"), list);
}

const char *operand_name(pf_ctx *cx, pf_op op, size_t position)
{
    return name_in_signature(cx, pf_schema_of(cx, op)->def->signature, position);
}

static const char *result_name(pf_ctx *cx, pf_op op, size_t position)
{
    return name_in_signature(cx, strstr(pf_schema_of(cx, op)->def->signature, "->") + strlen("->"), position);
}

bool is_index_parameter(const char *name)
{
    return has_word(
        "axis axes shape starts ends steps sections repeats shifts offsets k kernel paddings depth "
        "rows columns count max_len out_size size_list output_size output_shape",
        name);
}

static const char *count_class(int64_t count, int64_t most)
{
    static const char *const COUNTS[MOST_COUNTED + 1] = {"0", "1", "2", "3", "4", "5", "6"};
    return count < 0 ? "unknown" : count > most ? "more" : COUNTS[count];
}

static const char *dtype_class(pf_ctx *cx, pf_dtype dtype)
{
    const char *text = dtype ? pf_type_text(cx, pf_tensor_type(dtype, 0, NULL)) : "none";
    return pf_text(cx, "%.*s", (int)strcspn(text, "["), text);
}

static const char *dtype_of(pf_ctx *cx, pf_value value)
{
    return dtype_class(cx, pf_type_of(cx, value).dtype);
}

static const char *rank_of(pf_ctx *cx, pf_value value)
{
    return count_class(pf_type_of(cx, value).rank, MOST_COUNTED);
}

static const char *shape_of(pf_ctx *cx, pf_value value)
{
    pf_type type = pf_type_of(cx, value);
    for (int axis = 0; axis < type.rank; axis++)
        if (type.dims[axis] == 0)
            return "empty";
    return pf_element_count(&type) == PF_UNKNOWN ? "dynamic" : "static";
}

static const char *source_of(pf_ctx *cx, pf_value value)
{
    pf_op producer = pf_producer(cx, value);
    if (pf_type_of(cx, value).kind == PF_ARRAY)
        return "array";
    return pf_op_is(cx, producer, "constant")   ? "constant"
           : pf_op_is(cx, producer, "int_list") ? "list"
                                                : "computed";
}

/* A list that is used as data is written as one vector. */
static const char *source_of_data(pf_ctx *cx, pf_value value)
{
    return pf_op_is(cx, pf_producer(cx, value), "int_list") ? "computed" : source_of(cx, value);
}

static void add_axis_place(form *to, const char *name, int64_t axis)
{
    int rank = pf_operand_count(to->cx, to->op) ? pf_operand_type(to->cx, to->op, 0).rank : 0;
    axis += axis < 0 ? rank : 0;
    if (rank > 1 && (strstr(name, "axis") || strcmp(name, "axes") == 0))
        add_trait(to, name, ".place", axis >= rank - 1 ? "last" : axis <= 0 ? "first" : "inner");
}

static void add_int(form *to, const char *name, int64_t number)
{
    add_trait(to, name, "", number < 0 ? "negative" : count_class(number, 1));
    add_axis_place(to, name, number);
}

static void add_ints(form *to, const char *name, pf_ints list)
{
    int64_t least = INT64_MAX, most = INT64_MIN;
    bool ascending = true;
    for (size_t i = 0; i < list.len; i++) {
        least = list.at[i] < least ? list.at[i] : least;
        most = list.at[i] > most ? list.at[i] : most;
        ascending &= !i || list.at[i] > list.at[i - 1];
    }
    add_trait(to, name, ".length", count_class((int64_t)list.len, MOST_COUNTED));
    if (list.len)
        add_trait(to, name, "", least < 0 ? "negative" : count_class(most, 1));
    if (list.len == 1)
        add_axis_place(to, name, least);
    if (list.len > 1)
        add_trait(to, name, ".order", least == most ? "equal" : ascending ? "ascending" : "other");
}

/* Where the members of a list differ, the trait is "mixed". */
static void add_for_members(form *to, const char *name, const char *aspect, pf_range members,
                            const char *(*value_of)(pf_ctx *cx, pf_value value))
{
    const char *value = value_of(to->cx, pf_operand(to->cx, to->op, members.first));
    for (size_t i = 1; i < members.count; i++)
        if (strcmp(value, value_of(to->cx, pf_operand(to->cx, to->op, members.first + i))) != 0)
            value = "mixed";
    add_trait(to, name, aspect, value);
}

/* A constant parameter is written in the file's own type, so only its numbers matter. */
static bool add_parameter(form *to, const char *name, pf_value value)
{
    int64_t items[2 * PF_MAX_RANK];
    pf_type type = pf_type_of(to->cx, value);
    bool listed = is_index_parameter(name) && pf_element_count(&type) <= (int64_t)PF_COUNT(items) &&
                  (pf_is_integer(type.dtype) || pf_is_float(type.dtype));
    int count = listed ? pf_known_ints(to->cx, value, items, PF_COUNT(items)) : PF_UNKNOWN;
    if (count != PF_UNKNOWN)
        add_ints(to, name, (pf_ints){items, (size_t)count});
    return count != PF_UNKNOWN;
}

static void add_operand(form *to, size_t position)
{
    const char *name = operand_name(to->cx, to->op, position);
    pf_range members = pf_operands_at(to->cx, to->op, position);
    if (!members.count || !pf_operand(to->cx, to->op, members.first).id) {
        add_trait(to, name, ".source", "absent");
        return;
    }
    add_for_members(to, name, ".source", members, is_index_parameter(name) ? source_of : source_of_data);
    if (pf_schema_of(to->cx, to->op)->operand_lists >> position & 1)
        add_trait(to, name, ".count", count_class((int64_t)members.count, 1));
    else if (add_parameter(to, name, pf_operand(to->cx, to->op, members.first)))
        return;
    add_for_members(to, name, ".dtype", members, dtype_of);
    add_for_members(to, name, ".rank", members, rank_of);
    add_for_members(to, name, ".shape", members, shape_of);
}

static const char *real_class(double number)
{
    return !isfinite(number) ? "nonfinite" : number < 0 ? "negative" : number == 0 ? "0" : "positive";
}

static const char *string_class(const pf_attr *attr)
{
    static const char PLAIN[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    enum { LONGEST_WORD = 32 };
    bool free_text = has_word("equation str_value rtol_text atol_text", attr->name);
    if (!attr->len)
        return "none";
    return free_text || attr->len > LONGEST_WORD || strspn(attr->items, PLAIN) < attr->len ? "text"
                                                                                           : attr->items;
}

static void add_attr(form *to, size_t index)
{
    const pf_schema *schema = pf_schema_of(to->cx, to->op);
    const pf_attr *declared = &schema->attrs[index];
    pf_attr attr = pf_attr_of(to->cx, to->op, declared->name);
    /* These attributes are hints, or matter only in training. No file holds `release`. */
    if (has_word("momentum moving_rate window_size seed fix_seed im2col_step ring_id infer_flags weight "
                 "name release " PF_OPERAND_COUNTS " " PF_RESULT_COUNTS,
                 declared->name))
        return;
    bool is_default = !(schema->required_attrs >> index & 1) && (float)attr.real == (float)declared->real;
    switch (attr.kind) {
    case PF_ATTR_BOOL:
        add_trait(to, attr.name, "", attr.integer ? "true" : "false");
        break;
    case PF_ATTR_INT:
        add_int(to, attr.name, attr.integer);
        break;
    case PF_ATTR_FLOAT:
        add_trait(to, attr.name, "", is_default ? "default" : real_class(attr.real));
        break;
    case PF_ATTR_DTYPE:
        add_trait(to, attr.name, "", dtype_class(to->cx, (pf_dtype)attr.integer));
        break;
    case PF_ATTR_STRING:
        add_trait(to, attr.name, "", string_class(&attr));
        break;
    case PF_ATTR_INTS:
        add_ints(to, attr.name, (pf_ints){attr.items, attr.len});
        break;
    case PF_ATTR_FLOATS:
        add_trait(to, attr.name, ".length", count_class((int64_t)attr.len, 1));
        break;
    case PF_ATTR_NONE:
        break;
    }
}

static void add_results(form *to)
{
    pf_ctx *cx = to->cx;
    const pf_schema *schema = pf_schema_of(cx, to->op);
    for (size_t position = 0; schema->result_count > 1 && position < schema->result_count; position++) {
        pf_range members = pf_results_at(cx, to->op, position);
        bool used = false;
        for (size_t i = 0; i < members.count; i++)
            used |= pf_use_count(cx, pf_result(cx, to->op, members.first + i)) > 0;
        add_trait(to, result_name(cx, to->op, position), ".used", used ? "true" : "false");
    }
    if (!pf_result_count(cx, to->op))
        return;
    pf_value first = pf_result(cx, to->op, 0);
    if (schema->result_lists)
        add_trait(to, "result", ".count", count_class((int64_t)pf_result_count(cx, to->op), 1));
    if (!schema->operand_count)
        add_trait(to, "result", ".dtype", dtype_of(cx, first));
    add_trait(to, "result", ".rank", rank_of(cx, first));
    add_trait(to, "result", ".shape", shape_of(cx, first));
}

bool is_only_a_parameter(pf_ctx *cx, pf_op op)
{
    for (pf_use use = pf_first_use(cx, pf_result(cx, op, 0)); use.id; use = pf_next_use(cx, use)) {
        size_t operand, position = 0;
        pf_op user = pf_user(cx, use, &operand);
        const pf_schema *schema = pf_schema_of(cx, user);
        while (schema && position + 1 < schema->operand_count &&
               pf_operands_at(cx, user, position + 1).first <= operand)
            position++;
        if (!schema || !is_index_parameter(operand_name(cx, user, position)))
            return false;
    }
    return true;
}

const char *form_of(pf_ctx *cx, pf_op op)
{
    /* An empty list of axes or sizes is written as an attribute of the op that takes it. */
    if (pf_op_is(cx, op, "constant") && strcmp(shape_of(cx, pf_result(cx, op, 0)), "empty") == 0 &&
        is_only_a_parameter(cx, op))
        return "";
    const pf_schema *schema = pf_schema_of(cx, op);
    form made;
    made.cx = cx, made.op = op, made.length = 0;
    for (size_t position = 0; position < schema->operand_count; position++)
        add_operand(&made, position);
    for (size_t i = 0; i < schema->attr_count; i++)
        add_attr(&made, i);
    add_results(&made);
    for (const op_trait *own = OP_TRAITS; own->ops; own++) {
        const char *value = has_word(own->ops, schema->def->name) ? own->value_of(cx, op) : NULL;
        if (value)
            add_trait(&made, own->name, "", value);
    }
    return pf_text(cx, "%.*s", (int)made.length, made.text);
}
