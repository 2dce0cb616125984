/* command_line: what the `passforge` command does besides running a plugin's command. */
#include "command_line.h"
#include "kit/text/flags.h"

PF_PLUGIN(cx)
{
    static const pf_command_line_api COMMAND_LINE = {sizeof COMMAND_LINE, parse_flags, print_overview,
                                                     leave_reproducer};
    pf_add_extension(cx, PF_COMMAND_LINE_EXTENSION, &COMMAND_LINE);
}
