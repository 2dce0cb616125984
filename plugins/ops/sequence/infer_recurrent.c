/* Inference for the recurrent layers. */
#include "infer.h"
#include "kit/ops/sequences.h"

static void check_rnn_cell(pf_ctx *cx, pf_op op, const rnn_stack *stack, int64_t cell, int64_t inputs)
{
    int64_t size = stack->cell.size, width = stack->cell.width;
    check_operand_shape(cx, op, rnn_parameter_at(stack, cell, INPUT_WEIGHTS), 2, (int64_t[]){width, inputs},
                        "input weight");
    check_operand_shape(cx, op, rnn_parameter_at(stack, cell, STATE_WEIGHTS), 2, (int64_t[]){width, size},
                        "state weight");
    check_operand_size(cx, op, rnn_parameter_at(stack, cell, INPUT_BIAS), width, "input bias");
    check_operand_size(cx, op, rnn_parameter_at(stack, cell, STATE_BIAS), width, "state bias");
}

pf_status infer_rnn(pf_ctx *cx, pf_op op)
{
    rnn_stack stack;
    if (rnn_stack_of(cx, op, &stack))
        return PF_FAILED;
    pf_type x = operand_of_rank(cx, op, 0, 3, "input");
    int64_t cells = stack.layers * stack.directions, outputs = stack.directions * stack.cell.size;
    int64_t state[] = {cells, x.dims[1], stack.cell.size};
    for (int64_t cell = 0; cell < cells; cell++)
        check_rnn_cell(cx, op, &stack, cell, cell < stack.directions ? x.dims[2] : outputs);
    check_operand_size(cx, op, stack.lengths, x.dims[1], "list of lengths");
    for (size_t i = 0; i < stack.states; i++) {
        check_operand_shape(cx, op, 1 + i, 3, state, "initial state");
        pf_set_type(cx, pf_result(cx, op, RNN_FINAL_STATES + i), pf_tensor_type(x.dtype, 3, state));
    }
    pf_set_type(cx, pf_result(cx, op, RNN_DROPOUT_STATE), pf_tensor_type(PF_U8, 1, (int64_t[]){0}));
    x.dims[2] = outputs;
    return set_result(cx, op, x);
}

/* A legacy layer takes its input already multiplied by the input weights. Its last operands are its weight
 * and bias. Returns the type of a state for each row. */
static pf_type legacy_states(pf_ctx *cx, pf_op op, int gates, int biases)
{
    size_t weight = pf_operand_count(cx, op) - 2;
    pf_type x = operand_of_rank(cx, op, 0, 2, "input");
    int64_t size = operand_of_rank(cx, op, weight, 2, "weight").dims[0], width = scaled_size(cx, size, gates);
    legacy_cell_of(cx, op, 1);
    if (size == 0)
        pf_fail(cx, "its weight is empty");
    check_operand_shape(cx, op, 0, 2, (int64_t[]){PF_UNKNOWN, width}, "input");
    check_operand_shape(cx, op, weight, 2, (int64_t[]){size, width}, "weight");
    check_operand_size(cx, op, weight + 1, scaled_size(cx, size, biases), "bias");
    for (size_t i = 1; i < weight; i++)
        check_operand_shape(cx, op, i, 2, (int64_t[]){PF_UNKNOWN, size}, "initial state");
    x.dims[1] = size;
    return x;
}

pf_status infer_gru(pf_ctx *cx, pf_op op)
{
    return set_result(cx, op, legacy_states(cx, op, 3, 3));
}

pf_status infer_gru_unit(pf_ctx *cx, pf_op op)
{
    pf_type states = legacy_states(cx, op, 3, 3);
    check_operand_shape(cx, op, 1, 2, states.dims, "initial state");
    pf_set_type(cx, pf_result(cx, op, 1), states);
    pf_set_type(cx, pf_result(cx, op, 2), states);
    return infer_like_first_operand(cx, op);
}

pf_status infer_lstm(pf_ctx *cx, pf_op op)
{
    pf_type states = legacy_states(cx, op, 4, pf_attr_bool(cx, op, "use_peepholes") ? 7 : 4);
    pf_set_type(cx, pf_result(cx, op, 1), states);
    return set_result(cx, op, states);
}
