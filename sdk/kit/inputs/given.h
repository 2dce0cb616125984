/* The inputs that need not be generated. `tensors` has one for each input, with no data until it is given. */
#ifndef PF_KIT_GIVEN_H
#define PF_KIT_GIVEN_H

#include "kit/base/ports.h"

/* Reads the files and the sequence offsets that the options name, and takes the model's own examples for the
 * other inputs. All memory is scratch. */
void read_given_inputs(pf_ctx *cx, const pf_input_options *options, port_list inputs, pf_tensor *tensors);

/* Crops a given tensor to the middle of each long dynamic axis but the first. */
void crop_given_input(pf_ctx *cx, const port *input, pf_tensor *tensor);
/* Gives a tensor another size along a dynamic first axis. A larger batch is cut to its first item, and a
 * batch of one gains a second item with its floats halved. */
void vary_given_batch(pf_ctx *cx, const port *input, pf_tensor *tensor);

#endif
