#include "kit/passes/regions.h"

#include "kit/base/containers.h"

/* A value that a region reads from outside. */
typedef struct {
    size_t uses;    /* in the region */
    pf_value inner; /* what the body reads in its place: an argument or a constant */
} capture;

typedef struct {
    pf_op user;
    size_t operand, result;
} outside_use;

typedef struct {
    const pf_op *ops;
    size_t count;
    const char *name;
    const pf_attr *attrs;
    size_t attr_count;
    pf_op region;

    table members;  /* by op id */
    table captures; /* by value id */
    value_list operands, results;
    LIST(outside_use) outside_uses;
} outlining;

static bool is_member(const outlining *o, pf_op op)
{
    return table_get_number(&o->members, op.id) != NULL;
}

static bool is_constant_value(pf_ctx *cx, pf_value value)
{
    return pf_op_is(cx, pf_producer(cx, value), "constant");
}

static void note_operand(pf_ctx *cx, outlining *o, pf_value value)
{
    if (!value.id || is_member(o, pf_producer(cx, value)))
        return;
    capture *captured = table_get_number(&o->captures, value.id);
    if (!captured && (captured = pf_alloc(cx, 1, sizeof *captured))) {
        table_put_number(cx, &o->captures, value.id, captured);
        if (!is_constant_value(cx, value))
            PUSH(cx, o->operands, value);
    }
    if (captured)
        captured->uses++;
}

static void note_result(pf_ctx *cx, outlining *o, pf_value value)
{
    size_t uses_before = o->outside_uses.len, operand;
    for (pf_use use = pf_first_use(cx, value); use.id; use = pf_next_use(cx, use)) {
        pf_op user = pf_user(cx, use, &operand);
        if (!is_member(o, user))
            PUSH(cx, o->outside_uses, (outside_use){user, operand, o->results.len});
    }
    if (o->outside_uses.len > uses_before)
        PUSH(cx, o->results, value);
}

static void find_boundary(pf_ctx *cx, outlining *o)
{
    for (size_t i = 0; i < o->count; i++)
        table_put_number(cx, &o->members, o->ops[i].id, o);
    for (const pf_op *op = o->ops; op < o->ops + o->count; op++) {
        for (size_t i = 0; i < pf_operand_count(cx, *op); i++)
            note_operand(cx, o, pf_operand(cx, *op, i));
        for (size_t i = 0; i < pf_result_count(cx, *op); i++)
            note_result(cx, o, pf_result(cx, *op, i));
    }
}

/* Gives the constant itself if the region has all its uses, and otherwise a copy. */
static pf_value take_constant(pf_ctx *cx, pf_value constant, size_t uses)
{
    if (uses == pf_use_count(cx, constant)) {
        pf_move(cx, pf_producer(cx, constant));
        return constant;
    }
    pf_tensor tensor = {.type = pf_type_of(cx, constant)};
    pf_bytes bytes = pf_constant_bytes(cx, constant);
    pf_value copy = bytes.at ? pf_new_constant(cx, &tensor, pf_is_weight(cx, constant))
                             : pf_mapped_weight(cx, tensor.type, NULL);
    if (tensor.data && bytes.at)
        memcpy(tensor.data, bytes.at, bytes.len);
    pf_set_name(cx, copy, pf_name(cx, constant));
    return copy;
}

static void move_into_body(pf_ctx *cx, const outlining *o, pf_op op)
{
    for (size_t i = 0; i < pf_operand_count(cx, op); i++) {
        pf_value operand = pf_operand(cx, op, i);
        capture *captured = table_get_number(&o->captures, operand.id);
        if (captured && !captured->inner.id)
            captured->inner = take_constant(cx, operand, captured->uses);
        if (captured)
            pf_set_operand(cx, op, i, captured->inner);
    }
    pf_move(cx, op);
}

static void outline(pf_ctx *cx, void *arg)
{
    outlining *o = arg;
    find_boundary(cx, o);
    o->region =
        pf_create(cx, o->name, o->operands.at, o->operands.len, o->attrs, o->attr_count, o->results.len);
    pf_block body = pf_add_block(cx, o->region, o->operands.len);
    for (size_t i = 0; i < o->operands.len && !pf_check(cx); i++) {
        capture *captured = table_get_number(&o->captures, o->operands.at[i].id);
        captured->inner = pf_argument(cx, body, i);
        pf_set_type(cx, captured->inner, pf_type_of(cx, o->operands.at[i]));
    }
    pf_insert_at_end(cx, body);
    for (size_t i = 0; i < o->count && !pf_check(cx); i++)
        move_into_body(cx, o, o->ops[i]);
    pf_create(cx, "yield", o->results.at, o->results.len, NULL, 0, 0);
    for (size_t i = 0; i < o->results.len; i++) {
        pf_set_type(cx, pf_result(cx, o->region, i), pf_type_of(cx, o->results.at[i]));
        pf_set_name(cx, pf_result(cx, o->region, i), pf_name(cx, o->results.at[i]));
    }
    for (size_t i = 0; i < o->outside_uses.len; i++) {
        const outside_use *use = &o->outside_uses.at[i];
        pf_set_operand(cx, use->user, use->operand, pf_result(cx, o->region, use->result));
    }
}

pf_op outline_region(pf_ctx *cx, const pf_op *ops, size_t count, const char *name, const pf_attr *attrs,
                     size_t attr_count)
{
    outlining o = {ops, count, name, attrs, attr_count};
    pf_with_scratch(cx, outline, &o);
    return o.region;
}

static void inline_region(pf_ctx *cx, pf_op region)
{
    pf_block body = pf_block_at(cx, region, 0);
    pf_op yield = pf_last_op(cx, body);
    for (size_t i = 0; i < pf_operand_count(cx, region); i++)
        pf_replace_uses(cx, pf_argument(cx, body, i), pf_operand(cx, region, i));
    pf_insert_before(cx, region);
    while (pf_first_op(cx, body).id != yield.id && !pf_check(cx))
        pf_move(cx, pf_first_op(cx, body));
    value_list results = {0};
    for (size_t i = 0; i < pf_operand_count(cx, yield); i++)
        PUSH(cx, results, pf_operand(cx, yield, i));
    pf_replace(cx, region, results.at, results.len);
}

pf_status inline_regions(pf_ctx *cx, const char *name)
{
    LIST(pf_op) regions = {0};
    EACH_OP_ANYWHERE(cx, op)
        if (pf_is_region(cx, op) && (!name || pf_op_is(cx, op, name)))
            PUSH(cx, regions, op);
    for (size_t i = 0; i < regions.len; i++)
        inline_region(cx, regions.at[i]);
    return pf_check(cx);
}

pf_op next_op_anywhere(pf_ctx *cx, pf_op op)
{
    return pf_is_region(cx, op) ? pf_first_op(cx, pf_block_at(cx, op, 0))
                                : pf_next_op_within(cx, op, pf_root(cx));
}
