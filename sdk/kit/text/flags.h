/* The parser behind pf_parse_flags. A command that calls it directly saves the host from opening the plugin
 * `command_line`. */
#ifndef PF_KIT_FLAGS_H
#define PF_KIT_FLAGS_H

#include <pf.h>

/* As pf_parse_flags. It needs the C locale, which every command has. */
pf_status parse_flags(pf_ctx *cx, const pf_usage *usage, int argc, char **argv, pf_words *operands);

#endif
