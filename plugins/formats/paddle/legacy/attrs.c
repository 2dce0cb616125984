/* Converts attributes between their protobuf messages and pf_attr. */
#include "kit/paddle/dtypes.h"
#include "program.h"

static pf_attr decode_scalar(const char *name, const Pb__Scalar *scalar)
{
    if (!scalar || scalar->type < SCALAR_FLAG || scalar->type > SCALAR_REAL)
        return (pf_attr){.name = name};
    if (scalar->type == SCALAR_REAL)
        return pf_float_attr(name, scalar->real);
    return pf_int_attr(name, scalar->type == SCALAR_FLAG ? scalar->flag : scalar->integer);
}

static pf_attr decode_list(pf_ctx *cx, const Pb__Attr *attr, size_t count)
{
    int64_t *ints = pf_alloc(cx, count, sizeof *ints);
    double *floats = pf_alloc(cx, count, sizeof *floats);
    bool real = attr->type == TYPE_F32S;
    if (!ints || !floats)
        return (pf_attr){.name = attr->name};
    for (size_t i = 0; i < count; i++) {
        pf_attr item = attr->type == TYPE_F32S    ? pf_float_attr("", attr->f32s[i])
                       : attr->type == TYPE_I32S  ? pf_int_attr("", attr->i32s[i])
                       : attr->type == TYPE_FLAGS ? pf_int_attr("", attr->flags[i])
                                                  : decode_scalar("", attr->scalars[i]);
        if (item.kind == PF_ATTR_NONE)
            return (pf_attr){.name = attr->name};
        real |= item.kind == PF_ATTR_FLOAT;
        ints[i] = item.integer;
        floats[i] = item.kind == PF_ATTR_FLOAT ? item.real : (double)item.integer;
    }
    return real ? pf_floats_attr(attr->name, floats, count) : pf_ints_attr(attr->name, ints, count);
}

static pf_attr decode_attr(pf_ctx *cx, const Pb__Attr *attr)
{
    switch (attr->type) {
    case TYPE_FLAG:
        return pf_bool_attr(attr->name, attr->flag);
    case TYPE_I32:
    case TYPE_I64:
        return pf_int_attr(attr->name, attr->type == TYPE_I32 ? attr->i32 : attr->i64);
    case TYPE_F32:
    case TYPE_F64:
        return pf_float_attr(attr->name, attr->type == TYPE_F32 ? attr->f32 : attr->f64);
    case TYPE_SCALAR:
        return decode_scalar(attr->name, attr->scalar);
    case TYPE_TEXT:
        return pf_string_attr(
            attr->name, attr->text.len ? pf_text(cx, "%.*s", (int)attr->text.len, attr->text.data) : "");
    case TYPE_I64S:
        return pf_ints_attr(attr->name, attr->i64s, attr->n_i64s);
    case TYPE_F64S:
        return pf_floats_attr(attr->name, attr->f64s, attr->n_f64s);
    case TYPE_I32S:
        return decode_list(cx, attr, attr->n_i32s);
    case TYPE_F32S:
        return decode_list(cx, attr, attr->n_f32s);
    case TYPE_FLAGS:
        return decode_list(cx, attr, attr->n_flags);
    case TYPE_SCALARS:
        return decode_list(cx, attr, attr->n_scalars);
    default:
        return (pf_attr){.name = attr->name};
    }
}

attr_list decode_attrs(pf_ctx *cx, const Pb__Op *op)
{
    attr_list attrs = {pf_alloc(cx, op->n_attrs, sizeof(pf_attr)), 0, 0};
    for (; attrs.at && attrs.len < op->n_attrs; attrs.capacity = ++attrs.len)
        attrs.at[attrs.len] = decode_attr(cx, op->attrs[attrs.len]);
    return attrs;
}

Pb__Attr *put_attr(pf_ctx *cx, Pb__Op *op, const char *name, int type)
{
    Pb__Attr *attr = attr_named(op, name);
    if (!attr && (attr = new_message(cx, &pb__attr__descriptor)))
        append_pointer(cx, &op->attrs, &op->n_attrs, attr);
    if (attr) {
        pb__attr__init(attr);
        attr->name = (char *)name;
        attr->type = type;
    }
    return attr;
}

static int32_t narrowed(pf_ctx *cx, const char *name, int64_t number)
{
    if (number != (int32_t)number)
        pf_fail(cx, "attribute %s holds %lld, which does not fit in 32 bits", name, (long long)number);
    return (int32_t)number;
}

static void encode_list(pf_ctx *cx, Pb__Attr *attr, const pf_attr *list)
{
    if (attr->type == TYPE_I64S) {
        attr->i64s = (int64_t *)list->items;
        attr->n_i64s = list->len;
    } else if (attr->type == TYPE_F64S) {
        attr->f64s = (double *)list->items;
        attr->n_f64s = list->len;
    } else if (attr->type == TYPE_I32S && (attr->i32s = pf_alloc(cx, list->len, sizeof *attr->i32s))) {
        for (; attr->n_i32s < list->len; attr->n_i32s++)
            attr->i32s[attr->n_i32s] = narrowed(cx, attr->name, ((const int64_t *)list->items)[attr->n_i32s]);
    } else if ((attr->f32s = pf_alloc(cx, list->len, sizeof *attr->f32s))) {
        for (; attr->n_f32s < list->len; attr->n_f32s++)
            attr->f32s[attr->n_f32s] = (float)((const double *)list->items)[attr->n_f32s];
    }
}

void encode_attr(pf_ctx *cx, Pb__Op *op, file_attr given)
{
    static const int TYPES[] = {
        [FILE_BOOL] = TYPE_FLAG, [FILE_STRING] = TYPE_TEXT,   [FILE_DTYPE] = TYPE_I32,
        [FILE_PLACE] = TYPE_I32, [FILE_INTARRAY] = TYPE_I64S, [FILE_I32] = TYPE_I32,
        [FILE_I64] = TYPE_I64,   [FILE_F32] = TYPE_F32,       [FILE_F64] = TYPE_F64,
        [FILE_I32S] = TYPE_I32S, [FILE_I64S] = TYPE_I64S,     [FILE_F32S] = TYPE_F32S,
        [FILE_F64S] = TYPE_F64S,
    };
    Pb__Attr *attr = put_attr(cx, op, given.name, TYPES[given.type]);
    const pf_attr *value = &given.value;
    if (!attr)
        return;
    attr->has_flag = attr->type == TYPE_FLAG;
    attr->has_text = attr->type == TYPE_TEXT;
    attr->has_i32 = attr->type == TYPE_I32;
    attr->has_i64 = attr->type == TYPE_I64;
    attr->has_f32 = attr->type == TYPE_F32;
    attr->has_f64 = attr->type == TYPE_F64;
    attr->flag = value->integer != 0;
    attr->text = (ProtobufCBinaryData){value->len, (uint8_t *)value->items};
    attr->i64 = given.type == FILE_DTYPE ? paddle_dtype_of((pf_dtype)value->integer)->code : value->integer;
    attr->i32 = attr->has_i32 ? narrowed(cx, given.name, attr->i64) : 0;
    attr->f32 = (float)(attr->f64 = value->real);
    if (kind_of_file_type(given.type) >= PF_ATTR_INTS)
        encode_list(cx, attr, value);
}
