/* Only small index arithmetic is folded here; whether anything else should be is for fold_constants to say.
 */
#include "kit/passes/build.h"

#include "kit/ops/constants.h"
#include "kit/ops/releases.h"
#include "kit/ops/strided.h"

enum { LARGEST_FOLDED = 1 << 16 };

pf_value build_folded(pf_ctx *cx, const char *name, const pf_value *operands, size_t count,
                      const pf_attr *attrs, size_t attr_count)
{
    pf_value result = pf_build(cx, name, operands, count, attrs, attr_count), folded;
    pf_type type = pf_type_of(cx, result);
    bool small = pf_element_count(&type) >= 0 && pf_element_count(&type) <= LARGEST_FOLDED;
    for (size_t i = 0; small && i < count; i++)
        small = pf_constant_bytes(cx, operands[i]).at && !pf_is_weight(cx, operands[i]);
    if (!small || pf_evaluate(cx, pf_producer(cx, result), &folded) != PF_OK)
        return result;
    pf_erase(cx, pf_producer(cx, result));
    return folded;
}

static pf_value build(pf_ctx *cx, const char *name, const pf_value *operands, size_t count,
                      const pf_attr *attr)
{
    return build_folded(cx, name, operands, count, attr, attr != NULL);
}

pf_value build_number(pf_ctx *cx, int64_t number)
{
    return pf_constant_ints(cx, &number, 1);
}

bool is_known_number(pf_ctx *cx, pf_value value, int64_t *number)
{
    pf_type type = pf_type_of(cx, value);
    return pf_element_count(&type) == 1 && pf_is_integer(type.dtype) && type.dtype != PF_U64 &&
           is_immutable(cx, value) && pf_known_ints(cx, value, number, 1) == 1;
}

pf_value build_item_as(pf_ctx *cx, pf_value list, size_t i, pf_dtype dtype)
{
    int64_t item;
    pf_op gathered = pf_producer(cx, list);
    if (known_item(cx, list, i, &item))
        return build_cast(cx, build_number(cx, item), dtype);
    pf_value one = build_number(cx, 1), taken = list;
    if (lists_its_operands(cx, gathered))
        taken = pf_operand(cx, gathered, i);
    else if (pf_type_of(cx, list).rank != 0)
        taken = build_slice(cx, list, 0, (int64_t)i, (int64_t)i + 1);
    return build_cast(cx, build_reshape(cx, taken, &one, 1), dtype);
}

pf_value build_item(pf_ctx *cx, pf_value list, size_t i)
{
    return build_item_as(cx, list, i, PF_I64);
}

pf_value build_size(pf_ctx *cx, pf_value x, int axis)
{
    pf_type type = pf_type_of(cx, x);
    if (axis < type.rank && type.dims[axis] >= 0)
        return build_number(cx, type.dims[axis]);
    return build_item(cx, build_unary(cx, "shape", x), (size_t)axis);
}

/* As int32, which is the one type of shape that every runtime takes. */
pf_value build_list(pf_ctx *cx, const pf_value *numbers, size_t count)
{
    if (!count)
        return pf_constant_ints(cx, NULL, 0);
    pf_value list = build_concat(cx, numbers, count, 0);
    return pf_constant_bytes(cx, list).at ? list : build_cast(cx, list, PF_I32);
}

pf_value build_range(pf_ctx *cx, pf_value start, pf_value end, pf_value step)
{
    pf_attr dtype = pf_dtype_attr("dtype", PF_I64);
    return build(cx, "arange", (pf_value[]){start, end, step}, 3, &dtype);
}

pf_value build_unary(pf_ctx *cx, const char *name, pf_value x)
{
    return build(cx, name, &x, 1, NULL);
}

/* Whether y is an integer that leaves x as it is. */
static bool is_neutral(pf_ctx *cx, const char *name, pf_value y)
{
    int64_t number;
    if (!is_known_number(cx, y, &number))
        return false;
    return number == 0 ? strcmp(name, "add") == 0 || strcmp(name, "subtract") == 0
                       : number == 1 && (strcmp(name, "multiply") == 0 || strcmp(name, "floor_divide") == 0);
}

pf_value build_binary(pf_ctx *cx, const char *name, pf_value x, pf_value y)
{
    if (pf_type_of(cx, x).rank >= pf_type_of(cx, y).rank && is_neutral(cx, name, y))
        return x;
    return build(cx, name, (pf_value[]){x, y}, 2, NULL);
}

pf_value build_where(pf_ctx *cx, pf_value condition, pf_value x, pf_value y)
{
    int64_t flag;
    if (is_known_number(cx, condition, &flag))
        return flag ? x : y;
    return build(cx, "where", (pf_value[]){condition, x, y}, 3, NULL);
}

pf_value build_full_like(pf_ctx *cx, pf_value x, pf_dtype dtype, double number)
{
    pf_attr attr = pf_dtype_attr("dtype", dtype);
    return pf_build(cx, "full_like", (pf_value[]){x, pf_constant_number(cx, PF_F32, number)}, 2, &attr, 1);
}

pf_value build_unset(pf_ctx *cx, pf_type type)
{
    pf_value unset = pf_result(cx, pf_create(cx, "undefined", NULL, 0, NULL, 0, 1), 0);
    pf_set_type(cx, unset, type);
    return unset;
}

pf_value build_cast(pf_ctx *cx, pf_value x, pf_dtype dtype)
{
    pf_attr attr = pf_dtype_attr("dtype", dtype);
    if (pf_type_of(cx, x).dtype == dtype)
        return x;
    if (dtype == PF_F16 || dtype == PF_BF16)
        return pf_build(cx, "cast", &x, 1, (pf_attr[]){attr, pf_int_attr(RELEASE_ATTR, ANY_RELEASE)}, 2);
    return build(cx, "cast", &x, 1, &attr);
}

/* `name` is reshape, or expand, to which a -1 keeps a size. */
static pf_value build_resized(pf_ctx *cx, const char *name, pf_value x, const pf_value *sizes, int rank)
{
    pf_type type = pf_type_of(cx, x);
    bool same = type.rank == rank;
    int64_t size;
    for (int axis = 0; same && axis < rank; axis++)
        same = is_known_number(cx, sizes[axis], &size) &&
               (size == type.dims[axis] || (size == -1 && strcmp(name, "expand") == 0));
    return same ? x : build(cx, name, (pf_value[]){x, build_list(cx, sizes, (size_t)rank)}, 2, NULL);
}

pf_value build_reshape(pf_ctx *cx, pf_value x, const pf_value *sizes, int rank)
{
    return build_resized(cx, "reshape", x, sizes, rank);
}

pf_value build_expand(pf_ctx *cx, pf_value x, const pf_value *sizes, int rank)
{
    return build_resized(cx, "expand", x, sizes, rank);
}

pf_value build_slice(pf_ctx *cx, pf_value x, int axis, int64_t start, int64_t end)
{
    pf_type type = pf_type_of(cx, x);
    if (start == 0 && end >= 0 && axis < type.rank && end == type.dims[axis])
        return x;
    pf_attr attrs[] = {pf_ints_attr("axes", &(int64_t){axis}, 1),
                       pf_ints_attr("infer_flags", &(int64_t){1}, 1)};
    return pf_build(cx, "slice", (pf_value[]){x, build_number(cx, start), build_number(cx, end)}, 3, attrs,
                    2);
}

pf_value build_concat(pf_ctx *cx, const pf_value *parts, size_t count, int axis)
{
    pf_value *operands = count > 1 ? pf_alloc(cx, count + 1, sizeof *operands) : NULL;
    if (!operands)
        return parts[0];
    memcpy(operands, parts, count * sizeof *parts);
    operands[count] = pf_constant_number(cx, PF_I32, axis);
    return build(cx, "concat", operands, count + 1, NULL);
}

pf_value build_gather(pf_ctx *cx, pf_value x, pf_value indices, int axis)
{
    return pf_build(cx, "gather", (pf_value[]){x, indices, pf_constant_number(cx, PF_I32, axis)}, 3, NULL, 0);
}

pf_value build_transpose(pf_ctx *cx, pf_value x, const int64_t *perm, int rank)
{
    pf_attr order = pf_ints_attr("perm", perm, (size_t)rank);
    return pf_build(cx, "transpose", &x, 1, &order, 1);
}

void erase_unused_since(pf_ctx *cx, pf_op mark, pf_op last)
{
    for (pf_op built = last, earlier; built.id && built.id != mark.id && !pf_check(cx); built = earlier) {
        earlier = pf_previous_op(cx, built);
        if (pf_is_removable(cx, built))
            pf_erase(cx, built);
    }
}

pf_status replace_with_built(pf_ctx *cx, pf_op op, pf_op mark, const pf_value *results)
{
    pf_op last = pf_previous_op(cx, op);
    pf_replace(cx, op, results, pf_result_count(cx, op));
    erase_unused_since(cx, mark, last);
    return pf_check(cx);
}
