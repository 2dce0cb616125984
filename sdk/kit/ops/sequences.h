/* Interprets the attributes of the sequence ops, for shape inference and kernels. An invalid one fails the
 * context. */
#ifndef PF_KIT_SEQUENCES_H
#define PF_KIT_SEQUENCES_H

#include "cpu/reference/recurrent.h"

#include <pf.h>

/* An rnn op has a cell for each layer and direction. Cells are numbered with the direction changing faster.
 */
typedef struct {
    pfk_ref_cell cell; /* without weights */
    int64_t layers, directions;
    size_t states;                /* operands from 1 on, and results from RNN_FINAL_STATES on */
    size_t first_weight, lengths; /* positions among the operands */
} rnn_stack;

enum { RNN_DROPOUT_STATE = 1, RNN_FINAL_STATES };
typedef enum { INPUT_WEIGHTS, STATE_WEIGHTS, INPUT_BIAS, STATE_BIAS } rnn_parameter;

pf_status rnn_stack_of(pf_ctx *cx, pf_op op, rnn_stack *stack);
/* The position of a parameter among the operands. All matrices come before all biases. */
size_t rnn_parameter_at(const rnn_stack *stack, int64_t cell, rnn_parameter parameter);

/* The cell of a gru, gru_unit or lstm op, without weights. */
pfk_ref_cell legacy_cell_of(pf_ctx *cx, pf_op op, int64_t size);

typedef enum {
    POOL_AVERAGE,
    POOL_SUM,
    POOL_SQRT,
    POOL_MAX,
    POOL_MIN,
    POOL_FIRST,
    POOL_LAST
} sequence_pooling;
sequence_pooling sequence_pooling_of(pf_ctx *cx, pf_op op);

/* The rows around each one that a sequence_conv reads, and how far they may lie outside its sequence. */
typedef struct {
    int64_t start, length, before, after;
} row_context;
row_context row_context_of(pf_ctx *cx, pf_op op);

/* How many patches an im2sequence cuts along an image's height (0) or width (1), or PF_UNKNOWN. */
int64_t patch_count(pf_ctx *cx, pf_op op, int axis, int64_t size);

/* During `run`, gives a result two levels of offsets; or one, if `outer` is empty. */
pf_status set_nested_offsets(pf_ctx *cx, pf_call *call, size_t result, pf_ints outer, pf_ints inner);

/* The number of sequences in an operand. Fails, and gives 0, if it has no offsets. */
int64_t sequence_count(pf_ctx *cx, const pf_call *call, size_t operand);
/* Checks that a gru, gru_unit or lstm op has an initial state for each sequence. */
pf_status check_legacy_states(pf_ctx *cx, const pf_call *call, int64_t sequences);

#endif
