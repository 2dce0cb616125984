/* Reference lowerings for the recurrent layers. Weights are copied to the workspace as doubles, and each
 * sequence is a parallel task. */
#include "cpu/reference/random.h"
#include "kit/ops/layers.h"
#include "lowerings.h"

/* Reserves workspace for `extra` doubles, a copy of the operands from `first` on, and each worker's scratch.
 */
static pf_status reserve_buffers(pf_ctx *cx, pf_call *call, size_t first, int64_t scratch, int64_t extra)
{
    int64_t total = 0;
    bool overflow = __builtin_mul_overflow(scratch, pf_thread_count(cx), &total) ||
                    __builtin_add_overflow(total, extra, &total);
    for (size_t i = first; i < call->in_count; i++)
        total += call->in[i].type.dtype && !overflow ? pf_element_count(&call->in[i].type) : 0;
    return reserve_numbers(cx, call, overflow ? PF_UNKNOWN : total);
}

/* ---- rnn ---- */

typedef struct {
    const pf_call *call;
    rnn_stack stack;
    int64_t layer;
    pfk_ref_cell cells[2];
    pfk_view x, out; /* [steps][batch][elements] */
    double *scratch;
    int64_t scratch_size;
} rnn_layer;

static int64_t rnn_scratch(pf_ctx *cx, const pf_call *call)
{
    int64_t inputs = call->in[0].type.dims[2], outputs = call->out[0].type.dims[2];
    return pfk_ref_recur_scratch(pf_attr_int(cx, call->op, "hidden_size"),
                                 inputs > outputs ? inputs : outputs);
}

static pf_status size_rnn(pf_ctx *cx, pf_call *call)
{
    return reserve_buffers(cx, call, 1, rnn_scratch(cx, call), 2 * pf_element_count(&call->out[0].type));
}

static pfk_view state_of(const pf_tensor *states, int64_t cell, int64_t sample)
{
    return pfk_view_narrow(view_at(view_of(states), 0, cell), 0, sample, 1);
}

static void run_rnn_sequence(void *arg, size_t task, unsigned worker)
{
    const rnn_layer *job = arg;
    const pf_tensor *first = &job->call->in[1], *last = &job->call->out[RNN_FINAL_STATES];
    int64_t sample = (int64_t)task / job->stack.directions, direction = (int64_t)task % job->stack.directions;
    int64_t cell = job->layer * job->stack.directions + direction, size = job->stack.cell.size;
    pfk_row lengths = as_one_row(&job->call->in[job->stack.lengths]);
    int64_t steps = lengths.at ? pfk_load_int(lengths, sample) : job->x.dims[0];
    pfk_ref_sequence sequence = {
        .x = pfk_view_narrow(view_at(job->x, 1, sample), 0, 0, steps),
        .reverse = direction == 1,
        .first_hidden = state_of(first, cell, sample),
        .last_hidden = state_of(last, cell, sample),
        .hidden = pfk_view_narrow(view_at(job->out, 1, sample), 1, direction * size, size),
    };
    if (job->stack.states == 2) {
        sequence.first_cell = state_of(first + 1, cell, sample);
        sequence.last_cell = state_of(last + 1, cell, sample);
    }
    pfk_ref_recur(&job->cells[direction], &sequence, job->scratch + worker * job->scratch_size);
}

static const double *take_parameter(const rnn_layer *job, int64_t cell, rnn_parameter which, double **unused)
{
    pfk_view view = as_rows(&job->call->in[rnn_parameter_at(&job->stack, cell, which)]);
    return take_doubles(unused, which < INPUT_BIAS ? pfk_view_move_last(view, 0) : view);
}

static void load_cells(rnn_layer *job, double *unused)
{
    for (int64_t direction = 0; direction < job->stack.directions; direction++) {
        int64_t number = job->layer * job->stack.directions + direction;
        pfk_ref_cell *cell = &job->cells[direction];
        *cell = job->stack.cell;
        cell->input_weights = take_parameter(job, number, INPUT_WEIGHTS, &unused);
        cell->state_weights = take_parameter(job, number, STATE_WEIGHTS, &unused);
        cell->input_bias = take_parameter(job, number, INPUT_BIAS, &unused);
        cell->state_bias = take_parameter(job, number, STATE_BIAS, &unused);
    }
}

static pf_status run_rnn(pf_ctx *cx, pf_call *call)
{
    const pf_tensor *out = &call->out[0];
    int64_t count = pf_element_count(&out->type);
    double *between = call->workspace, chance = pf_attr_float(cx, call->op, "dropout_prob");
    rnn_layer job = {call, .x = view_of(&call->in[0]), .scratch = between + 2 * count,
                     .scratch_size = rnn_scratch(cx, call)};
    if (!rnn_stack_of(cx, call->op, &job.stack))
        checked_longest(cx, &call->in[job.stack.lengths], out->type.dims[0]);
    memset(out->data, 0, pf_byte_count(&out->type)); /* for the steps past a sequence's end */
    for (; job.layer < job.stack.layers && !pf_check(cx); job.layer++) {
        job.out = job.layer + 1 == job.stack.layers
                      ? view_of(out)
                      : pfk_view_doubles(between + job.layer % 2 * count, 3, out->type.dims);
        load_cells(&job, job.scratch + pf_thread_count(cx) * job.scratch_size);
        pf_parallel(cx, (size_t)(out->type.dims[1] * job.stack.directions), run_rnn_sequence, &job);
        job.x = job.out;
        pfk_row passed_on = {job.out.data, sizeof(double), count, PFK_F64};
        if (job.layer + 1 < job.stack.layers && drops_at_random(cx, call->op))
            pfk_ref_dropout(call->state, chance, 1 / (1 - chance), passed_on, passed_on);
    }
    return pf_check(cx);
}

/* ---- gru, lstm and gru_unit ---- */

typedef struct {
    pfk_ref_cell cell;
    sequences x; /* without starts, each row is a sequence */
    pfk_ref_sequence all;
    double *scratch;
} legacy_layer;

static int64_t legacy_size(const pf_call *call)
{
    return call->in[call->in_count - 2].type.dims[0];
}

static pf_status size_legacy(pf_ctx *cx, pf_call *call)
{
    return reserve_buffers(cx, call, call->in_count - 2, pfk_ref_recur_scratch(legacy_size(call), 0), 0);
}

static pfk_view some_rows(pfk_view rows, int64_t first, int64_t count)
{
    return rows.data ? pfk_view_narrow(rows, 0, first, count) : rows;
}

static void run_legacy_sequence(void *arg, size_t task, unsigned worker)
{
    const legacy_layer *job = arg;
    int64_t i = (int64_t)task, first = job->x.starts ? job->x.starts[i] : i;
    int64_t steps = job->x.starts ? length_at(&job->x, i) : 1;
    pfk_ref_sequence sequence = {
        .x = some_rows(job->x.rows, first, steps),
        .reverse = job->all.reverse,
        .first_hidden = some_rows(job->all.first_hidden, i, 1),
        .first_cell = some_rows(job->all.first_cell, i, 1),
        .hidden = some_rows(job->all.hidden, first, steps),
        .cell = some_rows(job->all.cell, first, steps),
        .gates = some_rows(job->all.gates, first, steps),
        .reset_hidden = some_rows(job->all.reset_hidden, first, steps),
    };
    pfk_ref_recur(&job->cell, &sequence, job->scratch + worker * pfk_ref_recur_scratch(job->cell.size, 0));
}

/* `all` has the states and results of all sequences. */
static pf_status run_legacy(pf_ctx *cx, const pf_call *call, sequences x, pfk_ref_sequence all)
{
    size_t weight = call->in_count - 2;
    check_legacy_states(cx, call, x.count);
    legacy_layer job = {legacy_cell_of(cx, call->op, legacy_size(call)), x, all, call->workspace};
    job.cell.state_weights = take_doubles(&job.scratch, as_rows(&call->in[weight]));
    job.cell.input_bias = take_doubles(&job.scratch, as_rows(&call->in[weight + 1]));
    if (pf_element_count(&call->in[weight + 1].type) > job.cell.width)
        job.cell.peepholes = job.cell.input_bias + job.cell.width;
    if (!pf_check(cx))
        pf_parallel(cx, (size_t)x.count, run_legacy_sequence, &job);
    return pf_check(cx);
}

static pf_status run_gru(pf_ctx *cx, pf_call *call)
{
    return run_legacy(cx, call, sequences_of(cx, call, 0),
                      (pfk_ref_sequence){.reverse = pf_attr_bool(cx, call->op, "is_reverse"),
                                         .first_hidden = as_rows(&call->in[1]),
                                         .hidden = as_rows(&call->out[0])});
}

static pf_status run_lstm(pf_ctx *cx, pf_call *call)
{
    return run_legacy(cx, call, sequences_of(cx, call, 0),
                      (pfk_ref_sequence){.reverse = pf_attr_bool(cx, call->op, "is_reverse"),
                                         .first_hidden = as_rows(&call->in[1]),
                                         .first_cell = as_rows(&call->in[2]),
                                         .hidden = as_rows(&call->out[0]),
                                         .cell = as_rows(&call->out[1])});
}

static pf_status run_gru_unit(pf_ctx *cx, pf_call *call)
{
    return run_legacy(cx, call, (sequences){as_rows(&call->in[0]), NULL, call->in[0].type.dims[0]},
                      (pfk_ref_sequence){.first_hidden = as_rows(&call->in[1]),
                                         .gates = as_rows(&call->out[0]),
                                         .reset_hidden = as_rows(&call->out[1]),
                                         .hidden = as_rows(&call->out[2])});
}

void add_recurrent_lowerings(pf_ctx *cx)
{
    static const pf_lowering LOWERINGS[] = {
        {REFERENCE("rnn"), .accept = accept_floats, .reshape = size_rnn, .run = run_rnn,
         .state_size = sizeof(uint64_t)},
        {REFERENCE("gru"), .accept = accept_floats, .reshape = size_legacy, .run = run_gru},
        {REFERENCE("lstm"), .accept = accept_floats, .reshape = size_legacy, .run = run_lstm},
        {REFERENCE("gru_unit"), .accept = accept_floats, .reshape = size_legacy, .run = run_gru_unit},
    };
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
