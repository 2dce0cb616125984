/* Converts types and attributes between JSON and the SDK's structs. Both 32-bit and 64-bit numbers are read
 * at any version. */
#include "kit/paddle/dtypes.h"
#include "pir.h"

#include <math.h>

pf_type decode_type(pf_ctx *cx, const json_t *type)
{
    const json_t *parts = json_object_get(type, "D"), *sizes = json_array_get(parts, 1);
    pf_dtype dtype = paddle_dtype_called(tag_of(json_array_get(parts, 0)))->dtype;
    bool array = has_tag(type, "1.t_dense_tensor_array");
    if (!array && !(has_tag(type, "0.t_dtensor") && dtype))
        return (pf_type){.kind = PF_OPAQUE, .rank = PF_UNKNOWN};
    int64_t dims[PF_MAX_RANK];
    bool sound = json_is_array(sizes);
    for (size_t axis = 0; axis < json_array_size(sizes) && axis < PF_MAX_RANK; axis++) {
        sound &= json_is_integer(json_array_get(sizes, axis));
        dims[axis] = json_integer_value(json_array_get(sizes, axis));
    }
    if (!sound)
        pf_fail(cx, "a tensor's sizes are not a list of integers");
    pf_type decoded = declared_type(cx, dtype, json_array_size(sizes), dims);
    decoded.kind = array ? PF_ARRAY : PF_TENSOR;
    return decoded;
}

static json_t *integers(const int64_t *at, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; list && i < count; i++)
        if (json_array_append_new(list, json_integer(at[i])) != 0) {
            json_decref(list);
            return NULL;
        }
    return list;
}

json_t *encode_type(const pf_type *type)
{
    if (type->kind == PF_OPAQUE)
        return json_pack("{s:s}", "#", "NULL");
    const char *element = paddle_dtype_of(type->dtype)->tag;
    json_t *dims = integers(type->dims, (size_t)type->rank);
    if (type->kind == PF_ARRAY)
        return json_pack("{s:s, s:[{s:s}, o, s]}", "#", "1.t_dense_tensor_array", "D", "#", element, dims,
                         "NCHW");
    return json_pack("{s:s, s:[{s:s}, o, s, [], i]}", "#", "0.t_dtensor", "D", "#", element, dims, "NCHW", 0);
}

static pf_attr decode_number(const json_t *attr)
{
    const json_t *data = json_is_object(attr) ? json_object_get(attr, "D") : attr;
    const char *special = json_string_value(json_object_get(attr, "VD"));
    if (has_tag(attr, "1.a_scalar"))
        data = json_array_size(data) == 2 ? json_array_get(data, 1) : NULL;
    if (special)
        return pf_float_attr("", *special == 'N' ? NAN : *special == '-' ? -INFINITY : INFINITY);
    if (json_is_boolean(data))
        return pf_bool_attr("", json_is_true(data));
    if (json_is_integer(data))
        return pf_int_attr("", json_integer_value(data));
    return json_is_real(data) ? pf_float_attr("", json_real_value(data)) : (pf_attr){0};
}

static pf_attr decode_list(pf_ctx *cx, const json_t *list)
{
    size_t count = json_array_size(list);
    int64_t *ints = pf_alloc(cx, count, sizeof *ints);
    double *floats = pf_alloc(cx, count, sizeof *floats);
    bool real = false;
    for (size_t i = 0; i < count; i++) {
        pf_attr item = decode_number(json_array_get(list, i));
        if (item.kind == PF_ATTR_NONE || !ints || !floats)
            return (pf_attr){0};
        real |= item.kind == PF_ATTR_FLOAT;
        ints[i] = item.integer;
        floats[i] = item.kind == PF_ATTR_FLOAT ? item.real : (double)item.integer;
    }
    return real ? pf_floats_attr("", floats, count) : pf_ints_attr("", ints, count);
}

static pf_attr decode_attr(pf_ctx *cx, const json_t *attr)
{
    const json_t *data = json_object_get(attr, "D");
    const char *text = json_string_value(data);
    if (json_is_array(data) && (has_tag(attr, "0.a_array") || has_tag(attr, "1.a_intarray")))
        return decode_list(cx, data);
    if (text && has_tag(attr, "1.a_dtype"))
        return strcmp(paddle_dtype_called(text)->name, text) == 0
                   ? pf_dtype_attr("", paddle_dtype_called(text)->dtype)
                   : (pf_attr){0};
    return text ? pf_string_attr("", text) : decode_number(attr);
}

attr_list decode_attrs(pf_ctx *cx, const json_t *op)
{
    attr_list attrs = {0};
    size_t i;
    const json_t *named;
    json_array_foreach(json_object_get(op, "A"), i, named) {
        pf_attr attr = decode_attr(cx, json_object_get(named, "AT"));
        if ((attr.name = json_string_value(json_object_get(named, "N"))))
            PUSH(cx, attrs, attr);
    }
    return attrs;
}

static json_t *encode_number(pf_ctx *cx, file_type type, pf_attr number)
{
    const char *tag = type == FILE_I32   ? "0.a_i32"
                      : type == FILE_I64 ? "0.a_i64"
                      : type == FILE_F32 ? "0.a_f32"
                                         : "0.a_f64";
    double real = type == FILE_F32 ? (float)number.real : number.real;
    if (type == FILE_I32 && number.integer != (int32_t)number.integer)
        pf_fail(cx, "attribute %s holds %lld, which does not fit in 32 bits", number.name,
                (long long)number.integer);
    if (type == FILE_I32 || type == FILE_I64)
        return json_pack("{s:s, s:I}", "#", tag, "D", (json_int_t)number.integer);
    if (!isfinite(real)) /* Paddle writes "NaN", and reads only "NAN" */
        return json_pack("{s:s, s:s}", "#", tag, "VD", isnan(real) ? "NAN" : real < 0 ? "-INF" : "INF");
    return json_pack("{s:s, s:f}", "#", tag, "D", real);
}

static json_t *encode_list(pf_ctx *cx, file_type item_type, const pf_attr *list)
{
    json_t *items = json_array();
    for (size_t i = 0; i < list->len; i++) {
        pf_attr item = item_type <= FILE_I64 ? pf_int_attr(list->name, ((const int64_t *)list->items)[i])
                                             : pf_float_attr(list->name, ((const double *)list->items)[i]);
        if (json_array_append_new(items, encode_number(cx, item_type, item)) != 0)
            pf_fail(cx, "out of memory");
    }
    return json_pack("{s:s, s:o}", "#", "0.a_array", "D", items);
}

static json_t *encode_value(pf_ctx *cx, file_type type, const pf_attr *value)
{
    switch (type) {
    case FILE_BOOL:
        return json_pack("{s:s, s:b}", "#", "0.a_bool", "D", value->integer != 0);
    case FILE_STRING:
        return json_pack("{s:s, s:s%}", "#", "0.a_str", "D", (const char *)value->items, value->len);
    case FILE_DTYPE:
        return json_pack("{s:s, s:s}", "#", "1.a_dtype", "D",
                         paddle_dtype_of((pf_dtype)value->integer)->name);
    case FILE_PLACE:
        return json_pack("{s:s, s:[i, i, s]}", "#", "1.a_place", "D", (int)value->integer, 0, "");
    case FILE_INTARRAY:
        return json_pack("{s:s, s:o}", "#", "1.a_intarray", "D", integers(value->items, value->len));
    default:
        return type >= FILE_I32S ? encode_list(cx, type - FILE_I32S + FILE_I32, value)
                                 : encode_number(cx, type, *value);
    }
}

json_t *encode_attr(pf_ctx *cx, file_attr attr, int64_t version)
{
    attr.value.name = attr.name;
    bool wide = attr.wide_from && version >= attr.wide_from;
    return json_pack("{s:o, s:s}", "AT", encode_value(cx, attr.type + wide, &attr.value), "N", attr.name);
}
