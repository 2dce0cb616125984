/* Inserts the copies that a reader needs, most of them around loops and branches. No copy changes a value.
 * Each kind is enabled by an idiom under "avoid". */
#include "kit/paddle/literals.h"
#include "rewrites.h"
#include "traits.h"

/* The outermost loop or branch around `op`, if any of them is a branch. */
static pf_op outermost_around_branch(pf_ctx *cx, pf_op op)
{
    bool in_branch = false;
    while (pf_parent_block(cx, op).id != pf_body(cx).id && !pf_check(cx)) {
        op = pf_parent_op(cx, pf_parent_block(cx, op));
        in_branch |= pf_op_is(cx, op, "if");
    }
    return in_branch ? op : (pf_op){0};
}

static void copy_weights_into_branches(pf_ctx *cx, pf_op op)
{
    enum { LARGEST_DUPLICATE = 4096 };
    pf_op outer = outermost_around_branch(cx, op);
    for (size_t i = 0; outer.id && i < pf_operand_count(cx, op); i++) {
        pf_value weight = pf_operand(cx, op, i);
        pf_op constant = pf_producer(cx, weight);
        if (!pf_op_is(cx, constant, "constant") || !is_stored_as_weight(cx, weight))
            continue;
        pf_insert_before(cx, outer);
        /* OpenVINO may crash on a weight that a loop reads too. */
        if (pf_use_count(cx, weight) > 1 && pf_constant_bytes(cx, weight).len <= LARGEST_DUPLICATE)
            weight = build_weight_copy(cx, weight);
        else if (pf_parent_block(cx, constant).id != pf_body(cx).id)
            pf_move(cx, constant);
        pf_set_operand(cx, op, i, pf_build(cx, "assign", &weight, 1, NULL, 0));
    }
}

/* OpenVINO narrows a weight's type once for each block that reads it, and by the second time has freed the
 * first one's readers. So each block but one gets a copy. */
static void copy_weight_for_each_block(pf_ctx *cx, pf_op constant)
{
    pf_value weight = pf_result(cx, constant, 0);
    if (dtype_of_value(cx, weight) == PF_F32 || !is_stored_as_weight(cx, weight))
        return;
    op_list readers = {0};
    for (pf_use use = pf_first_use(cx, weight); use.id; use = pf_next_use(cx, use))
        PUSH(cx, readers, pf_user(cx, use, NULL));
    value_list copies = {0};
    LIST(pf_block) blocks = {0};
    pf_insert_before(cx, constant);
    for (size_t i = 0; i < readers.len; i++) {
        pf_block block = pf_parent_block(cx, readers.at[i]);
        size_t at = 0;
        while (at < blocks.len && blocks.at[at].id != block.id)
            at++;
        if (at == blocks.len) {
            PUSH(cx, blocks, block);
            PUSH(cx, copies, at ? build_weight_copy(cx, weight) : weight);
        }
        for (size_t j = 0; !pf_check(cx) && j < pf_operand_count(cx, readers.at[i]); j++)
            if (at && pf_operand(cx, readers.at[i], j).id == weight.id)
                pf_set_operand(cx, readers.at[i], j, copies.at[at]);
    }
}

/* The ops whose result may share the memory of their first operand. */
#define VIEWS                                                                                  \
    "assign cast scale reshape squeeze unsqueeze flatten transpose slice strided_slice split " \
    "split_with_num expand tile concat stack dropout"

/* The earliest value whose memory this one may share. */
static pf_value viewed_value(pf_ctx *cx, pf_value value)
{
    while (has_word(VIEWS, pf_op_name(cx, pf_producer(cx, value))))
        value = pf_operand(cx, pf_producer(cx, value), 0);
    return value;
}

/* Copies x into a new buffer, by an op that no optimiser removes as it would an assign. */
static pf_value build_recomputed(pf_ctx *cx, pf_value x)
{
    return build_binary(cx, dtype_of_value(cx, x) == PF_BOOL ? "logical_or" : "maximum", x, x);
}

/* A reader that updates loop-carried values one at a time would overwrite a value that is still to be read.
 */
static void copy_exchanged_values(pf_ctx *cx, pf_op loop)
{
    pf_block body = pf_block_at(cx, loop, 0);
    pf_op yield = pf_last_op(cx, body);
    pf_insert_before(cx, yield);
    for (size_t i = 0; i < pf_argument_count(cx, body); i++) {
        pf_value next = pf_operand(cx, yield, 1 + i), source = viewed_value(cx, next);
        pf_type type = pf_type_of(cx, next);
        if (!pf_producer(cx, source).id && source.id != pf_argument(cx, body, i).id && type.kind == PF_TENSOR)
            pf_set_operand(cx, yield, 1 + i, build_recomputed(cx, next));
    }
}

/* A scatter that works in place would change a value from outside its loop for the next round. */
static void copy_scattered_capture(pf_ctx *cx, pf_op scatter)
{
    pf_value x = pf_operand(cx, scatter, 0);
    if (pf_defining_block(cx, viewed_value(cx, x)).id == pf_parent_block(cx, scatter).id)
        return;
    pf_insert_before(cx, scatter);
    pf_set_operand(cx, scatter, 0, build_recomputed(cx, x));
}

/* Selects `last` if the number `runs` is 1, and `first` if it is 0, by slicing their concatenation. A
 * select_input between two loops would make OpenVINO read memory that it has reused. */
static pf_value build_first_or_last(pf_ctx *cx, pf_value runs, pf_value first, pf_value last)
{
    pf_type type = pf_type_of(cx, last);
    pf_value sizes[PF_MAX_RANK], parts[2];
    for (int axis = 0; axis < type.rank; axis++) {
        sizes[axis] = build_size(cx, last, axis);
        if (type.dims[axis] < 0)
            sizes[axis] = EXPRESSION(cx, "add(multiply(subtract(last, first), runs), first)", sizes[axis],
                                     build_size(cx, first, axis), runs);
    }
    parts[0] = build_flat(cx, first);
    parts[1] = build_binary(cx, "reshape", last, build_number(cx, -1));
    pf_value cut = build_size(cx, parts[0], 0), operands[3];
    operands[0] = build_concat(cx, parts, 2, 0);
    operands[1] = build_binary(cx, "multiply", cut, runs);
    operands[2] = EXPRESSION(cx, "add(multiply(subtract(2147483647, cut), runs), cut)", cut, runs);
    pf_attr along = pf_ints_attr("axes", &(int64_t){0}, 1);
    pf_value chosen = pf_build(cx, "slice", operands, 3, &along, 1);
    for (int axis = 1; axis < type.rank; axis++) /* a 0 in the reshape's sizes copies this axis */
        chosen = build_unsqueeze(cx, chosen, axis);
    return build_reshape(cx, chosen, sizes, type.rank);
}

/* Makes a loop that never runs give its initial values, for a reader that would leave its results unset or
 * empty. */
static void keep_first_values(pf_ctx *cx, pf_op loop)
{
    int64_t known = 0;
    is_known_number(cx, pf_operand(cx, loop, 0), &known);
    for (size_t i = 0; !known && i < pf_result_count(cx, loop); i++) {
        pf_value first = pf_operand(cx, loop, 1 + i), last = pf_result(cx, loop, i);
        pf_type type = pf_type_of(cx, last);
        if (!pf_use_count(cx, last) || is_unset(cx, first) || type.kind != PF_TENSOR ||
            type.rank == PF_UNKNOWN || type.rank != rank_of_value(cx, first) ||
            type.dtype != dtype_of_value(cx, first))
            continue;
        pf_insert_before(cx, loop);
        pf_value runs = build_flat(cx, build_cast(cx, pf_operand(cx, loop, 0), PF_I64));
        pf_insert_before(cx, pf_next_op(cx, loop));
        pf_value copy = pf_build(cx, "assign", &last, 1, NULL, 0);
        pf_replace_uses(cx, last, build_first_or_last(cx, runs, first, copy));
        pf_set_operand(cx, pf_producer(cx, copy), 0, last);
    }
}

/* Dynamic dimensions count as different, since a reader may infer static sizes for them. */
static bool may_differ_in_sizes(pf_type a, pf_type b)
{
    for (int axis = 0; axis < a.rank && a.rank == b.rank; axis++)
        if (a.dims[axis] != b.dims[axis] || a.dims[axis] == PF_UNKNOWN)
            return true;
    return false;
}

/* Makes an operand's shape depend on data. A reader then infers a dynamic shape, which is compatible with any
 * other of its rank. */
static void hide_shape(pf_ctx *cx, pf_op user, size_t operand, pf_value condition)
{
    pf_value x = pf_operand(cx, user, operand);
    pf_insert_before(cx, user);
    pf_value data = build_flat(cx, build_cast(cx, build_cast(cx, condition, PF_BOOL), PF_I32));
    int rank = rank_of_value(cx, x);
    pf_attr every = pf_ints_attr("axes", (int64_t[PF_MAX_RANK]){0, 1, 2, 3, 4, 5, 6, 7, 8, 9}, (size_t)rank);
    pf_value starts = pf_constant_ints(cx, (int64_t[PF_MAX_RANK]){0}, (size_t)rank);
    pf_value ends = EXPRESSION(cx, "add(shape(x), subtract(data, data))", x, data);
    pf_set_operand(cx, user, operand, pf_build(cx, "slice", (pf_value[]){x, starts, ends}, 3, &every, 1));
}

/* Returns the yield that gives one of a select_input's choices, and sets `operand` to its position there.
 * Returns the select_input itself if no branch gives that choice. */
static pf_op maker_of(pf_ctx *cx, pf_op select, size_t *operand)
{
    pf_value choice = pf_operand(cx, select, *operand);
    pf_op branch = pf_producer(cx, choice);
    for (size_t i = 0; pf_op_is(cx, branch, "if") && i < pf_result_count(cx, branch); i++)
        if (pf_result(cx, branch, i).id == choice.id) {
            *operand = i;
            return pf_last_op(cx, pf_block_at(cx, branch, 0));
        }
    return select;
}

/* A choice that comes from a branch is sliced inside that branch, since it is unset if the branch does not
 * run. */
static void hide_unequal_shapes(pf_ctx *cx, pf_op select)
{
    if (pf_operand_count(cx, select) != 3 || pf_operand_type(cx, select, 1).kind != PF_TENSOR)
        return;
    int64_t known;
    if (is_known_number(cx, pf_operand(cx, select, 0), &known)) { /* the reader would fold the hidden shape */
        pf_replace(cx, select, (pf_value[]){pf_operand(cx, select, known ? 2 : 1)}, 1);
        return;
    }
    size_t operands[] = {1, 2};
    pf_op users[] = {maker_of(cx, select, &operands[0]), maker_of(cx, select, &operands[1])};
    if (!may_differ_in_sizes(pf_operand_type(cx, users[0], operands[0]),
                             pf_operand_type(cx, users[1], operands[1])) ||
        is_unset(cx, pf_operand(cx, users[1], operands[1])))
        return;
    pf_op chooser = users[1].id == select.id ? select : pf_parent_op(cx, pf_parent_block(cx, users[1]));
    if (users[0].id == select.id) /* no branch has given it a lower bound of 0 */
        hide_shape(cx, select, operands[0], pf_operand(cx, select, 0));
    hide_shape(cx, users[1], operands[1], pf_operand(cx, chooser, 0));
    if (chooser.id != select.id) /* a variable of the old name would keep its declared shape */
        pf_set_name(cx, pf_operand(cx, select, 2), "");
}

static void make_condition_plain(pf_ctx *cx, pf_op user)
{
    pf_value condition = pf_operand(cx, user, 0);
    pf_type type = pf_type_of(cx, condition);
    pf_insert_before(cx, user);
    if (pf_element_count(&type) == PF_UNKNOWN)
        pf_set_operand(cx, user, 0, build_reshape(cx, condition, (pf_value[]){build_number(cx, 1)}, 1));
    else if (pf_result_count(cx, pf_producer(cx, condition)) > 1)
        pf_set_operand(cx, user, 0, pf_build(cx, "assign", &condition, 1, NULL, 0));
}

/* Gives each condition a static shape, and a producer that has no other result. */
static void copy_conditions(pf_ctx *cx, pf_op op)
{
    make_condition_plain(cx, op);
    if (pf_op_is(cx, op, "while"))
        make_condition_plain(cx, pf_last_op(cx, pf_block_at(cx, op, 0)));
}

/* Returns the value's first dynamic axis, or -1. */
static int dynamic_axis_of(pf_ctx *cx, pf_value value)
{
    pf_type type = pf_type_of(cx, value);
    for (int axis = 0; type.kind == PF_TENSOR && axis < type.rank; axis++)
        if (type.dims[axis] < 0)
            return axis;
    return -1;
}

/* A reader that drops unread results may be left with a static loop around a dynamic body, and never sets
 * such a loop's results. So each result passes through a select_input whose mask depends on the size of an
 * unread dynamic result. */
static void read_a_dynamic_result(pf_ctx *cx, pf_op loop)
{
    pf_value unread = {0};
    for (size_t i = 0; i < pf_result_count(cx, loop); i++) {
        pf_value result = pf_result(cx, loop, i);
        if (dynamic_axis_of(cx, result) >= 0 && pf_use_count(cx, result))
            return;
        if (dynamic_axis_of(cx, result) >= 0 && !is_unset(cx, pf_operand(cx, loop, 1 + i)))
            unread = result;
    }
    if (!unread.id)
        return;
    pf_insert_before(cx, pf_next_op(cx, loop));
    pf_value size = build_size(cx, unread, dynamic_axis_of(cx, unread));
    pf_value mask = build_cast(cx, EXPRESSION(cx, "greater_than(size, 1)", size), PF_I32);
    for (size_t i = 0; i < pf_result_count(cx, loop); i++) {
        pf_value result = pf_result(cx, loop, i);
        if (!pf_use_count(cx, result) || result.id == unread.id)
            continue;
        pf_value chosen = pf_build(cx, "select_input", (pf_value[]){mask, result, result}, 3, NULL, 0);
        pf_replace_uses(cx, result, chosen);
        pf_set_operand(cx, pf_producer(cx, chosen), 1, result);
        pf_set_operand(cx, pf_producer(cx, chosen), 2, result);
    }
}

/* OpenVINO sizes the tensors of a whole run of ops at once, and may resize the memory in which a loop's or
 * branch's dynamic result still waits. A slice with a computed bound ends such a run. */
static void copy_dynamic_results(pf_ctx *cx, pf_op op)
{
    for (size_t i = 0; i < pf_result_count(cx, op); i++) {
        pf_value result = pf_result(cx, op, i);
        int64_t axis = dynamic_axis_of(cx, result);
        if (axis < 0 || !pf_use_count(cx, result))
            continue;
        pf_insert_before(cx, pf_next_op(cx, op));
        pf_value placeholder = build_unset(cx, pf_type_of(cx, result));
        pf_replace_uses(cx, result, placeholder);
        pf_value operands[] = {result, build_number(cx, 0), build_size(cx, result, (int)axis)};
        pf_attr attrs[] = {pf_ints_attr("axes", &axis, 1), pf_ints_attr("infer_flags", &(int64_t){-1}, 1)};
        pf_replace_uses(cx, placeholder, pf_build(cx, "slice", operands, 3, attrs, PF_COUNT(attrs)));
        pf_erase(cx, pf_producer(cx, placeholder));
    }
}

/* OpenVINO fuses the constants that follow a product into it. It keeps only the last of several float64
 * biases, and takes any constant after a dynamic product to run along its static columns. */
static bool has_faulty_epilogue(pf_ctx *cx, pf_op product)
{
    pf_type type = result_type(cx, product);
    const char *epilogue = fusable_epilogue(cx, product);
    if (type.dtype == PF_F64)
        return true;
    if (type.rank < 1 || pf_element_count(&type) != PF_UNKNOWN || strcmp(epilogue, "none") == 0)
        return false;
    int64_t columns = type.dims[type.rank - 1];
    return strcmp(epilogue, "vector") == 0 || columns == 1 ||
           (columns < 0 && strcmp(epilogue, "columns") == 0);
}

static void copy_product(pf_ctx *cx, pf_op product)
{
    pf_value result = pf_result(cx, product, 0);
    if (!has_faulty_epilogue(cx, product))
        return;
    pf_insert_before(cx, pf_next_op(cx, product));
    pf_value copy = build_recomputed(cx, result);
    pf_replace_uses(cx, result, copy);
    for (size_t i = 0; i < 2; i++)
        pf_set_operand(cx, pf_producer(cx, copy), i, result);
}

static bool has_size_fixed_by(pf_type term, pf_type sum)
{
    for (int axis = 0; axis < term.rank; axis++)
        if (term.dims[axis] < 0 && sum.dims[axis + sum.rank - term.rank] >= 0)
            return true;
    return false;
}

/* OpenVINO fuses a sum into a convolution. That goes wrong if one term fixes a dynamic size of the other. */
static void copy_dynamic_terms(pf_ctx *cx, pf_op sum)
{
    pf_type result = result_type(cx, sum);
    if (result.rank < 4 || !pf_is_float(result.dtype) ||
        !(has_size_fixed_by(pf_operand_type(cx, sum, 0), result) ||
          has_size_fixed_by(pf_operand_type(cx, sum, 1), result)))
        return;
    pf_insert_before(cx, sum);
    for (size_t i = 0; i < 2; i++)
        if (!pf_op_is(cx, pf_producer(cx, pf_operand(cx, sum, i)), "constant"))
            pf_set_operand(cx, sum, i, build_recomputed(cx, pf_operand(cx, sum, i)));
}

/* OpenVINO fuses x * sigmoid(x * beta) for any beta of one element, and then fails unless that is a constant
 * or has rank 0. */
static void copy_scaled_gate(pf_ctx *cx, pf_op sigmoid)
{
    pf_value gate = pf_operand(cx, sigmoid, 0);
    pf_op product = pf_producer(cx, gate);
    for (size_t i = 0; i < 2 && has_word("multiply scale", pf_op_name(cx, product)); i++) {
        pf_type factor = pf_operand_type(cx, product, i);
        if (pf_element_count(&factor) == 1 &&
            !pf_op_is(cx, pf_producer(cx, pf_operand(cx, product, i)), "constant")) {
            pf_insert_before(cx, sigmoid);
            pf_set_operand(cx, sigmoid, 0, build_recomputed(cx, gate));
            return;
        }
    }
}

static bool is_cast_to_bool(pf_ctx *cx, pf_value value, int views)
{
    for (pf_use use = pf_first_use(cx, value); use.id && views; use = pf_next_use(cx, use)) {
        pf_op user = pf_user(cx, use, NULL);
        if (has_word(VIEWS, pf_op_name(cx, user)) &&
            (result_dtype(cx, user) == PF_BOOL || is_cast_to_bool(cx, pf_result(cx, user, 0), views - 1)))
            return true;
    }
    return false;
}

/* In places OpenVINO takes an operand's producer for the operand, and so fails or reads its first result. It
 * does so for a conversion to bool after it has removed assigns, and an assign of bools is such a conversion.
 */
static void copy_several_results(pf_ctx *cx, pf_op op)
{
    enum { MOST_VIEWS = 4 };
    if (pf_result_count(cx, op) < 2 || pf_op_is(cx, op, "if"))
        return;
    pf_insert_before(cx, pf_next_op(cx, op));
    for (size_t i = 0; i < pf_result_count(cx, op); i++) {
        pf_value result = pf_result(cx, op, i);
        if (!pf_use_count(cx, result))
            continue;
        bool recomputed = dtype_of_value(cx, result) == PF_BOOL || is_cast_to_bool(cx, result, MOST_VIEWS);
        pf_value copy = recomputed ? build_recomputed(cx, result) : build_unary(cx, "assign", result);
        pf_replace_uses(cx, result, copy);
        for (size_t operand = 0; operand < pf_operand_count(cx, pf_producer(cx, copy)); operand++)
            pf_set_operand(cx, pf_producer(cx, copy), operand, result);
    }
}

void add_block_copies(const target *t)
{
    static const struct {
        const char *avoided, *ops; /* NULL: any op */
        void (*add)(pf_ctx *cx, pf_op op);
    } COPIES[] = {
        {"indirect_conditions", "if while", copy_conditions},
        {"skipped_loops", "while", keep_first_values},
        {"unequal_choices", "select_input", hide_unequal_shapes},
        {"exchanged_loop_values", "while", copy_exchanged_values},
        {"unread_dynamic_results", "while", read_a_dynamic_result},
        {"scattered_captures", "scatter scatter_nd_add put_along_axis index_put index_add set_value",
         copy_scattered_capture},
        {"half_dynamic_sums", "add", copy_dynamic_terms},
        {"product_epilogues", "matmul", copy_product},
        {"scaled_gates", "sigmoid", copy_scaled_gate},
        {"dynamic_block_results", "select_input while", copy_dynamic_results},
        {"several_results", NULL, copy_several_results},
        {"weights_in_branches", NULL, copy_weights_into_branches},
        {"weights_across_blocks", "constant", copy_weight_for_each_block},
    };
    pf_ctx *cx = t->cx;
    for (size_t i = 0; i < PF_COUNT(COPIES); i++) {
        op_list ops = {0};
        PF_EACH_OP_DEEP(cx, op, pf_root(cx))
            if (avoids(t, COPIES[i].avoided) &&
                (!COPIES[i].ops || has_word(COPIES[i].ops, pf_op_name(cx, op))))
                PUSH(cx, ops, op);
        for (size_t j = 0; j < ops.len; j++)
            if (pf_op_exists(cx, ops.at[j]))
                COPIES[i].add(cx, ops.at[j]);
    }
}
