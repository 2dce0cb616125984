/* Dimension analysis: whether the batches of a matmul's operands are sure to be equal at run time. Each
 * dynamic dimension is traced back to the set of origins that are broadcast to give it. Equal sets give equal
 * sizes. */
#include "kit/ops/shapes.h"
#include "traits.h"

#define EQUAL_BATCHES_NOTE "equal_batches"

/* Past MOST_VISITS a dimension counts as an origin, so that the cost does not grow with the graph. */
enum { MOST_VISITS = 2048, MOST_ORIGINS = 64 };

typedef struct {
    pf_value value;
    int axis;
} dimension;

typedef struct {
    pf_ctx *cx;
    dimension origins[MOST_ORIGINS]; /* a set of them is a bit mask */
    int origin_count, visits;
    bool overflowed;
    table sets; /* by value id and axis */
} tracer;

static int64_t size_of(pf_ctx *cx, dimension of)
{
    pf_type type = pf_type_of(cx, of.value);
    return of.axis < type.rank ? type.dims[of.axis] : PF_UNKNOWN;
}

static bool is_same_size(pf_ctx *cx, dimension a, dimension b)
{
    return (a.value.id == b.value.id && a.axis == b.axis) ||
           (size_of(cx, a) != PF_UNKNOWN && size_of(cx, a) == size_of(cx, b));
}

static bool lists_axis(pf_ctx *cx, pf_op op, const char *attr, int axis)
{
    pf_ints axes = pf_attr_ints(cx, op, attr);
    for (size_t i = 0; i < axes.len; i++)
        if (checked_axis(cx, axes.at[i], pf_operand_type(cx, op, 0).rank) == axis)
            return true;
    return false;
}

/* The operand's axis that a slice passes whole to that axis of its result, or PF_UNKNOWN. */
static int axis_before_slice(pf_ctx *cx, pf_op op, int axis)
{
    for (int own = 0; own < pf_operand_type(cx, op, 0).rank; own++)
        if (!lists_axis(cx, op, "decrease_axis", own) && axis-- == 0)
            return lists_axis(cx, op, "axes", own) ? PF_UNKNOWN : own;
    return PF_UNKNOWN;
}

/* The dimension that an op copies to that axis of its result. Its axis is PF_UNKNOWN if there is none. */
static dimension copied_dimension(pf_ctx *cx, pf_op op, int axis)
{
    const char *name = pf_op_name(cx, op);
    dimension from = {pf_operand(cx, op, 0), PF_UNKNOWN};
    int rank = pf_type_of(cx, from.value).rank;
    if (rank == PF_UNKNOWN)
        return from;
    if (has_word("assign dropout softmax layer_norm", name)) {
        from.axis = axis;
    } else if (pf_op_is(cx, op, "transpose") && (size_t)axis < pf_attr_ints(cx, op, "perm").len) {
        from.axis = checked_axis(cx, pf_attr_ints(cx, op, "perm").at[axis], rank);
    } else if (pf_op_is(cx, op, "slice")) {
        from.axis = axis_before_slice(cx, op, axis);
    } else if (has_word("split split_with_num", name)) {
        int cut = axis_operand(cx, op, pf_operand_count(cx, op) - 1, rank);
        from.axis = cut == PF_UNKNOWN || cut == axis ? PF_UNKNOWN : axis;
    } else if (pf_op_is(cx, op, "reshape")) {
        list_item size = item_of(cx, pf_operand(cx, op, 1), axis);
        if (size.source.id)
            return (dimension){size.source, size.axis};
        from.axis = size.is_number && size.number == 0 ? axis : PF_UNKNOWN;
    }
    return from;
}

static uint64_t as_origin(tracer *t, dimension of)
{
    for (int i = 0; i < t->origin_count; i++)
        if (is_same_size(t->cx, t->origins[i], of))
            return UINT64_C(1) << i;
    t->overflowed |= t->origin_count == MOST_ORIGINS;
    if (t->overflowed)
        return 0;
    t->origins[t->origin_count] = of;
    return UINT64_C(1) << t->origin_count++;
}

static uint64_t origins_of(tracer *t, dimension of);

static uint64_t broadcast_origins(tracer *t, pf_op op, dimension of)
{
    uint64_t set = 0;
    for (size_t i = 0; i < pf_operand_count(t->cx, op); i++) {
        int rank = pf_operand_type(t->cx, op, i).rank;
        dimension own = {pf_operand(t->cx, op, i), of.axis - (pf_type_of(t->cx, of.value).rank - rank)};
        if (rank == PF_UNKNOWN)
            return as_origin(t, of);
        set |= own.axis < 0 || size_of(t->cx, own) == 1 ? 0 : origins_of(t, own);
    }
    return set;
}

static uint64_t trace(tracer *t, dimension of)
{
    pf_ctx *cx = t->cx;
    pf_op op = pf_producer(cx, of.value);
    const pf_schema *schema = op.id ? pf_schema_of(cx, op) : NULL;
    if (!schema || !pf_operand_count(cx, op) || size_of(cx, of) != PF_UNKNOWN || ++t->visits > MOST_VISITS)
        return as_origin(t, of);
    bool is_batch = pf_op_is(cx, op, "matmul") && of.axis < pf_type_of(cx, of.value).rank - 2 &&
                    pf_operand_type(cx, op, 0).rank > 1 && pf_operand_type(cx, op, 1).rank > 1;
    if (is_batch || schema->def->traits & PF_OP_ELEMENTWISE)
        return broadcast_origins(t, op, of);
    dimension from = copied_dimension(cx, op, of.axis);
    return from.axis == PF_UNKNOWN ? as_origin(t, of) : origins_of(t, from);
}

static uint64_t origins_of(tracer *t, dimension of)
{
    int64_t key = (int64_t)of.value.id * PF_MAX_RANK + of.axis;
    const uint64_t *known = table_get_number(&t->sets, key);
    if (known)
        return *known;
    uint64_t set = trace(t, of);
    table_put_number(t->cx, &t->sets, key, scratch_copy(t->cx, &set, sizeof set));
    return set;
}

const char *batches_may_differ(pf_ctx *cx, pf_op op)
{
    pf_value x = pf_operand(cx, op, 0), y = pf_operand(cx, op, 1);
    if (strcmp(matrix_batches(cx, op), "equal") != 0 ||
        pf_note(cx, pf_result(cx, op, 0), EQUAL_BATCHES_NOTE).kind)
        return "false";
    tracer t = {cx};
    for (int axis = 0; axis < pf_type_of(cx, x).rank - 2; axis++)
        if (origins_of(&t, (dimension){x, axis}) != origins_of(&t, (dimension){y, axis}) || t.overflowed)
            return "true";
    return "false";
}

void assume_equal_batches(pf_ctx *cx, pf_value product)
{
    pf_set_note(cx, product, pf_bool_attr(EQUAL_BATCHES_NOTE, true));
}
