/* A model's inputs and outputs, and the tensors that a command feeds it. All memory is scratch. */
#ifndef HOST_INPUTS_H
#define HOST_INPUTS_H

#include "cli/cli.h"

typedef struct {
    const char *name;
    pf_value value;
} port;

typedef struct {
    port *at;
    size_t len;
} port_list;

/* The current graph's ops of a kind, "input" or "output". */
port_list ports_of(pf_ctx *cx, const char *kind);

typedef struct {
    pf_value *at;
    size_t len;
} value_list;

/* The results, in every block, that have a name. */
value_list named_values(pf_ctx *cx);

/* Loads a model, and applies --input-shape to it. */
pf_graph load_model(pf_ctx *cx, const request *asked, const char *model);
/* Declares the sizes of given tensors where the current graph says otherwise, as Paddle lets them pass. */
pf_status admit_inputs(pf_ctx *cx, const pf_tensor *tensors);

/* A tensor for each input: the --input files, and elsewhere seeded noise of sizes that the graph can take.
 * `batch` sizes an open first axis. NULL on failure. */
pf_tensor *make_inputs(pf_ctx *cx, const request *asked, int64_t batch);

/* noise.c: the same numbers on every machine. */
typedef struct {
    uint64_t state;
} noise;
double noise_normal(noise *source);
/* Floats are standard normal. Integers are 0 or 1, which any table can be indexed with. */
void fill_with_noise(pf_ctx *cx, const pf_tensor *tensor, noise *source);

#endif
