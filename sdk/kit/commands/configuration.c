/* Turns a configuration back into flags. */
#include "kit/commands/configuration.h"

pf_status check_configuration_flags(pf_ctx *cx, const configuration *subject, configuration *baseline)
{
    baseline->reference = !baseline->pipeline && !baseline->device;
    return subject->reference && subject->pipeline ? pf_fail(cx, "--pipeline cannot go with --reference")
                                                   : pf_check(cx);
}

void add_flag(pf_ctx *cx, word_list *args, const char *flag, const char *value)
{
    if (!value)
        return;
    PUSH(cx, *args, flag);
    PUSH(cx, *args, value);
}

void add_configuration(pf_ctx *cx, word_list *args, const configuration *how)
{
    add_flag(cx, args, "--pipeline", how->pipeline);
    add_flag(cx, args, "--device", how->device);
    for (size_t i = 0; i < how->device_options.len; i++)
        add_flag(cx, args, "--device-option", how->device_options.at[i]);
    for (size_t i = 0; i < how->plugins.len; i++)
        add_flag(cx, args, "--plugin-path", how->plugins.at[i]);
    if (how->reference)
        PUSH(cx, *args, "--reference");
    if (how->tf32)
        PUSH(cx, *args, "--tf32");
}
