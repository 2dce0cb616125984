/* Converts attributes between a file's op and the graph's, as an op mapping says. */
#include "kit/mappings/op_mappings.h"
#include "kit/paddle/dtypes.h"

#include <math.h>

/* Paddle's predictor saves some attributes twice, and the last one counts. */
pf_attr *find_attr(attr_list attrs, const char *name)
{
    for (size_t i = attrs.len; i--;)
        if (attrs.at[i].name[0] == name[0] && strcmp(attrs.at[i].name, name) == 0)
            return &attrs.at[i];
    return NULL;
}

pf_attr_kind kind_of_file_type(file_type type)
{
    static const pf_attr_kind KINDS[] = {
        [FILE_BOOL] = PF_ATTR_BOOL,   [FILE_STRING] = PF_ATTR_STRING, [FILE_DTYPE] = PF_ATTR_DTYPE,
        [FILE_PLACE] = PF_ATTR_INT,   [FILE_INTARRAY] = PF_ATTR_INTS, [FILE_I32] = PF_ATTR_INT,
        [FILE_I64] = PF_ATTR_INT,     [FILE_F32] = PF_ATTR_FLOAT,     [FILE_F64] = PF_ATTR_FLOAT,
        [FILE_I32S] = PF_ATTR_INTS,   [FILE_I64S] = PF_ATTR_INTS,     [FILE_F32S] = PF_ATTR_FLOATS,
        [FILE_F64S] = PF_ATTR_FLOATS,
    };
    return KINDS[type];
}

bool convert_attr(pf_ctx *cx, pf_attr *attr, pf_attr_kind kind)
{
    bool integer = attr->kind == PF_ATTR_BOOL || attr->kind == PF_ATTR_INT;
    if (attr->kind == kind)
        return true;
    if (integer && kind == PF_ATTR_BOOL)
        *attr = pf_bool_attr(attr->name, attr->integer != 0);
    else if (integer && kind == PF_ATTR_INT)
        *attr = pf_int_attr(attr->name, attr->integer);
    else if (integer && kind == PF_ATTR_FLOAT)
        *attr = pf_float_attr(attr->name, (double)attr->integer);
    else if (integer && kind == PF_ATTR_DTYPE &&
             (attr->integer == -1 || paddle_dtype_coded(attr->integer)->dtype))
        *attr = pf_dtype_attr(attr->name, paddle_dtype_coded(attr->integer)->dtype);
    else if (integer && kind == PF_ATTR_INTS)
        *attr = pf_ints_attr(attr->name, scratch_copy(cx, &attr->integer, sizeof attr->integer), 1);
    else if (attr->kind == PF_ATTR_FLOAT && kind == PF_ATTR_INT && fabs(attr->real) < 0x1p31 &&
             attr->real == trunc(attr->real))
        *attr = pf_int_attr(attr->name, (int64_t)attr->real);
    else if (attr->kind == PF_ATTR_FLOAT && kind == PF_ATTR_FLOATS)
        *attr = pf_floats_attr(attr->name, scratch_copy(cx, &attr->real, sizeof attr->real), 1);
    else if (attr->kind == PF_ATTR_FLOATS && kind == PF_ATTR_FLOAT && attr->len <= 1)
        *attr = pf_float_attr(attr->name, attr->len ? *(const double *)attr->items : 0);
    else if (attr->kind >= PF_ATTR_INTS && kind >= PF_ATTR_INTS && attr->len == 0)
        attr->kind = kind;
    return attr->kind == kind && !pf_check(cx);
}

bool attrs_equal(const pf_attr *a, const pf_attr *b)
{
    size_t size = a->len * (a->kind == PF_ATTR_STRING ? 1 : sizeof(int64_t));
    return a->kind == b->kind && a->integer == b->integer && (float)a->real == (float)b->real &&
           a->len == b->len && (!size || memcmp(a->items, b->items, size) == 0);
}

static bool fuses_work(const pf_attr *attr)
{
    static const char SWITCHES[] =
        "act_type fuse_activation fuse_relu fuse_brelu fuse_with_relu fuse_residual_connection "
        "fuse_relu_before_depthwise_conv fused_output_scale";
    bool is_set = attr->integer || attr->len || (attr->real != 0 && attr->real != 1);
    return is_set && (*attr->name == 'f' || *attr->name == 'a') &&
           (has_word(SWITCHES, attr->name) ||
            (attr->kind == PF_ATTR_INTS && strncmp(attr->name, "fused_", strlen("fused_")) == 0));
}

bool has_unmapped_fusion(const op_mapping *mapping, attr_list in_file)
{
    for (size_t i = 0; i < in_file.len; i++) {
        bool is_lost = fuses_work(&in_file.at[i]);
        for (size_t j = 0; is_lost && j < mapping->attrs.len; j++)
            is_lost = strcmp(mapping->attrs.at[j].file.name, in_file.at[i].name) != 0;
        if (is_lost)
            return true;
    }
    return false;
}

bool read_mapped_attrs(pf_ctx *cx, const op_mapping *mapping, attr_list in_file, attr_list *attrs)
{
    attrs->len = 0;
    for (const attr_mapping *attr = mapping->attrs.at; attr && attr < mapping->attrs.at + mapping->attrs.len;
         attr++) {
        const pf_attr *given =
            attr->role == ATTR_IMPLIED ? &attr->file.value : find_attr(in_file, attr->file.name);
        if (!given && attr->declared &&
            mapping->schema->required_attrs >> (attr->declared - mapping->schema->attrs) & 1)
            return false;
        if (!given || attr->role == ATTR_WRITTEN)
            continue;
        pf_attr value = *given;
        if (!convert_attr(cx, &value, attr->declared ? attr->declared->kind : attr->file.value.kind))
            return false;
        if (!attr->declared && !attrs_equal(&value, &attr->file.value))
            return false;
        if (!attr->declared || (attr->role == ATTR_IMPLIED && attrs_equal(&value, attr->declared)))
            continue;
        value.name = attr->declared->name;
        PUSH(cx, *attrs, value);
    }
    return !pf_check(cx);
}

void add_list_counts(pf_ctx *cx, attr_list *attrs, const char *name, uint32_t lists, const int64_t *lengths)
{
    LIST(int64_t) counts = {0};
    for (uint32_t left = lists & (lists - 1) ? lists : 0; left; left &= left - 1)
        PUSH(cx, counts, lengths[__builtin_ctz(left)]);
    if (counts.len)
        PUSH(cx, *attrs, pf_ints_attr(name, counts.at, counts.len));
}

file_attr_list map_attrs(pf_ctx *cx, const op_mapping *mapping, pf_op op)
{
    file_attr_list attrs = {0};
    for (const attr_mapping *attr = mapping->attrs.at; attr && attr < mapping->attrs.at + mapping->attrs.len;
         attr++) {
        file_attr written = attr->file;
        if (attr->role == ATTR_OWN)
            written.value = pf_attr_of(cx, op, attr->declared->name);
        if (attr->role == ATTR_OWN && !convert_attr(cx, &written.value, kind_of_file_type(written.type)))
            pf_fail(cx, "attribute %s does not fit its type in the file", attr->declared->name);
        if (attr->role != ATTR_IMPLIED && !pf_check(cx))
            PUSH(cx, attrs, written);
    }
    return attrs;
}

void note_unmapped(pf_ctx *cx, name_list *kinds, pf_op op)
{
    for (size_t i = 0; i < kinds->len; i++)
        if (pf_op_is(cx, op, kinds->at[i]))
            return;
    PUSH(cx, *kinds, pf_op_name(cx, op));
}

pf_status fail_on_unmapped(pf_ctx *cx, name_list kinds, const char *format)
{
    const char *list = "";
    for (size_t i = 0; i < kinds.len; i++)
        list = pf_text(cx, "%s%s%s", list, i ? ", " : "", kinds.at[i]);
    return kinds.len ? pf_fail(cx, "the %s format has no way to say these ops: %s", format, list)
                     : pf_check(cx);
}
