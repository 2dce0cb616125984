/* my_plugin: a pass. Try it with `passforge opt MODEL -o OUT --plugin-path build --passes my_plugin
 * --verify`. */
#include <pf.h>

/* relu(relu(x)) -> relu(x)
 *
 * A pattern checks first and edits last. The host tries it on every relu, in loops and branches too, until
 * nothing changes. It erases what became unused, and undoes the whole pass if anything fails. */
static pf_status drop_second_relu(pf_ctx *cx, pf_op op)
{
    pf_value x = pf_operand(cx, op, 0);
    if (!pf_op_is(cx, pf_producer(cx, x), "relu"))
        return pf_skip(cx, "the input is not a relu");
    return pf_replace(cx, op, &x, 1);
}

/* Whatever is registered here must be listed in plugin.json. */
PF_PLUGIN(cx)
{
    pf_add_pattern(cx, "my_plugin", "relu", drop_second_relu);
}
