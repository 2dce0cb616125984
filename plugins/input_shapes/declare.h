/* The slots of pf_input_shapes. */
#ifndef INPUT_SHAPES_DECLARE_H
#define INPUT_SHAPES_DECLARE_H

#include <pf_inputs.h>

pf_status declare_shapes(pf_ctx *cx, pf_words shapes, unsigned flags);
const pf_batch_check *last_batch_check(pf_ctx *cx);

#endif
