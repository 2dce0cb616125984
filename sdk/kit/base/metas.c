/* Each field of a meta is stored with one pf_set_note. */
#include "kit/base/metas.h"

#include <math.h>

pf_status set_meta(pf_ctx *cx, pf_value value, const tensor_meta *meta)
{
    const statistics *stats = &meta->stats;
    const pf_type *type = &meta->example.type;
    pf_set_note(cx, value,
                pf_floats_attr("statistics", (double[]){stats->min, stats->max, stats->mean, stats->std}, 4));
    if (meta->original_name)
        pf_set_note(cx, value, pf_string_attr("original_name", meta->original_name));
    if (meta->listed)
        pf_set_note(cx, value, pf_bool_attr("listed", true));
    if (type->dtype)
        pf_set_note(cx, value, pf_ints_attr(PF_EXAMPLE_SHAPE, type->dims, (size_t)type->rank));
    if (type->dtype && meta->example.data)
        pf_set_note(cx, value,
                    (pf_attr){PF_EXAMPLE, PF_ATTR_STRING, .items = meta->example.data, pf_byte_count(type)});
    return pf_check(cx);
}

bool get_meta(pf_ctx *cx, pf_value value, tensor_meta *meta)
{
    pf_attr stats = pf_note(cx, value, "statistics"), name = pf_note(cx, value, "original_name"),
            shape = pf_note(cx, value, PF_EXAMPLE_SHAPE), elements = pf_note(cx, value, PF_EXAMPLE);
    *meta = (tensor_meta){
        name.kind ? name.items : NULL, {NAN, NAN, NAN, NAN}, pf_note(cx, value, "listed").integer};
    if (stats.len == 4)
        memcpy(&meta->stats, stats.items, sizeof meta->stats);
    if (shape.kind)
        meta->example = (pf_tensor){pf_tensor_type(pf_type_of(cx, value).dtype, (int)shape.len, shape.items),
                                    elements.kind ? (void *)elements.items : NULL};
    return stats.len == 4;
}

static inline double element(pf_ctx *cx, const pf_tensor *tensor, size_t i)
{
    return tensor->type.dtype == PF_F32 ? ((const float *)tensor->data)[i] : pf_get_float(cx, tensor, i);
}

statistics statistics_of(pf_ctx *cx, const pf_tensor *tensor)
{
    bool numeric = pf_is_float(tensor->type.dtype) || pf_is_integer(tensor->type.dtype);
    size_t count = numeric && tensor->data ? (size_t)pf_element_count(&tensor->type) : 0, finite = 0;
    double least = INFINITY, most = -INFINITY, sum = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        double number = element(cx, tensor, i);
        if (!isfinite(number))
            continue;
        least = number < least ? number : least;
        most = number > most ? number : most;
        sum += number;
        finite++;
    }
    if (!finite)
        return (statistics){NAN, NAN, NAN, NAN};
    double mean = sum / (double)finite;
    for (size_t i = 0; i < count; i++) {
        double deviation = element(cx, tensor, i) - mean;
        squares += isfinite(deviation) ? deviation * deviation : 0;
    }
    return (statistics){least, most, mean, sqrt(squares / (double)finite)};
}

pf_status set_position(pf_ctx *cx, pf_op op, size_t position)
{
    return pf_result_count(cx, op)
               ? pf_set_note(cx, pf_result(cx, op, 0), pf_int_attr("position", (int64_t)position))
               : pf_check(cx);
}

int64_t position_of(pf_ctx *cx, pf_op op)
{
    pf_attr position = pf_result_count(cx, op) ? pf_note(cx, pf_result(cx, op, 0), "position") : (pf_attr){0};
    return position.kind == PF_ATTR_INT ? position.integer : PF_UNKNOWN;
}
