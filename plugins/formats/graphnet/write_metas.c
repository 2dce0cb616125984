/* Writes a tensor's meta class: the one that it was read with, or else one computed from its elements. */
#include "kit/base/metas.h"
#include "kit/paddle/dtypes.h"
#include "sample.h"

#include <math.h>

/* GraphNet makes a dynamic dimension 1, which suits a batch and little else, so exact sizes are written. */
static pf_type exact_type(pf_ctx *cx, pf_value value, const pf_type *example)
{
    pf_type type = pf_type_of(cx, value);
    if (type.rank == PF_UNKNOWN && example->dtype)
        return *example;
    bool fits = example->dtype && example->rank == type.rank, open = type.rank == PF_UNKNOWN;
    for (int axis = 0; axis < type.rank; axis++) {
        open |= type.dims[axis] < 0 && !fits && axis > 0;
        type.dims[axis] = type.dims[axis] >= 0 ? type.dims[axis] : fits ? example->dims[axis] : 1;
    }
    if (open)
        pf_fail(cx, "it is %s, and a sample has exact sizes; give them with --input-shape",
                pf_type_text(cx, pf_type_of(cx, value)));
    return type;
}

static void write_field(pf_ctx *cx, const char *name, pf_attr value)
{
    emit(cx, "    %s = %s\n", name, python_literal(cx, value));
}

static void write_bound(pf_ctx *cx, const char *name, double number, bool integer)
{
    if (isnan(number))
        return;
    write_field(cx, name,
                integer ? pf_int_attr("", number >= 0x1p63 ? INT64_MAX : (int64_t)fmax(number, -0x1p63))
                        : pf_float_attr("", number));
}

static void write_statistics(pf_ctx *cx, statistics of, pf_dtype dtype, bool drawn_as_nan)
{
    bool integer = dtype == PF_I32 || dtype == PF_I64 || dtype == PF_BOOL;
    write_bound(cx, "min_val", of.min, integer);
    write_bound(cx, "max_val", of.max, integer);
    if (drawn_as_nan || (!integer && !isnan(of.mean) && !isnan(of.std))) {
        write_field(cx, "mean", pf_float_attr("", of.mean));
        write_field(cx, "std", pf_float_attr("", of.std));
    }
}

/* Integers with no known range are given 0 and 1, which are valid indices into any table. */
static tensor_meta meta_of(pf_ctx *cx, pf_value value, pf_tensor *elements)
{
    tensor_meta meta;
    bool given = get_meta(cx, value, &meta);
    if (!pf_known(cx, value, elements))
        *elements = meta.example;
    if (!given && elements->data) {
        meta.stats = statistics_of(cx, elements);
        meta.listed = pf_element_count(&elements->type) <= MOST_LISTED_ELEMENTS;
    } else if (!given && pf_is_integer(pf_type_of(cx, value).dtype)) {
        meta.stats = (statistics){0, 1, NAN, NAN};
    }
    return meta;
}

void write_meta(pf_ctx *cx, pf_value value, const char *name)
{
    pf_tensor elements;
    tensor_meta meta = meta_of(cx, value, &elements);
    pf_op source = pf_producer(cx, value);
    bool input = pf_op_is(cx, source, "input");
    const char *own = input ? pf_attr_string(cx, source, "name") : pf_name(cx, value),
               *original = meta.original_name ? meta.original_name : own;
    pf_type type = exact_type(cx, value, &elements.type);
    if (type.kind != PF_TENSOR || (!pf_is_float(type.dtype) && !pf_is_integer(type.dtype)))
        pf_fail(cx, "it is %s, and a sample can draw only integers, floats and bools",
                pf_type_text(cx, type));
    if (input && pf_attr_int(cx, source, "lod_level"))
        pf_fail(cx, "it holds sequences, and a sample has no offsets");
    if (pf_locate_error(cx, "%s %s", input ? "input" : "weight", own))
        return;
    emit(cx, "class Program_weight_tensor_%s:\n", name);
    write_field(cx, "name", pf_string_attr("", name));
    write_field(cx, "original_name", pf_string_attr("", *original ? original : name));
    write_field(cx, "shape", pf_ints_attr("", type.dims, (size_t)type.rank));
    write_field(cx, "dtype", pf_string_attr("", paddle_dtype_of(type.dtype)->name));
    if (meta.listed && elements.data && pf_element_count(&elements.type) == pf_element_count(&type)) {
        emit(cx, "    data = [%s]\n", python_elements(cx, &elements));
    } else {
        write_statistics(cx, meta.stats, type.dtype, pf_note(cx, value, NAN_NOTE).kind);
        emit(cx, "    data = None\n");
    }
}

pf_status check_exact_sizes(pf_ctx *cx)
{
    bool narrowed = false;
    PF_EACH_OP(cx, op, pf_body(cx)) {
        if (!pf_op_is(cx, op, "input"))
            continue;
        pf_value value = pf_result(cx, op, 0);
        pf_tensor elements;
        meta_of(cx, value, &elements);
        pf_type declared = pf_type_of(cx, value);
        if (pf_element_count(&declared) < 0)
            narrowed = !pf_set_type(cx, value, exact_type(cx, value, &elements.type));
    }
    PF_EACH_OP(cx, op, pf_body(cx))
        if (narrowed && pf_schema_of(cx, op) && pf_operand_count(cx, op))
            pf_infer(cx, op);
    return pf_locate_error(cx,
                           "a sample has exact sizes, and a batch of 1 unless --input-shape gives another");
}
