/* Some of a model's ops, with the inputs and outputs that make them a model. The parent must be current. */
#ifndef PF_KIT_CUT_PART_H
#define PF_KIT_CUT_PART_H

#include "kit/base/ports.h"
#include "kit/cut/outline.h"

typedef struct {
    op_list ops;               /* in order; without the copied ops that they need */
    port_list inputs, outputs; /* their values and ops are the parent's */
    size_t start, end;         /* the range of positions that it lies in */
    bool all_weights;          /* it keeps even those that it does not read */
} part;

port input_port(outline *parent, pf_value value);
port output_port(outline *parent, pf_value value);
/* One of the parent's outputs. */
port own_output(pf_ctx *cx, pf_op output);

/* The units whose `group` is `wanted`. Inputs are in order of first use, and outputs in order of production.
 */
part part_of_group(outline *parent, const size_t *group, size_t wanted);
/* The same units as one link in a chain of `count` groups. Its inputs are all values that are live before it,
 * and its outputs all that are live after it. */
part link_of_chain(outline *parent, const size_t *group, size_t wanted, size_t count);
/* The ops that `outputs` depend on, back to `inputs`. Any of the parent's inputs that they need too come
 * after those. */
part part_between(outline *parent, port_list inputs, port_list outputs);

/* Gives a part the parent's inputs and weights, in the parent's order. It must read nothing else. */
void use_all_inputs(outline *parent, part *prefix);
/* Paddle 3 refuses an output with the name of an input, so such an output is renamed NAME_out. */
void rename_pass_through_outputs(outline *parent, part *piece);
/* A model needs an output, so a part whose results are all unused outputs the last one that can cross a cut.
 * False if there is none. */
bool ensure_output(outline *parent, part *piece);

/* Makes the part a graph, which is then current. Its values have the parent's handles, but for new inputs. */
pf_graph build_part(const outline *parent, const part *piece);

#endif
