/* fuse_gates: x + x * gate -> x * (gate + 1), where the gate is smaller than x.
 *
 * That is how a residual squeeze-and-excitation block ends. It saves a pass over x and a tensor of its size.
 */
#include <pf.h>

static bool is_smaller(const pf_type *gate, const pf_type *x)
{
    bool repeats = false;
    for (int i = 0; gate->rank == x->rank && i < x->rank; i++) {
        if (x->dims[i] == 1 && gate->dims[i] != 1)
            return false;
        repeats |= gate->dims[i] == 1 && x->dims[i] != 1;
    }
    return repeats;
}

/* The gate, if `gated` is x times one; else none. */
static pf_value gate_of(pf_ctx *cx, pf_value gated, pf_value x)
{
    pf_op multiply = pf_producer(cx, gated);
    for (size_t i = 0; pf_op_is(cx, multiply, "multiply") && i < 2; i++) {
        pf_type gate = pf_operand_type(cx, multiply, 1 - i), image = pf_type_of(cx, x);
        if (pf_operand(cx, multiply, i).id == x.id && image.dtype == PF_F32 && gate.dtype == PF_F32 &&
            is_smaller(&gate, &image))
            return pf_operand(cx, multiply, 1 - i);
    }
    return (pf_value){0};
}

static pf_status fuse(pf_ctx *cx, pf_op add)
{
    for (size_t i = 0; i < 2; i++) {
        pf_value x = pf_operand(cx, add, i), gate = gate_of(cx, pf_operand(cx, add, 1 - i), x);
        if (!gate.id)
            continue;
        if (pf_use_count(cx, pf_operand(cx, add, 1 - i)) != 1)
            return pf_skip(cx, "the gated value has other users");
        pf_value raised =
            pf_build(cx, "add", (pf_value[]){gate, pf_constant_number(cx, PF_F32, 1)}, 2, NULL, 0);
        pf_value product = pf_build(cx, "multiply", (pf_value[]){x, raised}, 2, NULL, 0);
        return pf_replace(cx, add, &product, 1);
    }
    return PF_SKIPPED;
}

PF_PLUGIN(cx)
{
    pf_add_pattern(cx, "fuse_gates", "add", fuse);
}
