/* Reads the meta files, and fills each tensor with random numbers as GraphNet does: all from one stream,
 * weights first. */
#include "kit/base/metas.h"
#include "kit/paddle/dtypes.h"
#include "numpy_random.h"
#include "sample.h"

#include <math.h>
#include <pf_files.h>
#include <unistd.h>

enum { SEED = 123, USUAL_MIN = 0, USUAL_MAX = 2 };

/* NULL if the class lacks the field, or it is None. */
static const py_node *field_of(pf_ctx *cx, const py_node *class, const char *name)
{
    for (size_t i = class->parts.len; i--;) {
        const py_node *field = class->parts.at[i];
        if (field->kind == PY_ASSIGN && strcmp(dotted_name(cx, field->parts.at[0]), name) == 0) {
            const py_node *value = field->parts.at[1];
            return value->kind == PY_LITERAL && !value->literal.kind ? NULL : value;
        }
    }
    return NULL;
}

static const char *text_field(pf_ctx *cx, const py_node *class, const char *name)
{
    const py_node *value = field_of(cx, class, name);
    if (value && value->literal.kind != PF_ATTR_STRING)
        pf_fail(cx, "its %s is not a string", name);
    return value && !pf_check(cx) ? value->literal.items : NULL;
}

static pf_attr number_in(pf_ctx *cx, const py_node *value, const char *what)
{
    pf_attr number = literal_of(cx, value);
    if (number.kind != PF_ATTR_BOOL && number.kind != PF_ATTR_INT && number.kind != PF_ATTR_FLOAT)
        pf_fail(cx, "line %d: expected a number for its %s", value->line, what);
    return number;
}

static pf_attr number_field(pf_ctx *cx, const py_node *class, const char *name)
{
    const py_node *value = field_of(cx, class, name);
    return value ? number_in(cx, value, name) : (pf_attr){0};
}

static double real_or(pf_attr number, double fallback)
{
    return number.kind == PF_ATTR_FLOAT ? number.real : number.kind ? (double)number.integer : fallback;
}

static int64_t integer_or(pf_ctx *cx, pf_attr number, int64_t fallback)
{
    if (number.kind == PF_ATTR_FLOAT && !(fabs(number.real) < 0x1p63)) {
        pf_fail(cx, "%g is no bound for integers", number.real);
        return fallback;
    }
    return number.kind == PF_ATTR_FLOAT ? (int64_t)number.real : number.kind ? number.integer : fallback;
}

static bool is_sequence(const py_node *node)
{
    return node->kind == PY_LIST || node->kind == PY_TUPLE;
}

static pf_type type_of_class(pf_ctx *cx, const py_node *class)
{
    const py_node *shape = field_of(cx, class, "shape");
    const char *name = text_field(cx, class, "dtype");
    pf_dtype dtype = name ? paddle_dtype_called(name)->dtype : PF_F32;
    if (!pf_is_float(dtype) && !pf_is_integer(dtype))
        pf_fail(cx, "its dtype is '%s', and only integers, floats and bools can be drawn", name);
    if (shape && !is_sequence(shape))
        pf_fail(cx, "its shape is not a list");
    LIST(int64_t) dims = {0};
    for (size_t i = 0; shape && i < shape->parts.len; i++) {
        const py_node *size = shape->parts.at[i];
        if (size->kind != PY_LITERAL || (size->literal.kind && size->literal.kind != PF_ATTR_INT) ||
            size->literal.integer < 0)
            pf_fail(cx, "its shape may hold only sizes and None");
        PUSH(cx, dims, size->literal.kind ? size->literal.integer : 1);
    }
    return declared_type(cx, dtype, dims.len, dims.at);
}

/* Limits the total size, since a few characters of a meta file can ask for any number of elements. */
static pf_status take_memory(pf_ctx *cx, const pf_type *type, double *bytes_left)
{
    double count = (double)pf_element_count(type);
    *bytes_left -= count * (double)pf_dtype_size(type->dtype);
    return count < 0 || *bytes_left < 0
               ? pf_fail(cx, "%s, with the tensors before it, is more than this machine's memory holds",
                         pf_type_text(cx, *type))
               : pf_check(cx);
}

static void copy_listed(pf_ctx *cx, const py_node *data, const pf_tensor *tensor)
{
    const py_node *const *items = is_sequence(data) ? data->parts.at : &data;
    size_t count = is_sequence(data) ? data->parts.len : 1;
    if ((int64_t)count != pf_element_count(&tensor->type))
        pf_fail(cx, "its data has %zu elements, which do not fill %s", count, pf_type_text(cx, tensor->type));
    for (size_t i = 0; i < count && !pf_check(cx); i++) {
        pf_attr number = number_in(cx, items[i], "data");
        number.kind == PF_ATTR_FLOAT ? pf_put_float(cx, tensor, i, number.real)
                                     : pf_put_int(cx, tensor, i, number.integer);
    }
}

static void draw_integers(pf_ctx *cx, numpy_random *source, int64_t low, int64_t high,
                          const pf_tensor *tensor)
{
    size_t count = (size_t)pf_element_count(&tensor->type);
    if (count && low > high)
        pf_fail(cx, "its min_val is above its max_val");
    for (size_t i = 0; i < count && !pf_check(cx); i++)
        pf_put_int(cx, tensor, i, numpy_integer(source, low, high));
}

static void draw_reals(pf_ctx *cx, numpy_random *source, statistics of, bool normal, const pf_tensor *tensor)
{
    pf_dtype dtype = tensor->type.dtype;
    size_t count = (size_t)pf_element_count(&tensor->type);
    if (!normal && !isfinite(of.max - of.min))
        pf_fail(cx, "nothing can be drawn evenly from %g to %g", of.min, of.max);
    for (size_t i = 0; i < count; i++) {
        double number = normal ? numpy_normal(source) * of.std * 0.2 + of.mean
                               : of.min + (of.max - of.min) * numpy_fraction(source);
        number = normal && (number < of.min || isnan(of.min)) ? of.min : number;
        number = normal && (number > of.max || isnan(of.max)) ? of.max : number;
        if (dtype == PF_F32)
            ((float *)tensor->data)[i] = (float)number;
        else /* Paddle rounds to float32 before it rounds to a narrower type */
            pf_put_float(cx, tensor, i, pf_is_float(dtype) && dtype != PF_F64 ? (float)number : number);
    }
}

/* Fills the tensor, and returns the statistics that its class gives. */
static tensor_meta fill(pf_ctx *cx, const py_node *class, numpy_random *source, pf_value value,
                        const pf_tensor *tensor)
{
    const py_node *data = field_of(cx, class, "data");
    pf_attr min = number_field(cx, class, "min_val"), max = number_field(cx, class, "max_val"),
            mean = number_field(cx, class, "mean"), std = number_field(cx, class, "std");
    statistics said = {real_or(min, NAN), real_or(max, NAN), real_or(mean, NAN), real_or(std, NAN)};
    pf_dtype dtype = tensor->type.dtype;
    if (mean.kind && std.kind && (isnan(said.mean) || isnan(said.std)))
        pf_set_note(cx, value, pf_bool_attr(NAN_NOTE, true));
    if (data)
        copy_listed(cx, data, tensor);
    else if (dtype == PF_BOOL)
        draw_integers(cx, source, 0, 1, tensor);
    else if (dtype == PF_I32 || dtype == PF_I64)
        draw_integers(cx, source, integer_or(cx, min, USUAL_MIN), integer_or(cx, max, USUAL_MAX), tensor);
    else
        draw_reals(cx, source,
                   (statistics){real_or(min, USUAL_MIN), real_or(max, USUAL_MAX), said.mean, said.std},
                   mean.kind && std.kind, tensor);
    return (tensor_meta){text_field(cx, class, "original_name"), data ? statistics_of(cx, tensor) : said,
                         data};
}

/* Without a `source`, only listed elements are filled in. */
static pf_value make_tensor(pf_ctx *cx, const py_node *class, bool weight, numpy_random *source,
                            double *bytes_left)
{
    const char *name = text_field(cx, class, "name");
    pf_tensor tensor = {type_of_class(cx, class)};
    if (!name)
        pf_fail(cx, "it has no name");
    bool is_skipped = !source && !field_of(cx, class, "data");
    if ((!is_skipped && take_memory(cx, &tensor.type, bytes_left)) || !name)
        return (pf_value){0};
    pf_attr name_attr = pf_string_attr("name", name);
    pf_value value = !weight      ? pf_result(cx, pf_create(cx, "input", NULL, 0, &name_attr, 1, 1), 0)
                     : is_skipped ? pf_mapped_weight(cx, tensor.type, NULL)
                                  : pf_new_constant(cx, &tensor, true);
    if (!weight && !pf_set_type(cx, value, tensor.type) && !is_skipped)
        tensor.data = pf_alloc(cx, pf_byte_count(&tensor.type), 1);
    if (pf_set_name(cx, value, name) || is_skipped)
        return value;
    tensor_meta meta = fill(cx, class, source, value, &tensor);
    if (!weight)
        meta.example = tensor;
    set_meta(cx, value, &meta);
    return value;
}

value_list read_metas(pf_ctx *cx, const sidecars *files)
{
    value_list tensors = {0};
    double bytes_left = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    numpy_random source;
    numpy_seed(&source, SEED);
    bool draws = !(pf_add_load_flags(cx, 0) & PF_LOAD_WITHOUT_WEIGHTS);
    if (!draws)
        pf_set_note(cx, PF_WHOLE_GRAPH, pf_bool_attr(PF_WEIGHTS_SKIPPED, true));
    for (sidecar which = WEIGHT_FILE; which <= INPUT_FILE && !pf_check(cx); which++) {
        const py_node *file = parse_python(cx, files->content[which]);
        for (size_t i = 0; i < file->parts.len && !pf_check(cx); i++) {
            const py_node *class = file->parts.at[i];
            if (class->kind == PY_CLASS)
                PUSH(cx, tensors,
                     make_tensor(cx, class, which == WEIGHT_FILE, draws ? &source : NULL, &bytes_left));
            else if (class->kind != PY_PASS)
                pf_fail(cx, "expected a class");
            pf_locate_error(cx, "line %d: %s", class->line, *class->text ? class->text : "statement");
        }
        pf_locate_error(cx, "%s", sidecar_path(cx, "", which));
    }
    return tensors;
}
