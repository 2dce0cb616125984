/* set_value: assignment to a slice, x[starts:ends:steps] = value, and its gradients. Literals in a file are
 * read as a constant value, and the in-place forms as the pure one, so all four of Paddle's forms are one op.
 */
#include "set_value.h"
#include "kit/views/views.h"

static pf_status infer_set_value(pf_ctx *cx, pf_op op)
{
    assignment found;
    assignment_of(cx, op, &found);
    return set_result(cx, op, found.whole_type);
}

static pf_status infer_gradient(pf_ctx *cx, pf_op op)
{
    assignment found;
    assignment_of(cx, op, &found);
    pf_type nothing = pf_tensor_type(found.whole_type.dtype, 1, &(int64_t){0});
    pf_set_type(cx, pf_result(cx, op, 1), found.value.id ? found.value_type : nothing);
    return set_result(cx, op, found.whole_type);
}

// clang-format off
#define WINDOW "{axes: ints, decrease_axes: ints = [], none_axes: ints = [], bounds: string = \"python\"}"
#define AXES "axes:i64s, decrease_axes:i64s, none_axes:i64s"
#define PIR_WINDOW " {" AXES ", bounds==python}"
#define LEGACY_BOUNDS "StartsTensorList[]|starts:i64s, EndsTensorList[]|ends:i64s, StepsTensorList[]|steps:i64s"
#define LEGACY_WINDOW " {" AXES ", bounds==paddle2, ?shape:i64s}"

static const pf_op_def OPS[] = {
    {"set_value", "x, value, starts, ends, steps -> out " WINDOW, infer_set_value, 0,
     "pir set_value_with_tensor" PIR_WINDOW "; pir set_value" PIR_WINDOW " @literal;"
     "legacy set_value(Input, ValueTensor, " LEGACY_BOUNDS ") -> Out" LEGACY_WINDOW " @dtype;"
     "legacy set_value(Input, -, " LEGACY_BOUNDS ") -> Out" LEGACY_WINDOW " @literal"},
    {"set_value_grad", "value?, out_grad, starts, ends, steps -> x_grad, value_grad " WINDOW, infer_gradient, 0,
     "pir set_value_with_tensor_grad" PIR_WINDOW ";"
     "legacy set_value_grad(-, Out@GRAD, " LEGACY_BOUNDS ") -> Input@GRAD, -" LEGACY_WINDOW " @dtype;"
     "legacy set_value_grad(ValueTensor, Out@GRAD, " LEGACY_BOUNDS ") -> Input@GRAD, ValueTensor@GRAD" LEGACY_WINDOW " @dtype"},
    /* PIR's gradient for literal values names no window, so it is a copy. That is not the true gradient, but the file says no more. */
    {"set_value_grad_copy", "out_grad -> x_grad", infer_like_first_operand, 0, "pir set_value_grad"},
};
// clang-format on

PF_PLUGIN(cx)
{
    pf_add_ops(cx, OPS, PF_COUNT(OPS));
    add_assignment_lowerings(cx, &CPU_VIEW_KERNELS);
    pf_add_lowerings(cx, &(pf_lowering){REFERENCE("set_value_grad_copy")}, 1);
    add_lowering_pass(cx);
}
