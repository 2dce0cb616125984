/* Turns a configuration back into flags. */
#include "kit/commands/configuration.h"

pf_status settle_configurations(pf_ctx *cx, const configuration *subject, configuration *baseline)
{
    baseline->reference = !baseline->pipeline && !baseline->device;
    return subject->reference && subject->pipeline ? pf_fail(cx, "--pipeline cannot go with --reference")
                                                   : pf_check(cx);
}

void add_flag(pf_ctx *cx, word_list *words, const char *flag, const char *value)
{
    if (!value)
        return;
    PUSH(cx, *words, flag);
    PUSH(cx, *words, value);
}

void add_configuration(pf_ctx *cx, word_list *words, const configuration *how)
{
    add_flag(cx, words, "--pipeline", how->pipeline);
    add_flag(cx, words, "--device", how->device);
    for (size_t i = 0; i < how->plugins.len; i++)
        add_flag(cx, words, "--plugin-path", how->plugins.at[i]);
    if (how->reference)
        PUSH(cx, *words, "--reference");
    if (how->tf32)
        PUSH(cx, *words, "--tf32");
}
