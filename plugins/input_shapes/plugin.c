/* input_shapes: provides --input-shape, and the two passes that it runs to override a fixed size. */
#include "declare.h"
#include "passes.h"

PF_PLUGIN(cx)
{
    static const pf_input_shapes TABLE = {sizeof TABLE, declare_shapes, last_batch_check};
    pf_add_extension(cx, PF_INPUT_SHAPES_EXTENSION, &TABLE);
    pf_add_pass(cx, "rebatch", rebatch);
    pf_add_pass(cx, "check_new_sizes", check_new_sizes);
}
