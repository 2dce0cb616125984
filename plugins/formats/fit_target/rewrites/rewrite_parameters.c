/* Rewrites an op's axes, shapes and indices into equivalent forms. */
#include "kit/ops/shapes.h"
#include "rewrites.h"
#include "traits.h"

/* Makes the axes nonnegative. Returns whether any was negative. */
static bool count_from_start(pf_ctx *cx, int64_t *axes, size_t count, int rank)
{
    bool changed = false;
    for (size_t i = 0; i < count; i++) {
        changed |= axes[i] < 0;
        axes[i] = axes[i] < 0 ? checked_axis(cx, axes[i], rank) : axes[i];
    }
    return changed;
}

static bool normalise_axis_attr(pf_ctx *cx, pf_attr *attr, int rank)
{
    if (attr->kind == PF_ATTR_INT)
        return count_from_start(cx, &attr->integer, 1, rank);
    int64_t *axes =
        attr->kind == PF_ATTR_INTS ? scratch_copy(cx, attr->items, attr->len * sizeof *axes) : NULL;
    attr->items = axes;
    return axes && count_from_start(cx, axes, attr->len, rank);
}

static bool normalise_axis_operand(pf_ctx *cx, pf_value *operand, int rank)
{
    int64_t axes[PF_MAX_RANK];
    int count = pf_known_ints(cx, *operand, axes, PF_MAX_RANK);
    if (count == PF_UNKNOWN) {
        pf_value size = build_scalar_like(cx, *operand, rank ? rank : 1);
        return !is_nonnegative(cx, *operand) && (*operand = build_wrapped_index(cx, *operand, size), true);
    }
    if (!count_from_start(cx, axes, (size_t)count, rank))
        return false;
    *operand = pf_constant_ints(cx, axes, (size_t)count);
    return true;
}

static bool normalise_axes(pf_ctx *cx, pf_op op, pf_value *results)
{
    const pf_schema *schema = pf_schema_of(cx, op);
    const char *name = schema->def->name;
    pf_type x = pf_operand_type(cx, op, 0);
    value_list operands = operands_of(cx, op);
    pf_value last = pf_operand(cx, op, operands.len - 1);
    bool several_new_axes = pf_op_is(cx, op, "unsqueeze") && list_length(cx, last) != 1;
    if (x.rank == PF_UNKNOWN || x.kind != PF_TENSOR || several_new_axes ||
        pf_attr_of(cx, op, "flatten").integer || has_word("flatten2 box_coder frame overlap_add", name) ||
        pf_check(cx))
        return false;
    int rank = x.rank + has_word("stack unsqueeze", name);
    attr_list changed = {0};
    for (size_t i = 0; i < schema->attr_count; i++) {
        pf_attr attr = pf_attr_of(cx, op, schema->attrs[i].name);
        if (has_word("axis axes axis1 axis2 perm start_axis stop_axis begin_norm_axis", attr.name) &&
            normalise_axis_attr(cx, &attr, rank))
            PUSH(cx, changed, attr);
    }
    bool in_operand = has_word("axis axes", operand_name(cx, op, schema->operand_count - 1)) &&
                      normalise_axis_operand(cx, &operands.at[operands.len - 1], rank);
    return (in_operand || changed.len) &&
           give_results(cx, op, build_changed(cx, op, operands, changed.at, changed.len), results);
}

static bool is_listed(pf_ctx *cx, pf_value value)
{
    return pf_op_is(cx, pf_producer(cx, value), "int_list");
}

static pf_value as_vector(pf_ctx *cx, pf_value parameter, pf_value *items, size_t count)
{
    pf_type type = pf_type_of(cx, parameter);
    if (!is_listed(cx, parameter) && type.rank == 1)
        return parameter;
    if (type.rank > 1) /* Paddle 3 stacks a list's items of shape [1] */
        return build_reshape(cx, parameter, (pf_value[]){build_number(cx, (int64_t)count)}, 1);
    for (size_t i = 0; i < count; i++)
        items[i] = build_item_as(cx, parameter, i, type.dtype);
    return build_concat(cx, items, count, 0);
}

static pf_value as_list(pf_ctx *cx, pf_value parameter, pf_value *items, size_t count)
{
    if (is_listed(cx, parameter))
        return parameter;
    for (size_t i = 0; i < count; i++)
        items[i] = build_item_as(cx, parameter, i, pf_type_of(cx, parameter).dtype);
    return pf_build(cx, "int_list", items, count, NULL, 0);
}

static pf_value as_scalar(pf_ctx *cx, pf_value parameter, pf_value *items, size_t count)
{
    return count == 1 ? build_reshape(cx, as_vector(cx, parameter, items, 1), NULL, 0) : parameter;
}

static bool convert_parameters(pf_ctx *cx, pf_op op, const char *names,
                               pf_value (*convert)(pf_ctx *, pf_value, pf_value *, size_t), pf_value *results)
{
    value_list operands = operands_of(cx, op);
    bool changed = false;
    for (size_t position = 0; position < pf_schema_of(cx, op)->operand_count && !pf_check(cx); position++) {
        const char *name = operand_name(cx, op, position);
        if (names ? !has_word(names, name) : !is_index_parameter(name))
            continue;
        pf_value *operand = &operands.at[pf_operands_at(cx, op, position).first], old = *operand;
        pf_value items[PF_MAX_RANK];
        pf_type type = pf_type_of(cx, old);
        int64_t count = pf_element_count(&type);
        if (count >= 1 && count <= PF_MAX_RANK && (type.rank <= 1 || convert == as_vector) &&
            pf_is_integer(type.dtype) && !pf_constant_bytes(cx, old).at)
            *operand = convert(cx, old, items, (size_t)count);
        changed |= operand->id != old.id;
    }
    return changed && give_results(cx, op, build_changed(cx, op, operands, NULL, 0), results);
}

static bool parameters_as_vectors(pf_ctx *cx, pf_op op, pf_value *results)
{
    return convert_parameters(cx, op, NULL, as_vector, results);
}

static bool parameters_as_lists(pf_ctx *cx, pf_op op, pf_value *results)
{
    return convert_parameters(cx, op, "shape starts ends steps sections repeats offsets", as_list, results);
}

static bool parameters_as_scalars(pf_ctx *cx, pf_op op, pf_value *results)
{
    return convert_parameters(cx, op, "axis k depth rows columns count max_len", as_scalar, results);
}

/* A scalar of any shape is read as its one element. */
static bool scalars_as_vectors(pf_ctx *cx, pf_op op, pf_value *results)
{
    value_list operands = operands_of(cx, op);
    bool changed = false;
    for (size_t i = 0;
         i < operands.len &&
         has_word("scale clip full full_like pad arange linspace topk topk_v1", pf_op_name(cx, op));
         i++) {
        bool scalar = has_word("factor min max value start end stop step k", operand_name(cx, op, i));
        pf_type type = pf_operand_type(cx, op, i);
        if (scalar && (type.rank != 1 || type.dims[0] < 0)) {
            operands.at[i] = build_reshape(cx, operands.at[i], (pf_value[]){build_number(cx, 1)}, 1);
            changed = true;
        }
    }
    return changed && give_results(cx, op, build_changed(cx, op, operands, NULL, 0), results);
}

pf_value build_wrapped_index(pf_ctx *cx, pf_value index, pf_value size)
{
    pf_type type = pf_type_of(cx, index);
    if (is_nonnegative(cx, index))
        return index;
    size = build_cast(cx, size, type.dtype);
    size = type.rank == 0 ? build_reshape(cx, size, NULL, 0) : size;
    pf_value negative =
        build_cast(cx, build_binary(cx, "less_than", index, build_scalar_like(cx, index, 0)), type.dtype);
    pf_value wrapped = build_binary(cx, "add", index, build_binary(cx, "multiply", negative, size));
    assume_nonnegative(cx, wrapped);
    return wrapped;
}

/* Returns the sizes of the axes that an index addresses, shaped to broadcast against it, or none if those
 * axes are not known. */
static pf_value indexed_sizes(pf_ctx *cx, pf_op op)
{
    pf_value x = pf_operand(cx, op, 0), sizes[PF_MAX_RANK];
    pf_type index = pf_operand_type(cx, op, 1);
    int rank = pf_type_of(cx, x).rank, axis = pf_op_is(cx, op, "index_sample");
    if (has_word("gather_nd scatter_nd_add", pf_op_name(cx, op))) {
        int64_t count = index.rank > 0 ? index.dims[index.rank - 1] : 0;
        for (int i = 0; i < count && i < rank; i++)
            sizes[i] = build_size(cx, x, i);
        return count > 0 && count <= rank ? build_concat(cx, sizes, (size_t)count, 0) : pf_no_value();
    }
    if (pf_op_is(cx, op, "gather"))
        axis = axis_operand(cx, op, 2, rank);
    else if (pf_attr_of(cx, op, "axis").kind)
        axis = checked_axis(cx, pf_attr_int(cx, op, "axis"), rank);
    return axis == PF_UNKNOWN ? pf_no_value() : build_size(cx, x, axis);
}

/* Paddle 3 counts a negative index from the end. */
static bool wrap_indices(pf_ctx *cx, pf_op op, pf_value *results)
{
    value_list operands = operands_of(cx, op);
    pf_range indices = pf_operands_at(cx, op, 1);
    bool listed = pf_op_is(cx, op, "index_put"), changed = false;
    if (pf_operand_type(cx, op, 0).rank < 1 || pf_check(cx))
        return false;
    for (size_t i = indices.first, axis = 0; i < indices.first + indices.count; i++) {
        pf_type index = pf_operand_type(cx, op, i);
        pf_value size = listed ? build_size(cx, operands.at[0], (int)axis) : indexed_sizes(cx, op);
        if (!size.id || index.rank == PF_UNKNOWN)
            return false;
        axis += index.dtype == PF_BOOL ? (size_t)index.rank : 1;
        operands.at[i] = build_wrapped_index(cx, operands.at[i], size);
        changed |= operands.at[i].id != pf_operand(cx, op, i).id;
    }
    return changed && give_results(cx, op, build_changed(cx, op, operands, NULL, 0), results);
}

/* No optimiser fuses through this, as it would through an assign. */
static bool recompute_input(pf_ctx *cx, pf_op op, pf_value *results)
{
    value_list operands = operands_of(cx, op);
    if (pf_check(cx))
        return false;
    operands.at[0] = build_binary(cx, "maximum", operands.at[0], operands.at[0]);
    return give_results(cx, op, build_changed(cx, op, operands, NULL, 0), results);
}

const generic_rewrite PARAMETER_REWRITES[] = {
    {"x.scaled=", recompute_input},
    {"axis= axes= axis1= axis2= perm= axis.source axes.source", normalise_axes},
    {"index.sign", wrap_indices},
    {"source=list .rank=0 shape.rank=2 offsets.rank=2", parameters_as_vectors},
    {"source=computed", parameters_as_lists},
    {".rank=1", parameters_as_scalars},
    {"factor.rank min.rank max.rank value.rank start.rank end.rank stop.rank step.rank", scalars_as_vectors},
    {"factor.shape min.shape max.shape start.shape end.shape stop.shape step.shape k.shape",
     scalars_as_vectors},
    {0},
};
