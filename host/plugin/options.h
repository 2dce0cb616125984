/* The options of a pass or a device. The default in the manifest gives each option's type. */
#ifndef HOST_OPTIONS_H
#define HOST_OPTIONS_H

#include "plugin/registry.h"

/* Fails with the nearest name if `owner` declares no such option. */
const json_t *option_default(pf_ctx *cx, const registration *owner, const char *name);
/* A string points into `value`. */
pf_attr option_value(const json_t *value);
/* Whether the kinds are equal, or an integer is given for a float. */
bool serves_as(pf_attr_kind given, pf_attr_kind wanted);
pf_status check_option(pf_ctx *cx, const registration *owner, const char *name, const json_t *value);
/* Parses and checks a value as it is typed on a command line. The caller frees it. NULL on failure. */
json_t *parse_option(pf_ctx *cx, const registration *owner, const char *name, const char *text);

#endif
