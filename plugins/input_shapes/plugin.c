/* input_shapes: the passes behind --input-shape. The host tells them what changes in notes on the inputs. */
#include "passes.h"

PF_PLUGIN(cx)
{
    pf_add_pass(cx, "rebatch", rebatch);
    pf_add_pass(cx, "check_new_sizes", check_new_sizes);
}
