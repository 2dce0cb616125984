/* Recurrent layers, once their input has been multiplied for all steps, and the Viterbi search. */
#ifndef PFG_RECURRENT_H
#define PFG_RECURRENT_H

#include "cuda/views.h"

#ifdef __cplusplus
extern "C" {
#endif

#include "cpu/reference/recurrent.h"

enum { PFG_LARGEST_CELL = 1024 };

/* Pointers may be NULL where the reference's may. States are [sequences][size]. */
typedef struct {
    bool reverse;
    const float *x; /* [rows][width] */
    const float *state_weights, *input_bias, *state_bias, *peepholes;
    const float *first_hidden, *first_cell;
    float *last_hidden, *last_cell;
    float *hidden, *cell; /* [rows][directions * size] */
} pfg_direction;

typedef struct {
    int64_t sequences;
    /* Either each has its own run of rows, or else the rows are [steps][sequences], and those from a
     * sequence's length on give zeros. */
    const int64_t *starts;
    int64_t steps;
    const void *lengths; /* may be NULL; one that is out of range is a fault */
    pfk_dtype length_type;
    int64_t length_size;
    int directions;
    pfg_direction each[2];
} pfg_sequences;

/* The cell's weights are not read. */
void pfg_recur(pfg_queue *queue, const pfk_ref_cell *cell, const pfg_sequences *sequences);

enum { PFG_MOST_TAGS = 4096 };

typedef struct {
    int64_t first_row, length, first_in_paths;
} pfg_tagged_sequence;

/* As pfk_ref_viterbi, for each sequence. */
typedef struct {
    int64_t count, tags;
    const pfg_tagged_sequence *sequences;
    const float *emissions, *moves, *start, *stop;
    bool scores_empty_sequences; /* by their first row, and without `stop`, as Paddle does */
    int32_t *came_from;          /* a workspace, shaped as the emissions */
    int64_t *paths;
    float *scores; /* may be NULL */
} pfg_viterbi;

void pfg_decode_paths(pfg_queue *queue, const pfg_viterbi *search);

#ifdef __cplusplus
}
#endif
#endif
