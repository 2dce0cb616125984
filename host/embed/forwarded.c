/* The slots of ABI 1.0 for flags, inputs and comparison, which forward to the plugins that implement them. */
#include "base/api.h"
#include "base/context.h"
#include "ir/handles.h"

#include <math.h>
#include <pf_command_hooks.h>
#include <pf_compare.h>
#include <pf_inputs.h>

pf_status sdk_parse_flags(pf_ctx *cx, const pf_usage *usage, int argc, char **argv, pf_words *operands)
{
    *operands = (pf_words){0};
    const pf_command_line_api *command_line = pf_require_extension(cx, PF_COMMAND_LINE_EXTENSION);
    return command_line ? command_line->parse_flags(cx, usage, argc, argv, operands) : PF_FAILED;
}

/* These plugins try sizes and take back the errors, which pf_take_error refuses while files are staged. They
 * write no file, so the caller's staged files are set aside for the call. */
static struct staging *swap_staging(pf_ctx *cx, struct staging *next)
{
    struct staging *previous = host(cx)->staging;
    host(cx)->staging = next;
    return previous;
}

const pf_tensor *sdk_make_inputs(pf_ctx *cx, const pf_input_options *options, size_t size)
{
    const pf_inputs *inputs = check_idle(cx) ? NULL : pf_require_extension(cx, PF_INPUTS_EXTENSION);
    if (!inputs)
        return NULL;
    struct staging *staged = swap_staging(cx, NULL);
    const pf_tensor *tensors = inputs->make(cx, options, size);
    swap_staging(cx, staged);
    return tensors;
}

pf_status sdk_declare_input_shapes(pf_ctx *cx, pf_words shapes)
{
    if (!shapes.len || check_idle(cx))
        return pf_check(cx);
    struct staging *staged = swap_staging(cx, NULL);
    pf_apply_input_shapes(cx, shapes, 0);
    swap_staging(cx, staged);
    return pf_check(cx);
}

pf_difference sdk_compare(pf_ctx *cx, const pf_tensor *expected, const pf_tensor *actual)
{
    const pf_compare_api *compare = pf_compare_api_of(cx);
    return compare ? compare->tensors(cx, expected, actual) : (pf_difference){INFINITY};
}
