/* Legacy ops that expand into several, or whose attributes override one another. */
#include "kit/ops/shapes.h"
#include "kit/paddle/dtypes.h"
#include "kit/paddle/literals.h"
#include "reader.h"

#include <stdlib.h>

static pf_attr attr_or(const op_reading *reading, const char *name, pf_attr fallback)
{
    const pf_attr *given = find_attr(reading->attrs, name);
    pf_attr attr = given ? *given : fallback;
    return convert_attr(reading->r->cx, &attr, fallback.kind) ? attr : fallback;
}

static int64_t int_or(const op_reading *reading, const char *name, int64_t fallback)
{
    return attr_or(reading, name, pf_int_attr(name, fallback)).integer;
}

static void override(op_reading *reading, pf_attr attr)
{
    pf_attr *old = find_attr(reading->attrs, attr.name);
    if (old)
        *old = attr;
    else
        PUSH(reading->r->cx, reading->attrs, attr);
}

static pf_type declared_in(const op_reading *reading, const Pb__Slot *slot)
{
    const variable *source = slot ? find_variable(reading->r, reading->r->here, slot->vars[0]) : NULL;
    return source ? source->type : pf_tensor_type(PF_NO_DTYPE, PF_UNKNOWN, NULL);
}

static pf_type declared_input(const op_reading *reading, const char *slot_name)
{
    return declared_in(reading, filled_slot(reading->op->inputs, reading->op->n_inputs, slot_name));
}

static int declared_rank(const op_reading *reading, const char *slot_name)
{
    return declared_input(reading, slot_name).rank;
}

static pf_value make(const op_reading *reading, const char *name, const pf_value *operands, size_t count,
                     const pf_attr *attrs, size_t attr_count)
{
    return pf_result(reading->r->cx, pf_create(reading->r->cx, name, operands, count, attrs, attr_count, 1),
                     0);
}

/* The attribute `axis` aligns the lower-rank operand with that axis of the other, rather than with its last.
 * Returns how many axes of size 1 must be appended for NumPy broadcasting to do the same; negative if the
 * ranks do not allow it. */
static int64_t missing_axes(const op_reading *reading)
{
    int x = declared_rank(reading, "X"), y = declared_rank(reading, "Y");
    int64_t axis = int_or(reading, "axis", -1);
    if (axis == -1 || x == 0 || y == 0)
        return 0;
    if (x < 0 || y < 0 || axis < -PF_MAX_RANK)
        return -1;
    axis += axis < 0 ? x > y ? x : y : 0;
    return axis < 0 ? -1 : abs(x - y) - axis;
}

static bool check_axis(op_reading *reading)
{
    return missing_axes(reading) >= 0;
}

static void align_axis(op_reading *reading)
{
    int64_t last_axes[PF_MAX_RANK], count = missing_axes(reading);
    int x = declared_rank(reading, "X"), y = declared_rank(reading, "Y");
    for (int64_t i = 0; i < count; i++)
        last_axes[i] = (x < y ? x : y) + i;
    pf_value *shorter = &reading->operands.at[x > y];
    if (count)
        *shorter = make(reading, "unsqueeze",
                        (pf_value[]){*shorter, pf_constant_ints(reading->r->cx, last_axes, (size_t)count)}, 2,
                        NULL, 0);
}

static bool check_mul(op_reading *reading)
{
    pf_type y = declared_input(reading, "Y");
    int64_t rows = int_or(reading, "y_num_col_dims", 1);
    return rows > 0 && rows < y.rank && (y.rank == 2 || pf_element_count(&y) > 0) &&
           int_or(reading, "x_num_col_dims", 1) > 0 &&
           int_or(reading, "x_num_col_dims", 1) + y.rank - rows <= PF_MAX_RANK;
}

static pf_value reshaped(const op_reading *reading, pf_value x, const int64_t *sizes, size_t rank)
{
    return make(reading, "reshape", (pf_value[]){x, pf_constant_ints(reading->r->cx, sizes, rank)}, 2, NULL,
                0);
}

/* `mul` flattens x's axes from x_num_col_dims on into one, and y into a matrix. */
static void flatten_for_mul(op_reading *reading)
{
    pf_attr axes[] = {pf_int_attr("start_axis", int_or(reading, "x_num_col_dims", 1)),
                      pf_int_attr("stop_axis", -1)};
    if (axes[0].integer != declared_rank(reading, "X") - 1)
        reading->operands.at[0] = make(reading, "flatten", reading->operands.at, 1, axes, 2);
    pf_type y = declared_input(reading, "Y");
    int64_t matrix[] = {size_product(&y, 0, (int)int_or(reading, "y_num_col_dims", 1)), -1};
    if (y.rank > 2)
        reading->operands.at[1] = reshaped(reading, reading->operands.at[1], matrix, 2);
}

static pf_value unflatten_columns(op_reading *reading, pf_value product)
{
    pf_type y = declared_input(reading, "Y");
    size_t kept = (size_t)int_or(reading, "x_num_col_dims", 1), rank = kept;
    int64_t sizes[PF_MAX_RANK] = {0};
    for (int64_t axis = int_or(reading, "y_num_col_dims", 1); axis < y.rank; axis++)
        sizes[rank++] = y.dims[axis];
    return rank > kept + 1 ? reshaped(reading, product, sizes, rank) : product;
}

static pf_value scale_by_alpha(op_reading *reading, pf_value product)
{
    pf_attr alpha = attr_or(reading, "alpha", pf_float_attr("alpha", 1));
    return alpha.real == 1 ? product
                           : make(reading, "scale",
                                  (pf_value[]){product, operand_of_attr(reading->r->cx, alpha)}, 2, NULL, 0);
}

static bool apply_reduce_all(op_reading *reading)
{
    if (!int_or(reading, "reduce_all", 0))
        return true;
    override(reading, pf_ints_attr("dim", NULL, 0));
    const Pb__Attr *axes = attr_named(reading->op, "dim");
    return !axes || (!axes->var && !axes->n_vars);
}

/* `str_value` takes precedence over `value`, which is only a float32. */
static pf_attr fill_value(const op_reading *reading)
{
    const char *text = attr_or(reading, "str_value", pf_string_attr("", "")).items;
    const pf_attr *plain = find_attr(reading->attrs, "value");
    if (!*text)
        return plain ? *plain : pf_float_attr("value", 0);
    char *end;
    int64_t integer = strtoll(text, &end, 10);
    bool exact = !*end && integer && integer != INT64_MAX && integer != INT64_MIN;
    double real = strtod(text, &end);
    if (end == text)
        pf_fail(reading->r->cx, "str_value is '%s', which is no number", text);
    return exact ? pf_int_attr("value", integer) : pf_float_attr("value", real);
}

static bool apply_str_value(op_reading *reading)
{
    override(reading, fill_value(reading));
    return true;
}

static bool name_dropout_mode(op_reading *reading)
{
    const pf_attr *mode = find_attr(reading->attrs, "dropout_implementation");
    if (mode && mode->kind == PF_ATTR_BOOL)
        override(reading,
                 pf_string_attr(mode->name, mode->integer ? "upscale_in_train" : "downgrade_in_infer"));
    return true;
}

/* An op has a list attribute for each element type. Returns the one that is not empty. */
static pf_attr listed_values(const op_reading *reading)
{
    static const char *const LISTS[] = {"values",       "fp16_values",  "fp64_values",
                                        "int64_values", "int32_values", "fp32_values",
                                        "bool_values",  "int8_values",  "int16_values"};
    for (size_t i = 0; i < PF_COUNT(LISTS); i++) {
        const pf_attr *list = find_attr(reading->attrs, LISTS[i]);
        if (list && list->len)
            return *list;
    }
    return pf_ints_attr("values", NULL, 0);
}

/* set_value's literals have the tensor's dtype, and a shape of their own. */
static pf_type literals_type(const op_reading *reading)
{
    pf_attr shape = attr_or(reading, "shape", pf_ints_attr("shape", NULL, 0));
    return declared_type(reading->r->cx, declared_input(reading, "Input").dtype, shape.len, shape.items);
}

static bool check_literals(op_reading *reading)
{
    pf_type type = literals_type(reading);
    return can_be_listed(&type, listed_values(reading));
}

static pf_value make_literals(op_reading *reading)
{
    return constant_of_attr(reading->r->cx, literals_type(reading), listed_values(reading));
}

/* `slice` can also take a part of an array, or one element. Only the kinds of its variables show which. */
static bool slices_array_into(const op_reading *reading, pf_kind result)
{
    return declared_input(reading, "Input").kind == PF_ARRAY &&
           declared_in(reading, filled_slot(reading->op->outputs, reading->op->n_outputs, "Out")).kind ==
               result;
}

static bool takes_array_part(op_reading *reading)
{
    return slices_array_into(reading, PF_ARRAY);
}

static bool takes_array_element(op_reading *reading)
{
    return slices_array_into(reading, PF_TENSOR);
}

const read_hook *find_read_hook(const char *name)
{
    static const read_hook HOOKS[] = {
        {"", NULL, NULL, NULL},
        {"axis", check_axis, align_axis, NULL},
        {"mul", check_mul, flatten_for_mul, unflatten_columns},
        {"alpha", NULL, NULL, scale_by_alpha},
        {"reduce", apply_reduce_all, NULL, NULL},
        {"fill", apply_str_value, NULL, NULL},
        {"dropout", name_dropout_mode, NULL, NULL},
        {"literal", check_literals, .make_operand = make_literals},
        {"array_part", takes_array_part},
        {"array_element", takes_array_element, .ignored_slots = "Ends"},
    };
    size_t i = PF_COUNT(HOOKS) - 1;
    while (i && strcmp(HOOKS[i].name, name) != 0)
        i--;
    return &HOOKS[i];
}

pf_value read_literal(op_reading *reading)
{
    pf_ctx *cx = reading->r->cx;
    bool filled = strcmp(reading->op->type, "fill_constant") == 0;
    if (!filled && strcmp(reading->op->type, "assign_value") != 0)
        return (pf_value){0};
    pf_attr shape = attr_or(reading, "shape", pf_ints_attr("shape", NULL, 0));
    pf_dtype dtype = (pf_dtype)attr_or(reading, "dtype", pf_dtype_attr("dtype", PF_F32)).integer;
    pf_type type = declared_type(cx, dtype, shape.len, shape.items);
    if (filled ? !is_small_and_numeric(&type) : !pf_is_float(dtype) && !pf_is_integer(dtype))
        return (pf_value){0};
    return constant_of_attr(cx, type, filled ? fill_value(reading) : listed_values(reading));
}
