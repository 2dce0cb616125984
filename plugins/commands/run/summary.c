#include "summary.h"

#include <math.h>
#include <pf_report.h>

typedef struct {
    size_t count, nans, infinities;
    double least, most; /* of the finite elements */
} census;

static census census_of(pf_ctx *cx, const pf_tensor *tensor)
{
    pf_dtype dtype = tensor->type.dtype;
    census found = {pf_is_float(dtype) || pf_is_integer(dtype) ? (size_t)pf_element_count(&tensor->type) : 0,
                    .least = INFINITY, .most = -INFINITY};
    for (size_t i = 0; i < found.count; i++) {
        double number = dtype == PF_F32 ? ((const float *)tensor->data)[i] : pf_get_float(cx, tensor, i);
        if (number >= found.least && number <= found.most)
            continue;
        found.nans += isnan(number) != 0;
        found.infinities += isinf(number) != 0;
        found.least = number < found.least && isfinite(number) ? number : found.least;
        found.most = number > found.most && isfinite(number) ? number : found.most;
    }
    return found;
}

const char *summary_of(pf_ctx *cx, const pf_tensor *tensor)
{
    enum { FEW = 8 };
    census found = census_of(cx, tensor);
    const char *text = "";
    for (size_t i = 0; found.count <= FEW && i < found.count; i++)
        text = pf_text(cx, "%s %.6g", text, pf_get_float(cx, tensor, i));
    if (found.count > FEW && found.least <= found.most)
        text = pf_text(cx, " from %.6g to %.6g", found.least, found.most);
    if (found.nans)
        text = pf_text(cx, "%s%s %zu of %zu are NaN", text, *text ? "," : "", found.nans, found.count);
    if (found.infinities)
        text = pf_text(cx, "%s%s %zu of %zu are infinite", text, *text ? "," : "", found.infinities,
                       found.count);
    return text;
}

json_t *json_of_ports(pf_ctx *cx, port_list ports, const pf_tensor *tensors)
{
    json_t *list = json_array();
    for (size_t i = 0; i < ports.len; i++) {
        json_t *tensor = pf_json_tensor(ports.at[i].name, &tensors[i].type);
        if (tensors[i].offsets.len)
            json_object_set_new(tensor, "lod", pf_json_offsets(tensors[i].offsets));
        if (pf_is_float(tensors[i].type.dtype)) {
            census found = census_of(cx, &tensors[i]);
            json_object_set_new(tensor, "nan", json_integer((json_int_t)found.nans));
            json_object_set_new(tensor, "infinite", json_integer((json_int_t)found.infinities));
        }
        json_array_append_new(list, tensor);
    }
    return list;
}
