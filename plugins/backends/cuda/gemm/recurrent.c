/* rnn, and the legacy gru and lstm, whose sequences are runs of rows. */
#include "cuda/recurrent.h"
#include "gemm.h"
#include "kit/lowering/dense_views.h"
#include "kit/ops/sequences.h"

enum { FLOATS_ALIGNED = 64 };

typedef struct {
    rnn_stack stack;
    pfg_conv matmuls[2]; /* of the first layer's input, and of the others' */
    pfg_method methods[2];
    size_t gates_size, weights_size; /* the floats that each direction has at the start of the workspace */
} rnn_state;

static pf_status accept_cell(pf_ctx *cx, pf_op op, int64_t size, size_t float_operands)
{
    if (size <= 0 || size > PFG_LARGEST_CELL)
        return pf_skip(cx, "its state may have more than %d elements", PFG_LARGEST_CELL);
    return accept_floats_up_to(cx, op, float_operands);
}

static pf_status accept_stack(pf_ctx *cx, pf_op op)
{
    rnn_stack stack;
    pf_status status = accept_rnn(cx, op);
    return status || (status = rnn_stack_of(cx, op, &stack))
               ? status
               : accept_cell(cx, op, stack.cell.size, stack.lengths);
}

static size_t aligned_floats(int64_t count)
{
    return (size_t)(count / FLOATS_ALIGNED + 1) * FLOATS_ALIGNED;
}

static pf_status reshape_stack(pf_ctx *cx, pf_call *call)
{
    rnn_state *rnn = call->state;
    if (rnn_stack_of(cx, call->op, &rnn->stack))
        return PF_FAILED;
    int64_t rows = size_product(&call->in[0].type, 0, 2), width = rnn->stack.cell.width;
    size_t most = 0;
    for (int later = 0; later < 2 && later < rnn->stack.layers && !pf_check(cx); later++) {
        int64_t inputs = (later ? call->out : call->in)[0].type.dims[2];
        rnn->matmuls[later] = linear_as_conv(rows, inputs, width);
        choose_conv_method(cx, call, &rnn->matmuls[later], (pfg_buffers){0}, &rnn->methods[later]);
        most = rnn->methods[later].workspace_size > most ? rnn->methods[later].workspace_size : most;
    }
    rnn->gates_size = aligned_floats(rows * width);
    rnn->weights_size = aligned_floats(rnn->stack.cell.size * width);
    call->workspace_size =
        (size_t)rnn->stack.directions * (rnn->gates_size + rnn->weights_size) * sizeof(float) + most;
    return pf_check(cx);
}

/* Multiplies the layer's input, and turns the state's weights so that neighbouring threads read neighbours.
 */
static pfg_direction start_direction(pf_ctx *cx, const pf_call *call, pfg_queue *queue, int64_t depth,
                                     int64_t direction)
{
    const rnn_state *rnn = call->state;
    const rnn_stack *stack = &rnn->stack;
    int64_t cell = depth * stack->directions + direction,
            states_at = cell * call->in[0].type.dims[1] * stack->cell.size;
    size_t share = rnn->gates_size + rnn->weights_size;
    float *gates = (float *)call->workspace + direction * share, *turned = gates + rnn->gates_size;
    pfg_buffers buffers = {(depth ? call->out : call->in)[0].data,
                           call->in[rnn_parameter_at(stack, cell, INPUT_WEIGHTS)].data, .out = gates,
                           .workspace = (float *)call->workspace + stack->directions * share};
    PFG_CONV.run(queue, libraries_of(cx, call), &rnn->matmuls[depth > 0], &rnn->methods[depth > 0], &buffers);
    pfk_view weights =
        pfk_view_move_last(view_of(&call->in[rnn_parameter_at(stack, cell, STATE_WEIGHTS)]), 0);
    pfg_copy(queue, weights, pfk_view_dense(turned, PFK_F32, sizeof(float), 2, weights.dims));
    bool has_cell = stack->states == 2;
    return (pfg_direction){.reverse = direction == 1,
                           .x = gates,
                           .state_weights = turned,
                           .input_bias = call->in[rnn_parameter_at(stack, cell, INPUT_BIAS)].data,
                           .state_bias = call->in[rnn_parameter_at(stack, cell, STATE_BIAS)].data,
                           .first_hidden = (float *)call->in[1].data + states_at,
                           .first_cell = has_cell ? (float *)call->in[2].data + states_at : NULL,
                           .last_hidden = (float *)call->out[RNN_FINAL_STATES].data + states_at,
                           .last_cell =
                               has_cell ? (float *)call->out[RNN_FINAL_STATES + 1].data + states_at : NULL,
                           .hidden = (float *)call->out[0].data + direction * stack->cell.size};
}

/* A layer has read all of its input before it writes, so each can overwrite the last one's result. */
static pf_status run_stack(pf_ctx *cx, pf_call *call)
{
    const rnn_stack *stack = &((const rnn_state *)call->state)->stack;
    pfg_queue queue = queue_of(call);
    const pf_tensor *given = &call->in[stack->lengths];
    pfk_view lengths = given->type.dtype ? view_of(given) : (pfk_view){0};
    pfg_sequences all = {call->in[0].type.dims[1],
                         NULL,
                         call->in[0].type.dims[0],
                         lengths.data,
                         lengths.dtype,
                         lengths.item_size,
                         (int)stack->directions};
    for (int64_t depth = 0; depth < stack->layers; depth++) {
        for (int direction = 0; direction < all.directions; direction++)
            all.each[direction] = start_direction(cx, call, &queue, depth, direction);
        pfg_recur(&queue, &stack->cell, &all);
    }
    return check_queue(cx, &queue);
}

static pf_status accept_legacy(pf_ctx *cx, pf_op op)
{
    pf_type weight = pf_operand_type(cx, op, pf_operand_count(cx, op) - 2);
    return accept_cell(cx, op, weight.rank > 0 ? weight.dims[0] : 0, pf_operand_count(cx, op));
}

/* The offsets change from run to run, and their number is known only then, so they cannot be in the
 * workspace. */
static pf_status run_legacy(pf_ctx *cx, pf_call *call)
{
    const pf_tensor *weight = &call->in[call->in_count - 2], *bias = weight + 1;
    pf_ints offsets = call->in[0].offsets;
    if (check_legacy_states(cx, call, sequence_count(cx, call, 0)))
        return PF_FAILED;
    pfk_ref_cell cell = legacy_cell_of(cx, call->op, weight->type.dims[0]);
    bool lstm = cell.kind == PFK_CELL_LEGACY_LSTM;
    void *starts = upload_copy(cx, call, offsets.at, offsets.len * sizeof *offsets.at);
    pfg_sequences all = {(int64_t)offsets.len - 1, starts, .directions = 1};
    all.each[0] = (pfg_direction){
        pf_attr_bool(cx, call->op, "is_reverse"),
        call->in[0].data,
        weight->data,
        floats_of(bias),
        .peepholes = pf_element_count(&bias->type) > cell.width ? floats_of(bias) + cell.width : NULL,
        .first_hidden = floats_of(&call->in[1]),
        .first_cell = lstm ? floats_of(&call->in[2]) : NULL,
        .hidden = call->out[0].data,
        .cell = lstm ? call->out[1].data : NULL};
    pfg_queue queue = queue_of(call);
    if (starts)
        pfg_recur(&queue, &cell, &all);
    pf_cuda_of(cx)->release(call, starts);
    return check_queue(cx, &queue);
}

void add_recurrent(pf_ctx *cx)
{
    static const pf_lowering LOWERINGS[] = {
        {ON_GPU("rnn", PF_SCORE_TUNED), .accept = accept_stack, .reshape = reshape_stack, .run = run_stack,
         .state_size = sizeof(rnn_state)},
        {"gru", GPU_NAME, PF_SCORE_TUNED, accept_legacy, .run = run_legacy},
        {"lstm", GPU_NAME, PF_SCORE_TUNED, accept_legacy, .run = run_legacy},
    };
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
