/* Finds groups of elementwise ops and reductions that have one result, and makes a program of each.
 *
 * A group grows backwards from its last op. A producer joins once all its users have, so nothing is computed
 * twice. */
#include "kit/ops/shapes.h"
#include "kit/tuned/epilogue.h"
#include "kit/tuned/fused_elementwise.h"

/* An op becomes at most two instructions. A row is summed in float32, and must fit the cache. */
enum { MOST_OPS = PFK_MOST_INSTRUCTIONS / 2, LONGEST_ROW = 4096 };

/* An op as an instruction. A square and a cube are multiplications. */
typedef struct {
    pf_op op;
    pfk_instruction instruction;
    pf_value operands[2];
    bool cubes;
} member;

typedef struct {
    const elementwise_fusion *fusion;
    size_t count;
    member members[MOST_OPS]; /* each comes before its producers */
} group;

/* The values of a program that have their numbers so far. */
typedef struct {
    size_t count;
    pf_value at[PFK_MOST_VALUES];
} numbering;

static bool is_float_tensor(pf_ctx *cx, pf_value value)
{
    pf_type type = pf_type_of(cx, value);
    return type.kind == PF_TENSOR && type.dtype == PF_F32 && type.rank != PF_UNKNOWN;
}

static int64_t size_from_end(pf_ctx *cx, pf_value value, int back)
{
    pf_type type = pf_type_of(cx, value);
    return back <= type.rank ? type.dims[type.rank - back] : 1;
}

static bool reduces_last_axis(pf_ctx *cx, pf_op op)
{
    int rank = pf_operand_type(cx, op, 0).rank;
    unsigned axes;
    return rank > 0 && pf_attr_bool(cx, op, "keepdim") && reduced_axes_of(cx, op, &axes) &&
           axes == 1U << (rank - 1);
}

static bool as_member(pf_ctx *cx, pf_op op, member *m)
{
    static const struct {
        const char *op;
        pfk_opcode opcode;
        size_t second; /* the operand that is the instruction's second */
    } OPS[] = {{"add", PFK_OP_ADD, 1},
               {"subtract", PFK_OP_SUBTRACT, 1},
               {"multiply", PFK_OP_MULTIPLY, 1},
               {"divide", PFK_OP_DIVIDE, 1},
               {"square", PFK_OP_MULTIPLY},
               {"pow", PFK_OP_MULTIPLY},
               {"abs", PFK_OP_ABS},
               {"sqrt", PFK_OP_SQRT},
               {"rsqrt", PFK_OP_RSQRT},
               {"sum", PFK_OP_SUM},
               {"mean", PFK_OP_MEAN},
               {"reciprocal", PFK_OP_RECIPROCAL}};
    if (!op.id || pf_result_count(cx, op) != 1 || !pf_operand_count(cx, op) || !pf_schema_of(cx, op) ||
        !is_float_tensor(cx, pf_result(cx, op, 0)) || !is_float_tensor(cx, pf_operand(cx, op, 0)))
        return false;
    *m = (member){op, {PFK_OP_EPILOGUE}, {pf_operand(cx, op, 0), pf_operand(cx, op, 0)}};
    size_t i = 0;
    while (i < PF_COUNT(OPS) && !pf_op_is(cx, op, OPS[i].op))
        i++;
    if (i == PF_COUNT(OPS))
        return is_unary(cx, op, &m->instruction.epilogue);
    m->instruction.opcode = OPS[i].opcode;
    m->operands[1] = pf_operand(cx, op, OPS[i].second);
    if (pf_op_is(cx, op, "pow")) {
        m->cubes = pf_attr_float(cx, op, "y") == 3;
        return m->cubes || pf_attr_float(cx, op, "y") == 2;
    }
    return pfk_is_reduction(OPS[i].opcode) ? reduces_last_axis(cx, op) : is_float_tensor(cx, m->operands[1]);
}

static bool can_join(pf_ctx *cx, group *g, pf_op op)
{
    return as_member(cx, op, &g->members[g->count]) && (!g->fusion->may_fuse || g->fusion->may_fuse(cx, op));
}

static const member *producer_in(pf_ctx *cx, const group *g, pf_value value)
{
    pf_op producer = pf_producer(cx, value);
    for (const member *m = g->members; m < g->members + g->count; m++)
        if (m->op.id == producer.id)
            return m;
    return NULL;
}

static size_t number_of(const numbering *values, pf_value value)
{
    size_t i = 0;
    while (i < values->count && values->at[i].id != value.id)
        i++;
    return i;
}

/* From left to right, so that the result inherits the sequence offsets that the last op's would. */
static void number_inputs(pf_ctx *cx, const group *g, pf_value value, numbering *inputs)
{
    const member *m = producer_in(cx, g, value);
    if (!m && number_of(inputs, value) == inputs->count)
        inputs->at[inputs->count++] = value;
    if (m)
        number_inputs(cx, g, m->operands[0], inputs);
    if (m && m->operands[1].id != m->operands[0].id)
        number_inputs(cx, g, m->operands[1], inputs);
}

static numbering inputs_of(pf_ctx *cx, const group *g)
{
    numbering inputs = {0};
    number_inputs(cx, g, pf_result(cx, g->members[0].op, 0), &inputs);
    return inputs;
}

/* One loop serves the whole group, so where it reduces, all rows must have one length, or be broadcast. */
static bool fits_one_loop(pf_ctx *cx, const group *g)
{
    numbering inputs = inputs_of(cx, g);
    bool reduces = false;
    for (size_t i = 0; i < g->count; i++)
        reduces |= pfk_is_reduction(g->members[i].instruction.opcode);
    int64_t length = 1;
    for (size_t i = 0; reduces && i < inputs.count; i++) {
        int64_t own = size_from_end(cx, inputs.at[i], 1);
        if (own < 1 || own > LONGEST_ROW || (own != 1 && length != 1 && own != length))
            return false;
        length = own == 1 ? length : own;
    }
    return inputs.count <= PFK_MOST_INPUTS;
}

static bool has_all_users(pf_ctx *cx, const group *g, pf_value value)
{
    size_t uses = 0;
    for (const member *m = g->members; m < g->members + g->count; m++)
        for (size_t i = 0; i < pf_operand_count(cx, m->op); i++)
            uses += pf_operand(cx, m->op, i).id == value.id;
    return uses == pf_use_count(cx, value);
}

/* Such a value, a gate for example, would be computed again for each of the rows that share it. */
static bool is_shared_by_rows(pf_ctx *cx, pf_value value, pf_value result)
{
    for (int back = 2; back <= pf_type_of(cx, result).rank; back++)
        if (size_from_end(cx, value, back) == 1 && size_from_end(cx, result, back) != 1)
            return true;
    return false;
}

static bool absorb_producer(pf_ctx *cx, group *g, pf_value value)
{
    pf_op last = g->members[0].op, producer = pf_producer(cx, value);
    if (g->count == MOST_OPS || !can_join(cx, g, producer) ||
        pf_parent_block(cx, producer).id != pf_parent_block(cx, last).id || !has_all_users(cx, g, value) ||
        is_shared_by_rows(cx, value, pf_result(cx, last, 0)))
        return false;
    g->count++;
    if (fits_one_loop(cx, g))
        return true;
    g->count--;
    return false;
}

static bool grow(pf_ctx *cx, group *g)
{
    numbering inputs = inputs_of(cx, g);
    for (size_t i = 0; i < inputs.count; i++)
        if (absorb_producer(cx, g, inputs.at[i]))
            return true;
    return false;
}

static void replace_group(pf_ctx *cx, const group *g)
{
    numbering values = inputs_of(cx, g);
    pfk_program program = {values.count};
    for (size_t i = g->count; i--;) {
        const member *m = &g->members[i];
        pfk_instruction instruction = m->instruction;
        instruction.a = number_of(&values, m->operands[0]);
        instruction.b = number_of(&values, m->operands[1]);
        if (m->cubes) {
            program.instructions[program.count++] = instruction;
            instruction.a = values.count++;
        }
        program.instructions[program.count++] = instruction;
        values.at[values.count++] = pf_result(cx, m->op, 0);
    }
    pf_insert_before(cx, g->members[0].op);
    pf_value result = build_program(cx, g->fusion->device, &program, values.at);
    pf_replace(cx, g->members[0].op, &result, 1);
}

pf_status fuse_elementwise(pf_ctx *cx, pf_op root, const elementwise_fusion *fusion)
{
    pf_op *ops = pf_alloc(cx, pf_id_limit(cx), sizeof *ops);
    bool *fused = pf_alloc(cx, pf_id_limit(cx), sizeof *fused);
    size_t count = 0;
    if (!ops || !fused)
        return PF_FAILED;
    PF_EACH_OP_DEEP(cx, op, root)
        ops[count++] = op;
    while (count-- && !pf_check(cx)) {
        group g;
        g.fusion = fusion;
        g.count = 0;
        if (fused[ops[count].id] || !can_join(cx, &g, ops[count]))
            continue;
        g.count = 1;
        if (!fits_one_loop(cx, &g))
            continue;
        while (grow(cx, &g))
            continue;
        if (g.count == 1 && fusion->lowers_alone(cx, ops[count]))
            continue;
        replace_group(cx, &g);
        for (size_t i = 1; i < g.count; i++) {
            fused[g.members[i].op.id] = true;
            pf_erase(cx, g.members[i].op);
        }
    }
    return pf_check(cx);
}
