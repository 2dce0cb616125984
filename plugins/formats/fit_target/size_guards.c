/* Paddle and Lite run a model at other sizes than its file declares. If a rewrite relied on the declared
 * sizes, each input gets a reshape that fails at other sizes, rather than give wrong numbers. */
#include "rewrites.h"

static void guard_input(pf_ctx *cx, pf_op input)
{
    pf_value x = pf_result(cx, input, 0), sizes[PF_MAX_RANK];
    pf_type type = pf_type_of(cx, x);
    int dynamic = 0;
    for (int axis = 0; axis < type.rank; axis++) {
        if (type.dims[axis] == 0)
            return;
        dynamic += type.dims[axis] < 0;
    }
    if (dynamic >= type.rank || type.kind != PF_TENSOR || !pf_use_count(cx, x) ||
        pf_attr_int(cx, input, "lod_level"))
        return;
    pf_insert_before(cx, pf_next_op(cx, input));
    pf_value placeholder = build_unset(cx, type); /* holds the uses while the guard is built */
    pf_replace_uses(cx, x, placeholder);
    /* A 0 in the shape copies a dynamic dimension. With two such dimensions it is not used, since Paddle 3
     * copies nothing if the other is 0. */
    for (int axis = 0; axis < type.rank; axis++)
        sizes[axis] = type.dims[axis] < 0 && dynamic == 1 ? build_number(cx, 0) : build_size(cx, x, axis);
    pf_replace_uses(cx, placeholder,
                    build_binary(cx, "reshape", x, build_list(cx, sizes, (size_t)type.rank)));
    pf_erase(cx, pf_producer(cx, placeholder));
}

void guard_declared_sizes(pf_ctx *cx)
{
    PF_EACH_OP(cx, op, pf_body(cx))
        if (pf_op_is(cx, op, "input"))
            guard_input(cx, op);
}
