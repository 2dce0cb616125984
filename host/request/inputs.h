/* A model's inputs and outputs, and the tensors that a command feeds it. All memory is scratch. */
#ifndef HOST_INPUTS_H
#define HOST_INPUTS_H

#include "request/request.h"

typedef struct {
    const char *name;
    pf_value value;
} port;

typedef struct {
    port *at;
    size_t len;
} port_list;

/* ports.c: the current graph's ops of a kind, "input" or "output". */
port_list ports_of(pf_ctx *cx, const char *kind);
/* The input that NAME=VALUE names, and its VALUE. NULL on failure. */
const port *assigned_input(pf_ctx *cx, port_list inputs, const char *assignment, const char **value);

typedef struct {
    pf_value *at;
    size_t len;
} value_list;

/* The results, in every block, that have a name. */
value_list named_values(pf_ctx *cx);

/* Fails unless the input can be declared with that rank. */
pf_status check_input_rank(pf_ctx *cx, const port *input, pf_type type);
/* Gives the input another type, and leaves the ops as they are. */
pf_status declare_input(pf_ctx *cx, const port *input, pf_type type);
/* Declares the sizes of given tensors where the current graph says otherwise, as Paddle lets them pass. */
pf_status admit_inputs(pf_ctx *cx, const pf_tensor *tensors);
/* Fixes the sizes that the current graph leaves open in its inputs, where `other` has fixed them. */
pf_status adopt_input_sizes(pf_ctx *cx, pf_graph other);

typedef enum { BITS, SEVERAL, ALL_ONE, ALL_ZERO, AS_LONG_AS_DATA } integer_style;
/* For small inputs that come with images: noise like the rest, scales a little above 1, or the image's size.
 */
typedef enum { NO_HINTS, ONES, SIZES } hint_style;

/* How to make up the inputs that are not given. */
typedef struct {
    int64_t batch;       /* sizes an open first axis, or counts the sequences along it */
    double mean, spread; /* of floats */
    integer_style integers;
    hint_style hints;
    bool oblong;    /* an open last axis is sized unlike the others, and given inputs are cropped likewise */
    bool rebatched; /* given inputs whose first axis is open get another size along it */
    bool all_sequences;     /* even inputs that are not declared to hold sequences get offsets */
    size_t narrowed;        /* an input, counted from 1, whose integers are bits whatever the style */
    unsigned sizes_skipped; /* of those that fit */
    unsigned round;         /* varies the noise, as --seed does */
} recipe;

/* inputs.c: a tensor for each input. The --input files, and elsewhere seeded noise of sizes that the graph
 * can take. NULL on failure. */
pf_tensor *make_inputs_by(pf_ctx *cx, const request *asked, const recipe *how);
/* Floats are standard normal. Integers are 0 or 1, which any table can be indexed with. */
pf_tensor *make_inputs(pf_ctx *cx, const request *asked, int64_t batch);
/* Whether the current graph's types can be inferred from those of the tensors. */
bool sizes_fit(pf_ctx *cx, port_list inputs, const pf_tensor *tensors);
/* As --lod takes them. */
const char *offsets_text(pf_ctx *cx, pf_ints offsets);

/* noise.c: the same numbers on every machine. */
typedef struct {
    uint64_t state;
} noise;
/* In (0, 1]. */
double noise_uniform(noise *source);
/* `largest` is the type of the model's largest input. */
void fill_with_noise(pf_ctx *cx, const pf_tensor *tensor, const recipe *how, bool narrow,
                     const pf_type *largest, noise *source);
/* Changes a recipe that the current graph could not run on. False when nothing is left to try. */
bool next_fallback(pf_ctx *cx, recipe *how);

#endif
