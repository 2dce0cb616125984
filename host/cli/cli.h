/* The built-in commands. */
#ifndef HOST_CLI_H
#define HOST_CLI_H

#include "request/request.h"

typedef enum {
    OPT = 1,
    RUN = 2,
    BENCH = 4,
    VERIFY = 8,
    INSPECT = 16,
    PLUGINS = 32,
    OPS_LIST = 64,
    CONVERT = 128
} command_bit;

typedef struct {
    const char *name;
    command_bit bit;
    size_t model_count;
    const char *operands, *summary, *details;
    int (*run)(pf_ctx *cx, const request *asked);
} command;

extern const command OPT_COMMAND, CONVERT_COMMAND, RUN_COMMAND, BENCH_COMMAND, VERIFY_COMMAND,
    INSPECT_COMMAND, PLUGINS_COMMAND, OPS_COMMAND;

/* options.c. Parsing skips once it has printed the help. */
pf_status parse_request(pf_ctx *cx, const command *chosen, int argc, char **argv, request *asked);

#endif
