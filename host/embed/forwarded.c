/* The slots of ABI 1.0 for flags, inputs and comparison, which forward to the plugins that implement them. */
#include "base/api.h"
#include "base/context.h"
#include "base/system.h"
#include "ir/handles.h"

#include <math.h>
#include <pf_command_hooks.h>
#include <pf_compare.h>
#include <pf_inputs.h>

pf_status sdk_parse_flags(pf_ctx *cx, const pf_usage *usage, int argc, char **argv, pf_words *operands)
{
    IN_C_LOCALE;
    *operands = (pf_words){0};
    const pf_command_line_api *command_line = pf_require_extension(cx, PF_COMMAND_LINE_EXTENSION);
    return command_line ? command_line->parse_flags(cx, usage, argc, argv, operands) : PF_FAILED;
}

const pf_tensor *sdk_make_inputs(pf_ctx *cx, const pf_input_options *options, size_t size)
{
    IN_C_LOCALE;
    const pf_inputs *inputs = check_idle(cx) ? NULL : pf_require_extension(cx, PF_INPUTS_EXTENSION);
    if (!inputs)
        return NULL;
    host(cx)->trials++;
    const pf_tensor *tensors = inputs->make(cx, options, size);
    host(cx)->trials--;
    return tensors;
}

pf_status sdk_declare_input_shapes(pf_ctx *cx, pf_words shapes)
{
    IN_C_LOCALE;
    if (!shapes.len || check_idle(cx))
        return pf_check(cx);
    host(cx)->trials++;
    pf_apply_input_shapes(cx, shapes, 0);
    host(cx)->trials--;
    return pf_check(cx);
}

pf_difference sdk_compare(pf_ctx *cx, const pf_tensor *expected, const pf_tensor *actual)
{
    const pf_compare_api *compare = pf_compare_api_of(cx);
    return compare ? compare->tensors(cx, expected, actual) : (pf_difference){INFINITY};
}
