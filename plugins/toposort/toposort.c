/* toposort: puts every op after the ops that it reads, moving as few as it must.
 *
 * Ops are taken in their present order, and each is preceded by those of its producers that are not placed
 * yet. So a sorted block stays as it is. The walk keeps its own stack, since chains of ops can be very long.
 */
#include <pf.h>

typedef enum { WAITING, OPEN, PLACED } progress;

typedef struct {
    pf_op op;
    pf_op user;     /* the op itself, or one inside it, whose operands are being visited */
    size_t operand; /* the next of them */
} frame;

typedef struct {
    pf_ctx *cx;
    progress *state;      /* by op */
    pf_op *earlier_input; /* by op: inputs are numbered by their order, so each waits for the one before */
    frame *stack;
    size_t depth;
} sorter;

/* The next op of the same block that a frame's op must follow and that is not placed yet, or none. */
static pf_op next_requirement(sorter *s, frame *top, pf_block block)
{
    pf_ctx *cx = s->cx;
    pf_op input = s->earlier_input[top->op.id];
    if (input.id && s->state[input.id] != PLACED)
        return input;
    for (; top->user.id; top->user = pf_next_op_within(cx, top->user, top->op), top->operand = 0)
        while (top->operand < pf_operand_count(cx, top->user)) {
            pf_op producer = pf_producer(cx, pf_operand(cx, top->user, top->operand++));
            if (producer.id && s->state[producer.id] != PLACED &&
                pf_parent_block(cx, producer).id == block.id)
                return producer;
        }
    return (pf_op){0};
}

static pf_status fail_on_cycle(sorter *s, pf_op again)
{
    enum { MOST_NAMED = 20 };
    size_t first = 0;
    while (s->stack[first].op.id != again.id)
        first++;
    const char *ops = "";
    for (size_t i = first; i < s->depth && i < first + MOST_NAMED; i++)
        ops = pf_text(s->cx, "%s%s, which reads ", ops, pf_describe(s->cx, s->stack[i].op));
    return pf_fail(s->cx, "%zu op%s in a cycle: %s%s%s", s->depth - first,
                   s->depth - first == 1 ? " is" : "s are", ops,
                   s->depth - first > MOST_NAMED ? "... which reads " : "", pf_describe(s->cx, again));
}

static void open_op(sorter *s, pf_op op)
{
    s->state[op.id] = OPEN;
    s->stack[s->depth++] = (frame){op, op, 0};
}

static pf_status place_after_producers(sorter *s, pf_op op, pf_block block)
{
    pf_insert_before(s->cx, op);
    for (open_op(s, op); s->depth && !pf_check(s->cx);) {
        frame *top = &s->stack[s->depth - 1];
        pf_op required = next_requirement(s, top, block);
        if (required.id && s->state[required.id] == OPEN)
            return fail_on_cycle(s, required);
        if (required.id) {
            open_op(s, required);
            continue;
        }
        s->state[top->op.id] = PLACED;
        pf_move(s->cx, top->op);
        s->depth--;
    }
    return pf_check(s->cx);
}

static pf_status sort_blocks(sorter *s, pf_op holder)
{
    for (size_t i = 0; i < pf_block_count(s->cx, holder); i++) {
        pf_block block = pf_block_at(s->cx, holder, i);
        PF_EACH_OP(s->cx, op, block)
            if (place_after_producers(s, op, block))
                return PF_FAILED;
        PF_EACH_OP(s->cx, op, block)
            if (sort_blocks(s, op))
                return PF_FAILED;
    }
    return PF_OK;
}

static pf_status sort_graph(pf_ctx *cx, pf_op root)
{
    size_t limit = pf_id_limit(cx);
    sorter s = {cx, pf_alloc(cx, limit, sizeof(progress)), pf_alloc(cx, limit, sizeof(pf_op)),
                pf_alloc(cx, limit, sizeof(frame)), 0};
    if (!s.state || !s.earlier_input || !s.stack)
        return PF_FAILED;
    pf_op input = {0};
    PF_EACH_OP(cx, op, pf_body(cx))
        if (pf_op_is(cx, op, "input")) {
            s.earlier_input[op.id] = input;
            input = op;
        }
    return sort_blocks(&s, root);
}

PF_PLUGIN(cx)
{
    pf_add_pass(cx, "toposort", sort_graph);
}
