/* The built-in commands, and the request that the command line makes of them. */
#ifndef HOST_CLI_H
#define HOST_CLI_H

#include "base/context.h"

#include <jansson.h>
#include <stdio.h>

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2, EXIT_INCONCLUSIVE = 3 };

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

typedef LIST(const char *) word_list;

typedef struct {
    const char *models[2];
    const char *output, *params, *passes, *pipeline, *output_dir, *device, *dump, *target;
    word_list inputs, input_shapes, lods, skips, print_after, pass_options;
    long threads, repeat, seed;
    bool verify, json, reference, tf32, explain, values, help;
} request;

typedef struct {
    const char *name;
    command_bit bit;
    size_t model_count;
    const char *operands, *summary, *details;
    int (*run)(pf_ctx *cx, const request *asked);
} command;

extern const command OPT_COMMAND, CONVERT_COMMAND, RUN_COMMAND, BENCH_COMMAND, VERIFY_COMMAND,
    INSPECT_COMMAND, PLUGINS_COMMAND, OPS_COMMAND;

/* options.c */
pf_status parse_request(pf_ctx *cx, const command *chosen, int argc, char **argv, request *asked);
void request_free(request *asked);
void print_command_help(const command *chosen);
pf_run_options run_options_of(const request *asked);

/* terminal.c */
/* Prints a line. Control characters, which a model's names may hold, become question marks. */
PF_PRINTF(2) void say(FILE *out, const char *format, ...);
/* Prints an object on stdout, and frees it. */
void print_json(pf_ctx *cx, json_t *object);
/* A JSON string, whatever bytes the text holds. */
json_t *json_of_text(const char *text);
/* {"name", "dtype", "shape"}; an open size is -1. */
json_t *json_of_tensor(const char *name, const pf_type *type);

#endif
