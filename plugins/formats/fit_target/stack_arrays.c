/* Lowers tensor arrays, for readers that lack them. An array becomes one tensor that grows by concat. Its
 * elements are stacked on a new first axis. If they differ in size and are only appended and joined, they are
 * concatenated instead. */
#include "kit/ops/shapes.h"
#include "rewrites.h"

/* The facts that all SSA versions of one array share, in every block. Each is a node of a union-find forest.
 */
typedef struct array_facts {
    struct array_facts *parent;
    pf_type element; /* the join of all written types; it has no dtype before the first write */
    bool ragged;     /* the elements' sizes may differ */
    bool stacked;    /* array_to_tensor stacks the elements, so their sizes are equal */
    bool indexed;    /* some op needs to tell the elements apart */
    bool joined, unsupported;
    int axis; /* the axis along which array_to_tensor joins the elements */
} array_facts;

static bool is_array(pf_ctx *cx, pf_value value)
{
    return value.id && pf_type_of(cx, value).kind == PF_ARRAY;
}

static array_facts *facts_of(array_facts *all, pf_value array)
{
    array_facts *facts = &all[array.id];
    while (facts->parent)
        facts = facts->parent;
    return facts;
}

static void unite(pf_ctx *cx, array_facts *all, pf_value a, pf_value b)
{
    if ((is_array(cx, a) || is_array(cx, b)) && facts_of(all, a) != facts_of(all, b))
        facts_of(all, b)->parent = facts_of(all, a);
}

static void unite_versions(pf_ctx *cx, array_facts *all, pf_op op)
{
    bool loop = pf_op_is(cx, op, "while");
    for (size_t i = 0; i < pf_result_count(cx, op); i++) {
        pf_value result = pf_result(cx, op, i);
        for (size_t block = 0; pf_schema_of(cx, op) && block < pf_block_count(cx, op); block++)
            unite(cx, all, result, pf_operand(cx, pf_last_op(cx, pf_block_at(cx, op, block)), i + loop));
        if (loop) {
            unite(cx, all, result, pf_operand(cx, op, i + 1));
            unite(cx, all, result, pf_argument(cx, pf_block_at(cx, op, 0), i));
        }
        for (size_t j = 0; !pf_block_count(cx, op) && is_array(cx, result) && j < pf_operand_count(cx, op);
             j++)
            if (is_array(cx, pf_operand(cx, op, j)))
                unite(cx, all, pf_operand(cx, op, j), result);
    }
}

static bool appends(pf_ctx *cx, pf_op op)
{
    pf_op index = pf_op_is(cx, op, "array_write") ? pf_producer(cx, pf_operand(cx, op, 2)) : (pf_op){0};
    return pf_op_is(cx, index, "array_length") && pf_operand(cx, index, 0).id == pf_operand(cx, op, 0).id;
}

static void record_element(array_facts *facts, pf_type written)
{
    pf_type *element = &facts->element;
    if (!element->dtype)
        *element = written;
    facts->unsupported |= written.dtype != element->dtype || written.rank != element->rank ||
                          written.rank == PF_UNKNOWN || written.rank >= PF_MAX_RANK - 1;
    for (int axis = 0; !facts->unsupported && axis < written.rank; axis++)
        if (written.dims[axis] != element->dims[axis] || written.dims[axis] == PF_UNKNOWN)
            element->dims[axis] = PF_UNKNOWN, facts->ragged = true;
}

static void record_join(pf_ctx *cx, array_facts *facts, pf_op op)
{
    bool stacks = pf_attr_bool(cx, op, "use_stack");
    int rank = facts->element.rank + stacks;
    facts->unsupported |= rank <= 0 || pf_use_count(cx, pf_result(cx, op, 1));
    int axis = facts->unsupported ? 0 : checked_axis(cx, pf_attr_int(cx, op, "axis"), rank);
    facts->stacked |= stacks;
    facts->indexed |= stacks || (facts->joined && axis != facts->axis);
    facts->joined = true, facts->axis = axis;
}

static void record_use(pf_ctx *cx, array_facts *facts, pf_op op)
{
    int64_t start, end;
    if (pf_op_is(cx, op, "array_write")) {
        record_element(facts, pf_operand_type(cx, op, 1));
        facts->indexed |= !appends(cx, op);
    } else if (pf_op_is(cx, op, "array_length")) {
        facts->indexed |= !appends(cx, pf_sole_user(cx, pf_result(cx, op, 0)));
    } else if (pf_op_is(cx, op, "array_to_tensor")) {
        record_join(cx, facts, op);
    } else if (has_word("array_read array_pop slice_array slice_array_dense", pf_op_name(cx, op))) {
        facts->indexed = true;
        facts->unsupported |=
            pf_op_is(cx, op, "slice_array") && !(is_known_number(cx, pf_operand(cx, op, 1), &start) &&
                                                 is_known_number(cx, pf_operand(cx, op, 2), &end));
    } else {
        facts->unsupported |= !has_word("assign select_input while yield", pf_op_name(cx, op));
    }
}

static bool is_stacked(const array_facts *facts)
{
    return !facts->ragged || facts->stacked;
}

static bool can_be_a_tensor(const array_facts *facts)
{
    return !facts->unsupported && facts->element.dtype &&
           (is_stacked(facts) || (facts->joined && !facts->indexed));
}

static int growing_axis(const array_facts *facts)
{
    return is_stacked(facts) ? 0 : facts->axis;
}

static pf_type tensor_type(pf_ctx *cx, const array_facts *facts)
{
    pf_type type = facts->element;
    if (is_stacked(facts))
        insert_axis(cx, &type, 0, PF_UNKNOWN);
    for (int axis = 0; axis < type.rank; axis++)
        type.dims[axis] = axis == growing_axis(facts) || type.dims[axis] < 0 ? PF_UNKNOWN : type.dims[axis];
    return type;
}

/* Dynamic dimensions are 0 until an element gives them sizes. */
static pf_value build_empty(pf_ctx *cx, const array_facts *facts)
{
    pf_type type = tensor_type(cx, facts);
    for (int axis = 0; axis < type.rank; axis++)
        type.dims[axis] = type.dims[axis] < 0 ? 0 : type.dims[axis];
    return pf_constant(cx, type, NULL);
}

/* Reshapes `tensor` to the sizes of `piece` along all axes but `growing`. An empty tensor does not have them
 * yet. */
static pf_value build_sized_like(pf_ctx *cx, pf_value tensor, pf_value piece, int growing)
{
    pf_value sizes[PF_MAX_RANK];
    pf_type own = pf_type_of(cx, tensor), wanted = pf_type_of(cx, piece);
    bool fits = true;
    for (int axis = 0; axis < own.rank; axis++)
        fits &= axis == growing || (own.dims[axis] >= 0 && own.dims[axis] == wanted.dims[axis]);
    for (int axis = 0; !fits && axis < own.rank; axis++)
        sizes[axis] = axis == growing ? build_number(cx, -1) : build_size(cx, piece, axis);
    return fits ? tensor : build_reshape(cx, tensor, sizes, own.rank);
}

static pf_value build_rows(pf_ctx *cx, pf_value x, pf_value start, pf_value end)
{
    pf_attr attrs[] = {pf_ints_attr("axes", &(int64_t){0}, 1),
                       pf_ints_attr("infer_flags", &(int64_t){-1}, 1)};
    return pf_build(cx, "slice", (pf_value[]){x, start, end}, 3, attrs, PF_COUNT(attrs));
}

/* Concatenates the parts, except those that are known to be empty along the axis, which many readers cannot
 * take. */
static pf_value build_joined(pf_ctx *cx, pf_value *parts, size_t count, int axis)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (pf_type_of(cx, parts[i]).dims[axis] != 0)
            parts[kept++] = parts[i];
    return build_concat(cx, parts, kept ? kept : 1, axis);
}

static pf_value build_after(pf_ctx *cx, pf_value stack, pf_value index)
{
    return build_rows(cx, stack, build_binary(cx, "add", index, build_number(cx, 1)),
                      build_number(cx, INT32_MAX));
}

/* Lowers an array_write. Copies of the element fill any gap before its index; no valid graph reads them. */
static pf_value build_written(pf_ctx *cx, const array_facts *facts, pf_op op, bool appended)
{
    int axis = growing_axis(facts);
    pf_value piece =
        is_stacked(facts) ? build_unsqueeze(cx, pf_operand(cx, op, 1), 0) : pf_operand(cx, op, 1);
    pf_value tensor = pf_operand(cx, op, 0);
    bool empty = pf_type_of(cx, tensor).dims[axis] == 0;
    tensor = empty ? tensor : build_sized_like(cx, tensor, piece, axis);
    if (appended)
        return build_joined(cx, (pf_value[]){tensor, piece}, 2, axis);
    pf_value index = build_item(cx, pf_operand(cx, op, 2), 0), zero = build_number(cx, 0);
    pf_value gap = build_binary(cx, "subtract", index, build_size(cx, tensor, 0));
    pf_value count = build_binary(cx, "add", build_binary(cx, "maximum", gap, zero), build_number(cx, 1));
    pf_value sizes[PF_MAX_RANK] = {count};
    for (int own = 1; own < rank_of_value(cx, piece); own++)
        sizes[own] = build_size(cx, piece, own);
    pf_value copies = build_expand(cx, piece, sizes, rank_of_value(cx, piece));
    if (empty)
        return copies;
    pf_value parts[] = {build_rows(cx, tensor, zero, index), copies, build_after(cx, tensor, index)};
    return build_joined(cx, parts, PF_COUNT(parts), 0);
}

static pf_value build_read(pf_ctx *cx, pf_value stack, pf_value index)
{
    return build_squeeze(cx, build_take(cx, stack, index, 0), 0);
}

static pf_value build_joined_array(pf_ctx *cx, const array_facts *facts, pf_op op)
{
    pf_value tensor = pf_operand(cx, op, 0);
    if (!is_stacked(facts))
        return tensor;
    bool stacks = pf_attr_bool(cx, op, "use_stack");
    int axis = checked_axis(cx, pf_attr_int(cx, op, "axis"), facts->element.rank + stacks);
    tensor = build_move_axis(cx, tensor, 0, axis);
    return stacks ? tensor : build_merge_axes(cx, tensor, axis, axis + 2);
}

/* Lowers a slice_array. Exporters write the last element alone as the range from -1 to 0. */
static pf_value build_array_slice(pf_ctx *cx, pf_op op)
{
    int64_t start = 0, end = 0;
    is_known_number(cx, pf_operand(cx, op, 1), &start);
    is_known_number(cx, pf_operand(cx, op, 2), &end);
    return build_slice(cx, pf_operand(cx, op, 0), 0, start, start == -1 && end == 0 ? INT32_MAX : end);
}

static pf_value build_position(pf_ctx *cx, pf_value stack, pf_value index)
{
    return build_wrapped_index(cx, build_item(cx, index, 0), build_size(cx, stack, 0));
}

/* Returns false for an op that only forwards the array. */
static bool build_tensor_form(pf_ctx *cx, const array_facts *facts, pf_op op, bool appended,
                              pf_value *results)
{
    pf_value tensor = pf_operand_count(cx, op) ? pf_operand(cx, op, 0) : pf_no_value();
    if (!tensor.id) {
        results[0] = build_empty(cx, facts);
    } else if (pf_op_is(cx, op, "array_write")) {
        results[0] = build_written(cx, facts, op, appended);
    } else if (pf_op_is(cx, op, "array_length")) {
        results[0] = build_size(cx, tensor, 0);
    } else if (pf_op_is(cx, op, "array_read") || pf_op_is(cx, op, "slice_array_dense")) {
        results[0] = build_read(cx, tensor, build_position(cx, tensor, pf_operand(cx, op, 1)));
    } else if (pf_op_is(cx, op, "array_pop")) {
        pf_value index = build_position(cx, tensor, build_number(cx, pf_attr_int(cx, op, "index")));
        pf_value parts[] = {build_rows(cx, tensor, build_number(cx, 0), index),
                            build_after(cx, tensor, index)};
        results[0] = build_joined(cx, parts, PF_COUNT(parts), 0);
        results[1] = build_read(cx, tensor, index);
    } else if (pf_op_is(cx, op, "slice_array")) {
        results[0] = build_array_slice(cx, op);
    } else if (pf_op_is(cx, op, "array_to_tensor")) {
        results[0] = build_joined_array(cx, facts, op);
    }
    return results[0].id;
}

typedef struct {
    pf_op op;
    const array_facts *facts;
    bool appended;
} array_op;

/* Returns the array that an op reads or creates, or none if the op only forwards it. */
static pf_value subject_of(pf_ctx *cx, pf_op op)
{
    pf_value first = pf_operand_count(cx, op)  ? pf_operand(cx, op, 0)
                     : pf_result_count(cx, op) ? pf_result(cx, op, 0)
                                               : pf_no_value();
    return is_array(cx, first) && !has_word("assign yield", pf_op_name(cx, op)) ? first : pf_no_value();
}

static void record_ops(pf_ctx *cx, array_facts *all)
{
    PF_EACH_OP_DEEP(cx, op, pf_root(cx))
        unite_versions(cx, all, op);
    PF_EACH_OP_DEEP(cx, op, pf_root(cx)) {
        for (size_t i = 0; i < pf_operand_count(cx, op); i++)
            if (is_array(cx, pf_operand(cx, op, i)))
                record_use(cx, facts_of(all, pf_operand(cx, op, i)), op);
        /* A tensor that is the placeholder of an unset array is unsupported, and so is an array from an input
         * or an opaque op. */
        for (size_t i = 0; i < pf_result_count(cx, op); i++)
            facts_of(all, pf_result(cx, op, i))->unsupported |=
                !is_array(cx, pf_result(cx, op, i)) || !pf_schema_of(cx, op) || pf_op_is(cx, op, "input");
    }
}

static void retype(pf_ctx *cx, array_facts *all, pf_value value)
{
    if (!is_array(cx, value) || !can_be_a_tensor(facts_of(all, value)))
        return;
    pf_set_type(cx, value, tensor_type(cx, facts_of(all, value)));
    pf_set_name(cx, value, ""); /* a legacy variable of that name is declared with an element's shape */
}

void stack_arrays(pf_ctx *cx)
{
    array_facts *all = pf_alloc(cx, pf_id_limit(cx), sizeof *all);
    if (!all)
        return;
    record_ops(cx, all);
    LIST(array_op) ops = {0};
    PF_EACH_OP_DEEP(cx, op, pf_root(cx))
        if (subject_of(cx, op).id && can_be_a_tensor(facts_of(all, subject_of(cx, op))))
            PUSH(cx, ops, (array_op){op, facts_of(all, subject_of(cx, op)), appends(cx, op)});
    PF_EACH_OP_DEEP(cx, op, pf_root(cx))
        for (size_t i = 0; i < pf_result_count(cx, op); i++) {
            retype(cx, all, pf_result(cx, op, i));
            if (pf_op_is(cx, op, "while"))
                retype(cx, all, pf_argument(cx, pf_block_at(cx, op, 0), i));
        }
    for (const array_op *each = ops.at; each && each < ops.at + ops.len && !pf_check(cx); each++) {
        if (!pf_op_exists(cx, each->op))
            continue;
        pf_value results[2] = {{0}};
        pf_op mark = pf_previous_op(cx, each->op);
        pf_insert_before(cx, each->op);
        if (build_tensor_form(cx, each->facts, each->op, each->appended, results))
            replace_with_built(cx, each->op, mark, results);
    }
    if (ops.len)
        infer_again(cx);
}
