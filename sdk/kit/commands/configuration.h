/* A way of running models, for commands that compare one with a baseline in other processes. */
#ifndef PF_KIT_CONFIGURATION_H
#define PF_KIT_CONFIGURATION_H

#include "kit/base/containers.h"

typedef struct {
    const char *pipeline, *device;
    pf_words device_options, plugins;
    bool reference, tf32;
} configuration;

/* Rows for a table of flags. The help calls the first configuration `who`. */
// clang-format off
#define CONFIGURATION_FLAGS(who, subject, baseline) \
    {"--pipeline", "NAME|FILE", PF_FLAG_TEXT, &(subject).pipeline, who " runs this instead of `default`"}, \
    {"--device", "NAME", PF_FLAG_TEXT, &(subject).device, who " runs there"}, \
    {"--device-option", "NAME=VALUE", PF_FLAG_NAMED_TEXTS, &(subject).device_options, "set an option of that device"}, \
    {"--plugins", "DIR", PF_FLAG_TEXTS, &(subject).plugins, "only " who " has these plugins"}, \
    {"--reference", NULL, PF_FLAG_SWITCH, &(subject).reference, who " has no passes, and only reference kernels"}, \
    {"--tf32", NULL, PF_FLAG_SWITCH, &(subject).tf32, who " may round the factors of matmuls to 10 bits"}, \
    {"--baseline-pipeline", "NAME|FILE", PF_FLAG_TEXT, &(baseline).pipeline, "the baseline runs this, and tuned kernels"}, \
    {"--baseline-device", "NAME", PF_FLAG_TEXT, &(baseline).device, "the baseline runs there, on tuned kernels"}, \
    {"--baseline-device-option", "NAME=VALUE", PF_FLAG_NAMED_TEXTS, &(baseline).device_options, "set an option of that device"}, \
    {"--baseline-plugins", "DIR", PF_FLAG_TEXTS, &(baseline).plugins, "only the baseline has these plugins"}
// clang-format on

/* Call it after those flags are parsed. A baseline that was given no pipeline or device runs as --reference
 * does. */
pf_status check_configuration_flags(pf_ctx *cx, const configuration *subject, configuration *baseline);

typedef LIST(const char *) word_list;

/* Adds nothing if `value` is NULL. */
void add_flag(pf_ctx *cx, word_list *args, const char *flag, const char *value);
/* Adds the flags that make `run` use the configuration. */
void add_configuration(pf_ctx *cx, word_list *args, const configuration *how);

#endif
