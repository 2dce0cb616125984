/* Makes constants of the sizes and bounds that ops take, where the op has a notation for a dynamic dimension.
 */
#include "kit/ops/shapes.h"
#include "rules.h"

enum { OUT_SIZE = 1, SIZE_LIST, SCALE_TENSOR };

/* The items of an operand that is computed. Returns how many, or 0. */
static int computed_items(pf_ctx *cx, pf_op op, size_t operand, list_item *items)
{
    pf_value list = pf_operand(cx, op, operand);
    int count = pf_op_is(cx, pf_producer(cx, list), "constant") ? 0 : list_length(cx, list);
    for (int i = 0; i < count; i++)
        items[i] = item_of(cx, list, i);
    return count < 0 ? 0 : count;
}

static bool set_list(pf_ctx *cx, pf_op op, size_t operand, const int64_t *numbers, int count)
{
    pf_set_operand(cx, op, operand, pf_constant_ints(cx, numbers, (size_t)count));
    return true;
}

/* reshape(x, [shape(x)[0], 4, 8]) -> reshape(x, [-1, 4, 8]) */
bool fix_reshape(pf_ctx *cx, pf_op op)
{
    list_item wanted[PF_MAX_RANK];
    int64_t target[PF_MAX_RANK];
    pf_value x = pf_operand(cx, op, 0);
    pf_type result = pf_type_of(cx, pf_result(cx, op, 0));
    int rank = computed_items(cx, op, 1, wanted);
    for (int axis = 0; pf_element_count(&result) != 0 && axis < rank && rank == result.rank; axis++)
        if (result.dims[axis] > 0) /* a -1 with a known size frees the -1 for another axis */
            wanted[axis] = (list_item){.is_number = true, .number = result.dims[axis]};
    if (rank && reshape_target(cx, x, wanted, rank, target))
        return set_list(cx, op, 1, target, rank);
    if (rank)
        pf_skip_op(cx, op, "its dynamic dimensions cannot all be written as 0 and -1");
    return false;
}

/* expand(x, [shape(x)[0], 8]) -> expand(x, [-1, 8]) */
bool fix_expand(pf_ctx *cx, pf_op op)
{
    list_item wanted[PF_MAX_RANK];
    int64_t target[PF_MAX_RANK];
    pf_value x = pf_operand(cx, op, 0);
    int count = computed_items(cx, op, 1, wanted), added = count - pf_type_of(cx, x).rank;
    for (int i = 0; i < count; i++) {
        if (!wanted[i].is_number && !is_size_of(cx, wanted[i], x, i - added))
            return false;
        target[i] = wanted[i].is_number ? wanted[i].number : -1;
    }
    return count && !may_be_empty(cx, x) && set_list(cx, op, 1, target, count);
}

static bool drops_axis(pf_ctx *cx, pf_op op, int64_t axis)
{
    pf_ints dropped = pf_attr_ints(cx, op, "decrease_axis");
    for (size_t i = 0; i < dropped.len; i++)
        if (dropped.at[i] == axis)
            return true;
    return false;
}

/* Indexing with a tensor that holds -1 is exported as the range from -1 to 0, which Paddle takes only from
 * tensors. With constants, the range goes to the end. */
bool fix_last_index(pf_ctx *cx, pf_op op)
{
    int64_t starts[PF_MAX_RANK] = {0}, ends[PF_MAX_RANK] = {0};
    pf_ints axes = pf_attr_ints(cx, op, "axes");
    int count = numbers_of(cx, pf_operand(cx, op, 2), ends, PF_MAX_RANK);
    if (count <= 0 || (size_t)count != axes.len ||
        numbers_of(cx, pf_operand(cx, op, 1), starts, PF_MAX_RANK) != count)
        return false;
    bool changed = false;
    for (int i = 0; i < count; i++)
        if (starts[i] == -1 && ends[i] == 0 && drops_axis(cx, op, axes.at[i])) {
            ends[i] = INT32_MAX;
            changed = true;
        }
    return changed && set_list(cx, op, 2, ends, count);
}

/* x[1 : shape(x)[0]] -> x[1:] */
bool fix_slice(pf_ctx *cx, pf_op op)
{
    if (pf_attr_ints(cx, op, "decrease_axis").len)
        return fix_last_index(cx, op);
    list_item ends[PF_MAX_RANK];
    int64_t numbers[PF_MAX_RANK];
    pf_value x = pf_operand(cx, op, 0);
    pf_ints axes = pf_attr_ints(cx, op, "axes");
    int rank = pf_type_of(cx, x).rank, count = computed_items(cx, op, 2, ends);
    if (!count || (size_t)count != axes.len || rank <= 0)
        return false;
    for (int i = 0; i < count; i++) {
        if (!ends[i].is_number &&
            !is_size_of(cx, ends[i], x, (int)(axes.at[i] + (axes.at[i] < 0 ? rank : 0))))
            return false;
        numbers[i] = ends[i].is_number ? ends[i].number : INT32_MAX;
    }
    return set_list(cx, op, 2, numbers, count);
}

bool is_resize(pf_ctx *cx, pf_op op)
{
    return pf_operand_count(cx, op) == SCALE_TENSOR + 1 && strstr(pf_op_name(cx, op), "_interp") &&
           pf_attr_of(cx, op, "step_from_sizes").kind == PF_ATTR_BOOL;
}

/* Known sizes become attributes, which every runtime takes. An op that has both out_size and a scale factor
 * is left alone, since the factor still sets the step between samples. */
bool fix_resize(pf_ctx *cx, pf_op op)
{
    static const char *const SIZE_ATTRS[] = {"out_d", "out_h", "out_w"};
    int64_t sizes[PF_COUNT(SIZE_ATTRS)];
    bool listed = pf_operand(cx, op, SIZE_LIST).id, oldest = pf_attr_bool(cx, op, "step_from_sizes");
    pf_floats scale = pf_attr_floats(cx, op, "scale");
    bool has_factor = pf_operand(cx, op, SCALE_TENSOR).id || (scale.len && scale.at[0] > 0);
    int count = numbers_of(cx, pf_operand(cx, op, listed ? SIZE_LIST : OUT_SIZE), sizes, PF_COUNT(sizes));
    if (count <= 0 || count != pf_operand_type(cx, op, 0).rank - 2 || (has_factor && !listed && !oldest))
        return false;
    for (int i = 0; i < count; i++)
        if (sizes[i] < 1 || sizes[i] > INT32_MAX)
            return false;
    for (int i = 0; i < count; i++)
        pf_set_attr(cx, op, pf_int_attr(SIZE_ATTRS[(int)PF_COUNT(SIZE_ATTRS) - count + i], sizes[i]));
    pf_set_attr(cx, op, pf_floats_attr("scale", &(double){0}, oldest));
    for (size_t i = OUT_SIZE; i <= SCALE_TENSOR; i++)
        pf_set_operand(cx, op, i, (pf_value){0});
    return true;
}

/* int_list(2, 3) -> a constant. Not for the resizing ops, whose size_list must stay a list of tensors. */
bool fix_int_lists(pf_ctx *cx, pf_op op)
{
    bool changed = false;
    for (size_t i = 0; i < pf_operand_count(cx, op); i++) {
        int64_t numbers[PF_MAX_RANK];
        pf_value list = pf_operand(cx, op, i);
        if (!pf_op_is(cx, pf_producer(cx, list), "int_list"))
            continue;
        int count = numbers_of(cx, list, numbers, PF_MAX_RANK);
        changed |= count > 0 && set_list(cx, op, i, numbers, count);
    }
    return changed;
}
