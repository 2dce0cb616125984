/* Recurrent cells on dense doubles, one sequence at a time. */
#ifndef PFK_RECURRENT_H
#define PFK_RECURRENT_H

#include "common/view.h"

/* With the order of their gates. */
typedef enum {
    PFK_CELL_SIMPLE,
    PFK_CELL_LSTM,        /* input, forget, candidate, output */
    PFK_CELL_LEGACY_LSTM, /* candidate, input, forget, output */
    PFK_CELL_GRU,         /* reset, update, candidate; resets the state's product */
    PFK_CELL_LEGACY_GRU   /* update, reset, candidate; resets the state before its product */
} pfk_cell_kind;

typedef double (*pfk_squash)(double x);

/* "identity", "sigmoid", "tanh" or "relu"; NULL for any other. The gru and lstm ops bound a sigmoid's input,
 * which long sequences show. */
enum { PFK_LOWEST_GATE = -40, PFK_HIGHEST_GATE = 13 };
pfk_squash pfk_squash_named(const char *name, bool bounded);

typedef struct {
    pfk_cell_kind kind;
    int64_t size, width; /* of the state, and of all gates together */
    pfk_squash gate, candidate, cell;
    bool update_keeps;           /* a GRU's update gate weighs the old state, not the candidate */
    const double *input_weights; /* [inputs][width], or NULL where the input is that product already */
    const double *state_weights; /* [size][width]; a legacy GRU's are [size][2 * size] and [size][size] */
    const double *input_bias, *state_bias; /* [width], or NULL */
    const double *peepholes;               /* [3][size] for the input, forget and output gates, or NULL */
} pfk_ref_cell;

/* Views of [steps][elements]. One without data is left out, and then an initial state is zero. */
typedef struct {
    pfk_view x;
    bool reverse;
    pfk_view first_hidden, first_cell, last_hidden, last_cell; /* one step each */
    pfk_view hidden, cell;
    pfk_view gates, reset_hidden; /* what a legacy GRU works out on the way */
} pfk_ref_sequence;

/* In doubles. */
int64_t pfk_ref_recur_scratch(int64_t size, int64_t inputs);
void pfk_ref_recur(const pfk_ref_cell *cell, const pfk_ref_sequence *sequence, double *scratch);

#endif
