/* Each step adds the products of the input and of the state, and turns those gates into the next state. */
#include "cpu/reference/recurrent.h"

#include "cpu/reference/conv_matmul.h"

#include <math.h>
#include <string.h>

static double identity(double x)
{
    return x;
}

static double relu(double x)
{
    return x > 0 ? x : 0;
}

static double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

static double bounded_sigmoid(double x)
{
    return sigmoid(x < PFK_LOWEST_GATE ? PFK_LOWEST_GATE : x > PFK_HIGHEST_GATE ? PFK_HIGHEST_GATE : x);
}

pfk_squash pfk_squash_named(const char *name, bool bounded)
{
    if (strcmp(name, "sigmoid") == 0)
        return bounded ? bounded_sigmoid : sigmoid;
    if (strcmp(name, "tanh") == 0)
        return tanh;
    if (strcmp(name, "relu") == 0)
        return relu;
    return strcmp(name, "identity") == 0 ? identity : NULL;
}

typedef struct {
    double *hidden, *cell; /* a legacy GRU leaves its reset state in `cell` */
    double *gates;         /* the input's share, to begin with */
    double *from_state;
} registers;

static void add_bias(double *sums, const double *bias, int64_t count)
{
    for (int64_t i = 0; bias && i < count; i++)
        sums[i] += bias[i];
}

static void step_simple(const pfk_ref_cell *cell, registers r)
{
    for (int64_t i = 0; i < cell->size; i++)
        r.hidden[i] = cell->candidate(r.gates[i] + r.from_state[i]);
}

static double peep(const pfk_ref_cell *cell, int gate, int64_t i, double state)
{
    return cell->peepholes ? cell->peepholes[gate * cell->size + i] * state : 0;
}

static void step_lstm(const pfk_ref_cell *cell, registers r)
{
    int64_t size = cell->size;
    bool legacy = cell->kind == PFK_CELL_LEGACY_LSTM;
    add_bias(r.gates, r.from_state, cell->width);
    const double *input = r.gates + (legacy ? size : 0), *forget = input + size,
                 *candidate = r.gates + (legacy ? 0 : 2 * size), *output = r.gates + 3 * size;
    for (int64_t i = 0; i < size; i++) {
        r.cell[i] = cell->candidate(candidate[i]) * cell->gate(input[i] + peep(cell, 0, i, r.cell[i])) +
                    r.cell[i] * cell->gate(forget[i] + peep(cell, 1, i, r.cell[i]));
        r.hidden[i] = cell->cell(r.cell[i]) * cell->gate(output[i] + peep(cell, 2, i, r.cell[i]));
    }
}

static void step_gru(const pfk_ref_cell *cell, registers r)
{
    int64_t size = cell->size;
    bool legacy = cell->kind == PFK_CELL_LEGACY_GRU;
    double *update = r.gates + (legacy ? 0 : size), *reset = r.gates + (legacy ? size : 0),
           *candidate = r.gates + 2 * size, *product = r.from_state + 2 * size;
    for (int64_t i = 0; i < 2 * size; i++)
        r.gates[i] = cell->gate(r.gates[i] + r.from_state[i]);
    if (legacy) {
        for (int64_t i = 0; i < size; i++)
            r.cell[i] = reset[i] * r.hidden[i];
        pfk_ref_matmul_row(r.cell, cell->state_weights + 2 * size * size, product, size, size);
    }
    for (int64_t i = 0; i < size; i++) {
        double kept = cell->update_keeps ? update[i] : 1 - update[i];
        candidate[i] = cell->candidate(candidate[i] + (legacy ? product[i] : reset[i] * product[i]));
        r.hidden[i] = kept * r.hidden[i] + (1 - kept) * candidate[i];
    }
}

static void step(const pfk_ref_cell *cell, registers r)
{
    int64_t columns = cell->kind == PFK_CELL_LEGACY_GRU ? 2 * cell->size : cell->width;
    pfk_ref_matmul_row(r.hidden, cell->state_weights, r.from_state, cell->size, columns);
    add_bias(r.from_state, cell->state_bias, columns);
    add_bias(r.gates, cell->input_bias, cell->width);
    if (cell->kind == PFK_CELL_SIMPLE)
        step_simple(cell, r);
    else if (cell->kind == PFK_CELL_LSTM || cell->kind == PFK_CELL_LEGACY_LSTM)
        step_lstm(cell, r);
    else
        step_gru(cell, r);
}

static void load_step(const pfk_view *view, int64_t t, double *numbers)
{
    if (!view->data || !view->dims[1])
        return;
    pfk_row row = pfk_view_row(view, t);
    for (int64_t i = 0; i < row.length; i++)
        numbers[i] = pfk_load(row, i);
}

static void store_step(const pfk_view *view, int64_t t, const double *numbers)
{
    if (!view->data)
        return;
    pfk_row row = pfk_view_row(view, t);
    for (int64_t i = 0; i < row.length; i++)
        pfk_store(row, i, numbers[i]);
}

int64_t pfk_ref_recur_scratch(int64_t size, int64_t inputs)
{
    return 10 * size + inputs;
}

void pfk_ref_recur(const pfk_ref_cell *cell, const pfk_ref_sequence *sequence, double *scratch)
{
    int64_t size = cell->size, steps = sequence->x.dims[0];
    registers r = {scratch, scratch + size, scratch + 2 * size, scratch + 6 * size};
    double *input = cell->input_weights ? scratch + 10 * size : r.gates;
    memset(scratch, 0, 2 * (size_t)size * sizeof *scratch);
    load_step(&sequence->first_hidden, 0, r.hidden);
    load_step(&sequence->first_cell, 0, r.cell);
    for (int64_t done = 0; done < steps; done++) {
        int64_t t = sequence->reverse ? steps - 1 - done : done;
        load_step(&sequence->x, t, input);
        if (cell->input_weights)
            pfk_ref_matmul_row(input, cell->input_weights, r.gates, sequence->x.dims[1], cell->width);
        step(cell, r);
        store_step(&sequence->hidden, t, r.hidden);
        store_step(&sequence->cell, t, r.cell);
        store_step(&sequence->gates, t, r.gates);
        store_step(&sequence->reset_hidden, t, r.cell);
    }
    store_step(&sequence->last_hidden, 0, r.hidden);
    store_step(&sequence->last_cell, 0, r.cell);
}
