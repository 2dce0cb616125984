/* strip_call_stacks: has the legacy writer leave out each op's op_callstack, which is most of some files and
 * holds the exporter's folders. The stacks lie in origin records, which only their format can read, so this
 * just asks. */
#include <pf.h>

static pf_status strip(pf_ctx *cx, pf_op root)
{
    static const char NAME[] = "op_callstack";
    pf_bytes file = pf_source_file(cx, "legacy");
    if (!file.at || !memmem(file.at, file.len, NAME, strlen(NAME)) ||
        pf_attr_of(cx, root, "strip_call_stacks").kind)
        return pf_skip(cx, "there are no call stacks");
    return pf_set_attr(cx, root, pf_bool_attr("strip_call_stacks", true));
}

PF_PLUGIN(cx)
{
    pf_add_pass(cx, "strip_call_stacks", strip);
}
