/* A 0 in a reshape's shape copies a size of the operand. Paddle 2 copies from any operand, and Paddle 3 takes
 * the 0 literally if the operand is empty. This finds the zeros for which that may matter. */
#include "kit/base/containers.h"
#include "kit/ops/releases.h"
#include "kit/ops/shapes.h"

/* The search gives up after this many ops, so that its cost does not grow with the graph. */
enum { MOST_VISITS = 24 };

/* Whether a value may be empty in a run that Paddle 2 completes. Its products and convolutions fail on an
 * empty operand, so the reshapes of an ordinary network need no rewrite. */
static bool may_be_empty_in_paddle_2(pf_ctx *cx, pf_value value, int *visits)
{
    pf_op op = pf_producer(cx, value);
    const pf_schema *schema = op.id ? pf_schema_of(cx, op) : NULL;
    const char *name = pf_op_name(cx, op);
    if (!may_be_empty(cx, value) ||
        has_word("matmul fc linear_v2 conv2d depthwise_conv2d conv2d_transpose conv3d layer_norm", name))
        return false;
    if (!schema || ++*visits > MOST_VISITS)
        return true;
    if (has_word("assign reshape flatten squeeze unsqueeze transpose dropout softmax batch_norm pool2d",
                 name))
        return may_be_empty_in_paddle_2(cx, pf_operand(cx, op, 0), visits);
    bool elementwise = schema->def->traits & PF_OP_ELEMENTWISE;
    for (size_t i = 0; elementwise && i < pf_operand_count(cx, op); i++)
        if (pf_operand(cx, op, i).id && may_be_empty_in_paddle_2(cx, pf_operand(cx, op, i), visits))
            return true;
    return !elementwise;
}

/* Whether x may be empty while its size along `axis` is not 0. */
static bool may_be_empty_elsewhere(const pf_type *x, int axis)
{
    for (int other = 0; other < x->rank; other++)
        if (other != axis && x->dims[other] <= 0)
            return x->dims[axis] != 0;
    return false;
}

/* A size that is computed from other sizes is left out. If it is 0, the copy almost always has too many
 * elements, and Paddle 2 fails. */
unsigned disputed_zeros(pf_ctx *cx, pf_op reshape)
{
    pf_value input = pf_operand(cx, reshape, 0), shape = pf_operand(cx, reshape, 1);
    pf_type x = pf_type_of(cx, input);
    if (release_of(cx, reshape) == ANY_RELEASE || !may_be_empty(cx, input))
        return 0;
    bool is_fed = pf_op_is(cx, pf_producer(cx, shape), "input");
    unsigned axes = 0;
    for (int axis = 0, count = list_length(cx, shape); axis < x.rank && axis < count; axis++) {
        list_item size = item_of(cx, shape, axis);
        if ((is_fed || (size.is_number && size.number == 0)) && may_be_empty_elsewhere(&x, axis))
            axes |= 1U << axis;
    }
    return axes && may_be_empty_in_paddle_2(cx, input, &(int){0}) ? axes : 0;
}
