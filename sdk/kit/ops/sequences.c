/* Reads and checks the attributes of the sequence ops. */
#include "kit/ops/sequences.h"

#include "kit/ops/layers.h"

#include <inttypes.h>

static pfk_ref_cell rnn_cell_of(pf_ctx *cx, pf_op op)
{
    int64_t size = attr_within(cx, op, "hidden_size", 1, INT32_MAX);
    pfk_squash sigmoid = pfk_squash_named("sigmoid", false), tanh = pfk_squash_named("tanh", false);
    if (pf_attr_is(cx, op, "mode", "LSTM"))
        return (pfk_ref_cell){PFK_CELL_LSTM, size, 4 * size, sigmoid, tanh, tanh};
    if (pf_attr_is(cx, op, "mode", "GRU"))
        return (pfk_ref_cell){PFK_CELL_GRU, size, 3 * size, sigmoid, tanh, .update_keeps = true};
    bool relu = pf_attr_is(cx, op, "mode", "RNN_RELU");
    if (!relu && !pf_attr_is(cx, op, "mode", "RNN_TANH"))
        pf_fail(cx, "mode is '%s', not LSTM, GRU, RNN_TANH or RNN_RELU", pf_attr_string(cx, op, "mode"));
    return (pfk_ref_cell){PFK_CELL_SIMPLE, size, size,
                          .candidate = relu ? pfk_squash_named("relu", false) : tanh};
}

pf_status rnn_stack_of(pf_ctx *cx, pf_op op, rnn_stack *stack)
{
    pf_range states = pf_operands_at(cx, op, 1), weights = pf_operands_at(cx, op, 2);
    *stack = (rnn_stack){.cell = rnn_cell_of(cx, op),
                         .layers = attr_within(cx, op, "num_layers", 1, INT32_MAX),
                         .directions = pf_attr_bool(cx, op, "is_bidirec") ? 2 : 1,
                         .first_weight = weights.first,
                         .lengths = weights.first + weights.count};
    stack->states = stack->cell.kind == PFK_CELL_LSTM ? 2 : 1;
    if (states.count != stack->states || pf_results_at(cx, op, RNN_FINAL_STATES).count != stack->states)
        return pf_fail(cx, "its mode takes and gives %zu states", stack->states);
    if ((int64_t)weights.count != 4 * stack->layers * stack->directions)
        return pf_fail(cx, "it has %zu weights, not 4 for each layer and direction", weights.count);
    return pf_check(cx);
}

size_t rnn_parameter_at(const rnn_stack *stack, int64_t cell, rnn_parameter parameter)
{
    int64_t pair = parameter < INPUT_BIAS ? cell : stack->layers * stack->directions + cell;
    return stack->first_weight + 2 * (size_t)pair + parameter % 2;
}

/* gru_unit gives its activations as numbers, and the other ops give them as names. */
static pfk_squash squash_of(pf_ctx *cx, pf_op op, const char *attr_name)
{
    static const char *const NUMBERED[] = {"identity", "sigmoid", "tanh", "relu"};
    pf_attr attr = pf_attr_of(cx, op, attr_name);
    bool named = attr.kind == PF_ATTR_STRING;
    const char *name = named                                         ? attr.items
                       : (uint64_t)attr.integer < PF_COUNT(NUMBERED) ? NUMBERED[attr.integer]
                                                                     : "";
    pfk_squash squash = pfk_squash_named(name, named);
    if (!squash)
        pf_fail(cx, "%s is not identity, sigmoid, tanh or relu", attr_name);
    return squash;
}

pfk_ref_cell legacy_cell_of(pf_ctx *cx, pf_op op, int64_t size)
{
    pfk_squash gate = squash_of(cx, op, "gate_activation");
    if (pf_op_is(cx, op, "lstm"))
        return (pfk_ref_cell){PFK_CELL_LEGACY_LSTM,
                              size,
                              4 * size,
                              gate,
                              squash_of(cx, op, "candidate_activation"),
                              squash_of(cx, op, "cell_activation")};
    return (pfk_ref_cell){PFK_CELL_LEGACY_GRU,
                          size,
                          3 * size,
                          gate,
                          squash_of(cx, op, "activation"),
                          .update_keeps = pf_attr_bool(cx, op, "origin_mode")};
}

sequence_pooling sequence_pooling_of(pf_ctx *cx, pf_op op)
{
    static const char *const NAMES[] = {"AVERAGE", "SUM", "SQRT", "MAX", "MIN", "FIRST", "LAST"};
    for (size_t i = 0; i < PF_COUNT(NAMES); i++)
        if (pf_attr_is(cx, op, "pooltype", NAMES[i]))
            return (sequence_pooling)i;
    pf_fail(cx, "there is no pooltype '%s'", pf_attr_string(cx, op, "pooltype"));
    return POOL_SUM;
}

row_context row_context_of(pf_ctx *cx, pf_op op)
{
    int64_t start = attr_within(cx, op, "context_start", INT32_MIN, INT32_MAX),
            length = attr_within(cx, op, "context_length", 1, INT32_MAX);
    if (pf_attr_int(cx, op, "context_stride") != 1)
        pf_fail(cx, "context_stride is not 1");
    return (row_context){start, length, start < 0 ? -start : 0, start + length > 1 ? start + length - 1 : 0};
}

int64_t patch_count(pf_ctx *cx, pf_op op, int axis, int64_t size)
{
    int64_t kernel = attr_item_within(cx, op, "kernels", 2, axis, 1, INT32_MAX),
            stride = attr_item_within(cx, op, "strides", 2, axis, 1, INT32_MAX);
    int64_t padding = attr_item_within(cx, op, "paddings", 4, axis, 0, INT32_MAX) +
                      attr_item_within(cx, op, "paddings", 4, axis + 2, 0, INT32_MAX);
    if (pf_operand(cx, op, 1).id)
        attr_item_within(cx, op, "out_stride", 2, axis, 1, INT32_MAX);
    if (size < 0)
        return PF_UNKNOWN;
    int64_t spare = number_within(cx, size, 0, INT32_MAX, "an image's size") + padding - kernel;
    if (spare < 0)
        pf_fail(cx, "a kernel of %" PRId64 " does not fit a padded size of %" PRId64, kernel, size + padding);
    return spare < 0 ? 0 : number_within(cx, spare / stride + 1, 1, INT32_MAX, "the number of patches");
}

pf_status set_nested_offsets(pf_ctx *cx, pf_call *call, size_t result, pf_ints outer, pf_ints inner)
{
    size_t length = 1 + outer.len + inner.len;
    int64_t *both = outer.len ? pf_alloc(cx, length, sizeof *both) : NULL;
    if (!both)
        return pf_check(cx) ? PF_FAILED : pf_set_offsets(cx, call, result, inner.at, inner.len);
    both[0] = -(int64_t)outer.len;
    memcpy(both + 1, outer.at, outer.len * sizeof *both);
    memcpy(both + 1 + outer.len, inner.at, inner.len * sizeof *both);
    return pf_set_offsets(cx, call, result, both, length);
}

int64_t sequence_count(pf_ctx *cx, const pf_call *call, size_t operand)
{
    size_t offsets = pf_inner_offsets(call->in[operand].offsets).len;
    if (!offsets)
        pf_fail(cx, "operand %zu has no sequence offsets (an input gets them from --lod)", operand);
    return offsets ? (int64_t)offsets - 1 : 0;
}

pf_status check_legacy_states(pf_ctx *cx, const pf_call *call, int64_t sequences)
{
    for (size_t i = 1; i < call->in_count - 2; i++)
        if (call->in[i].type.dtype && call->in[i].type.dims[0] != sequences)
            pf_fail(cx, "it has %lld sequences, and %lld initial states", (long long)sequences,
                    (long long)call->in[i].type.dims[0]);
    return pf_check(cx);
}
