/* pf_command_hooks.h: the extension through which the `passforge` command parses flags, prints its overview
 * and reports a crash. C11, and valid C++. Since ABI 1.1. The rules at the top of pf.h hold here too.
 *
 * Only a plugin that provides it needs this header. The bundled provider is `command_line`. */
#ifndef PF_COMMAND_HOOKS_H
#define PF_COMMAND_HOOKS_H

#include "pf.h"

#include <stdio.h>

#define PF_COMMAND_LINE_EXTENSION "pf.command_line/1"

/* What was going on when a plugin crashed. */
typedef struct {
    pf_words command; /* as it was typed */
    /* The text of a pipeline of the pass that crashed, or NULL outside a pass. The current graph is then as
     * that pass found it, and may be saved. */
    const char *pipeline;
    bool in_session; /* a graph was being planned or run */
} pf_crash;

/* Slots are appended, never moved or removed. */
typedef struct {
    uint32_t size;
    /* pf_parse_flags forwards to this, and fails without it. */
    pf_status (*parse_flags)(pf_ctx *cx, const pf_usage *usage, int argc, char **argv, pf_words *operands);
    /* For `passforge --help`. */
    void (*print_overview)(pf_ctx *cx, FILE *out);
    /* Called from the signal handler, once the host has named the plugin. The process then exits. */
    void (*leave_reproducer)(pf_ctx *cx, const pf_crash *crash);
} pf_command_line_api;

#endif
