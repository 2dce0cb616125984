/* Paddle runs a model at other sizes than its file declares. Where a rewrite had to rely on those, a reshape
 * of each input makes other sizes fail, rather than give wrong numbers. */
#include "rewrites.h"

static void guard_input(pf_ctx *cx, pf_op input)
{
    pf_value x = pf_result(cx, input, 0);
    pf_type type = pf_type_of(cx, x);
    bool declares = false;
    for (int axis = 0; axis < type.rank; axis++) {
        if (type.dims[axis] == 0)
            return;
        declares |= type.dims[axis] > 0;
        type.dims[axis] = type.dims[axis] < 0 ? 0 : type.dims[axis]; /* to reshape, 0 keeps a size */
    }
    if (!declares || type.kind != PF_TENSOR || !pf_use_count(cx, x) || pf_attr_int(cx, input, "lod_level"))
        return;
    pf_insert_before(cx, pf_next_op(cx, input));
    pf_value guarded = build_binary(cx, "reshape", x, pf_constant_ints(cx, type.dims, (size_t)type.rank));
    pf_replace_uses(cx, x, guarded);
    pf_set_operand(cx, pf_producer(cx, guarded), 0, x);
}

void guard_declared_sizes(pf_ctx *cx)
{
    PF_EACH_OP(cx, op, pf_body(cx))
        if (pf_op_is(cx, op, "input"))
            guard_input(cx, op);
}
