/* The slots of the extension that have files of their own. */
#ifndef COMMAND_LINE_H
#define COMMAND_LINE_H

#include <pf_command_hooks.h>

void print_overview(pf_ctx *cx, FILE *out);
void leave_reproducer(pf_ctx *cx, const pf_crash *crash);

#endif
