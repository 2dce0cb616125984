/* check_new_sizes: an exporter writes sizes that it knows as constants. Most then fail to fit other inputs,
 * which inference finds. This finds those that would still fit, and move, cut or resize the wrong
 * elements. */
#include "kit/base/containers.h"
#include "kit/ops/shapes.h"
#include "passes.h"

#include <inttypes.h>

typedef struct {
    pf_ctx *cx;
    pf_type *old;    /* by value id */
    table old_sizes; /* of every axis that has changed so far */
} resizing;

static bool has_changed(const resizing *r, pf_value value, int axis)
{
    pf_type now = pf_type_of(r->cx, value);
    const pf_type *old = &r->old[value.id];
    return now.rank == old->rank && axis < now.rank && now.dims[axis] >= 0 && old->dims[axis] >= 0 &&
           now.dims[axis] != old->dims[axis];
}

static bool kept_old_size(const resizing *r, pf_value value, int axis)
{
    int64_t size = r->old[value.id].dims[axis];
    return size > 1 && pf_type_of(r->cx, value).dims[axis] == size && table_get_number(&r->old_sizes, size);
}

static void refuse_size(pf_ctx *cx, int64_t size)
{
    pf_fail(cx, "it holds the size %" PRId64 ", which came from the old input", size);
}

/* Whether two axes of a reshape's operand and result step through some of the same elements. An axis of size
 * 1 lies between its neighbours, and shares only with an axis around it or with another like it. */
static bool axes_overlap(const pf_type *a, int i, const pf_type *b, int j)
{
    int64_t a_from = size_product(a, 0, i), a_to = a_from * a->dims[i];
    int64_t b_from = size_product(b, 0, j), b_to = b_from * b->dims[j];
    if (a_from < b_to && b_from < a_to)
        return true;
    if (a_from != a_to || (a_from != b_from && a_from != b_to))
        return false;
    for (int k = 0; k < b->rank; k++)
        if (b->dims[k] == 1 && size_product(b, 0, k) == a_from)
            return b_from == b_to;
    return true;
}

static void check_reshape(const resizing *r, pf_op op)
{
    pf_value x = pf_operand(r->cx, op, 0), out = pf_result(r->cx, op, 0);
    const pf_type *from = &r->old[x.id], *to = &r->old[out.id];
    pf_type now = pf_type_of(r->cx, out);
    if (pf_element_count(from) <= 0 || pf_element_count(to) <= 0 || pf_element_count(&now) < 0)
        return;
    for (int i = 0; i < from->rank; i++) {
        bool followed = !has_changed(r, x, i);
        for (int j = 0; has_changed(r, x, i) && j < to->rank; j++) {
            if (!axes_overlap(from, i, to, j))
                continue;
            followed |= has_changed(r, out, j);
            if (kept_old_size(r, out, j))
                refuse_size(r->cx, to->dims[j]);
        }
        if (!followed)
            pf_fail(r->cx, "its shape was made for %s, and would move the elements of %s to other axes",
                    pf_type_text(r->cx, *from), pf_type_text(r->cx, pf_type_of(r->cx, x)));
    }
}

static void check_slice(const resizing *r, pf_op op)
{
    pf_value x = pf_operand(r->cx, op, 0);
    pf_ints axes = pf_attr_ints(r->cx, op, "axes");
    size_t ends = pf_op_is(r->cx, op, "set_value") ? 3 : 2;
    for (size_t i = 0; r->old[x.id].rank > 0 && i < axes.len; i++) {
        int axis = checked_axis(r->cx, axes.at[i], r->old[x.id].rank);
        int64_t size = r->old[x.id].dims[axis];
        if (has_changed(r, x, axis) && item_of(r->cx, pf_operand(r->cx, op, ends), (int64_t)i).number == size)
            refuse_size(r->cx, size);
    }
}

/* A window as large as the old image was a global pool. */
static void check_pool(const resizing *r, pf_op op)
{
    pf_value x = pf_operand(r->cx, op, 0);
    if (pf_attr_bool(r->cx, op, "adaptive") || pf_attr_bool(r->cx, op, "global_pooling"))
        return;
    int first = has_channels_last(r->cx, op) ? 1 : 2, whole = 0, changed = -1;
    for (int i = 0; i < 2 && r->old[x.id].rank == 4; i++) {
        whole += item_of(r->cx, pf_operand(r->cx, op, 1), i).number == r->old[x.id].dims[first + i];
        changed = has_changed(r, x, first + i) ? first + i : changed;
    }
    if (whole == 2 && changed >= 0)
        refuse_size(r->cx, r->old[x.id].dims[changed]);
}

static void check_resize(const resizing *r, pf_op op)
{
    pf_value x = pf_operand(r->cx, op, 0), out = pf_result(r->cx, op, 0);
    for (int axis = 0; axis < r->old[out.id].rank; axis++)
        if ((has_changed(r, x, axis) || r->old[x.id].dims[axis] != r->old[out.id].dims[axis]) &&
            kept_old_size(r, out, axis))
            refuse_size(r->cx, r->old[out.id].dims[axis]);
}

/* sum(x) / n, where n counted the old elements. */
static void check_mean(const resizing *r, pf_op op)
{
    pf_op sum = pf_producer(r->cx, pf_operand(r->cx, op, 0));
    double number;
    if (!pf_op_is(r->cx, sum, "sum") || !pf_known_number(r->cx, pf_operand(r->cx, op, 1), &number))
        return;
    pf_value terms = pf_operand(r->cx, sum, 0);
    unsigned axes = 0;
    bool changed = false;
    double count = 1;
    reduced_axes_of(r->cx, sum, &axes);
    for (int axis = 0; axis < r->old[terms.id].rank; axis++)
        if (axes >> axis & 1) {
            count *= (double)r->old[terms.id].dims[axis];
            changed |= has_changed(r, terms, axis);
        }
    if (changed && count > 1 && (float)number == (float)(pf_op_is(r->cx, op, "divide") ? count : 1 / count))
        refuse_size(r->cx, (int64_t)count);
}

static void check_op(resizing *r, pf_op op)
{
    static const struct {
        const char *ops;
        void (*check)(const resizing *r, pf_op op);
    } CHECKS[] = {
        {"reshape", check_reshape},
        {"slice strided_slice set_value", check_slice},
        {"pool2d", check_pool},
        {"nearest_interp linear_interp bilinear_interp bicubic_interp trilinear_interp", check_resize},
        {"scale multiply divide", check_mean}};
    pf_ctx *cx = r->cx;
    for (size_t i = 0; i < PF_COUNT(CHECKS); i++)
        if (has_word(CHECKS[i].ops, pf_op_name(cx, op)))
            CHECKS[i].check(r, op);
    for (size_t i = 0; i < pf_result_count(cx, op); i++) {
        pf_value result = pf_result(cx, op, i);
        int rank = pf_type_of(cx, result).rank, old_rank = r->old[result.id].rank;
        if (pf_op_is(cx, op, "squeeze") && rank >= 0 && old_rank >= 0 && rank != old_rank)
            pf_fail(cx, "its result would have %d axes, and had %d", rank, old_rank);
        for (int axis = 0; axis < rank; axis++)
            if (has_changed(r, result, axis))
                table_put_number(cx, &r->old_sizes, r->old[result.id].dims[axis], r);
    }
}

/* What an opaque op declares held only for the old sizes. */
static void infer_again(pf_ctx *cx, pf_op op)
{
    pf_attr sizes = pf_op_is(cx, op, "input") ? pf_note(cx, pf_result(cx, op, 0), "new_sizes") : (pf_attr){0};
    if (sizes.kind == PF_ATTR_INTS)
        pf_set_type(cx, pf_result(cx, op, 0),
                    pf_tensor_type(pf_type_of(cx, pf_result(cx, op, 0)).dtype, (int)sizes.len, sizes.items));
    for (size_t i = 0; !pf_schema_of(cx, op) && i < pf_result_count(cx, op); i++) {
        pf_type type = pf_type_of(cx, pf_result(cx, op, i));
        if (type.kind == PF_TENSOR)
            pf_set_type(cx, pf_result(cx, op, i), pf_tensor_type(type.dtype, type.rank, NULL));
    }
    pf_infer(cx, op);
}

pf_status check_new_sizes(pf_ctx *cx, pf_op root)
{
    resizing r = {cx, pf_alloc(cx, pf_id_limit(cx), sizeof *r.old)};
    bool asked = false;
    PF_EACH_OP_DEEP(cx, op, root) {
        asked |= pf_op_is(cx, op, "input") && pf_note(cx, pf_result(cx, op, 0), "new_sizes").kind;
        for (size_t i = 0; r.old && i < pf_result_count(cx, op); i++)
            r.old[pf_result(cx, op, i).id] = pf_type_of(cx, pf_result(cx, op, i));
        for (size_t i = 0; r.old && i < pf_operand_count(cx, op); i++)
            r.old[pf_operand(cx, op, i).id] = pf_operand_type(cx, op, i);
    }
    PF_EACH_OP_DEEP(cx, op, root) {
        if (!asked || !r.old || pf_check(cx))
            break;
        if (pf_parent_block(cx, op).id == pf_body(cx).id)
            infer_again(cx, op);
        if (pf_check(cx))
            break;
        check_op(&r, op);
        if (pf_check(cx))
            pf_locate_error(cx, "op %s", pf_describe(cx, op));
    }
    return pf_check(cx);
}
