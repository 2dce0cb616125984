/* Replaces values in a YAML file. All other bytes stay as they are, including comments and layout. */
#ifndef SIDECARS_YAML_VALUES_H
#define SIDECARS_YAML_VALUES_H

#include <pf.h>

/* Returns the new value for a mapping's entry whose key and value are both scalars, or NULL to keep it. */
typedef const char *value_replacer(pf_ctx *cx, const char *key, const char *value, const void *arg);

/* Returns the text with the replacements, in scratch memory. If it is not YAML in UTF-8, returns it unchanged
 * and sets `*problem` to the reason. */
pf_bytes replace_yaml_values(pf_ctx *cx, pf_bytes text, value_replacer *replace, const void *arg,
                             const char **problem);

#endif
