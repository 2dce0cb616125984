/* decompose: cuts a model into parts that run. docs/decompose.md is the manual. */
#include "decompose.h"

PF_PLUGIN(cx)
{
    pf_add_command(cx, "decompose", decompose_command);
    pf_add_command(cx, "extract", extract_command);
    pf_add_pass(cx, "decompose", mark_cuts);
    pf_add_format(cx, &(pf_format){.name = PARTS_FORMAT, .write = write_marked_parts});
}
