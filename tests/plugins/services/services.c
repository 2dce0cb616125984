/* Publishes an extension and a language, and logs the user data that each kind of callback is given. The
 * environment variable MISUSE makes it break one rule. */
#include "services.h"

#include <pf_language.h>
#include <stdio.h>
#include <stdlib.h>

static char events[1024];

static void log_event(const char *event, const char *data)
{
    size_t used = strlen(events);
    snprintf(events + used, sizeof events - used, "%s:%s ", event, data ? data : "none");
}

static const char *read_log(void)
{
    return events;
}

static void release(void *data)
{
    log_event("release", data);
}

static pf_status infer(pf_ctx *cx, pf_op op)
{
    log_event("infer", pf_user_data(cx));
    return pf_set_type(cx, pf_result(cx, op, 0), pf_operand_type(cx, op, 0));
}

static pf_status accept_op(pf_ctx *cx, pf_op op)
{
    (void)op;
    log_event("accept", pf_user_data(cx));
    return PF_OK;
}

static pf_status create(pf_ctx *cx, pf_call *call)
{
    (void)call;
    log_event("create", pf_user_data(cx));
    return PF_OK;
}

/* Inference runs in between, and must not disturb the pattern's own data. */
static pf_status pattern(pf_ctx *cx, pf_op op)
{
    pf_infer(cx, op);
    log_event("pattern", pf_user_data(cx));
    return PF_SKIPPED;
}

static pf_status pass(pf_ctx *cx, pf_op root)
{
    (void)root;
    log_event("pass", pf_user_data(cx));
    return PF_OK;
}

static pf_status write_nothing(pf_ctx *cx, const char *path)
{
    log_event("write", pf_user_data(cx));
    return pf_create_file(cx, path);
}

static int command(pf_ctx *cx, int argc, char **argv)
{
    (void)argc, (void)argv;
    log_event("command", pf_user_data(cx));
    return PF_EXIT_DONE;
}

/* The user data is the name of the op to put in its place. */
static pf_status substitute(pf_ctx *cx, pf_op op)
{
    pf_value operand = pf_operand(cx, op, 0), result = pf_build(cx, pf_user_data(cx), &operand, 1, NULL, 0);
    return pf_replace(cx, op, &result, 1);
}

/* Each line of the language `swaps` is "PASS OLD_OP NEW_OP". */
static pf_status load_swaps(pf_ctx *cx, pf_plugin_source *source)
{
    typedef struct {
        char pass[32], old_op[32], new_op[32];
    } swap;
    log_event("load", pf_user_data(cx));
    FILE *file = fopen(source->path, "r");
    for (swap *line; file && (line = source->allocate(cx, sizeof *line)) &&
                     fscanf(file, "%31s %31s %31s", line->pass, line->old_op, line->new_op) == 3;) {
        source->line++;
        pf_set_user_data(cx, line->new_op, NULL);
        pf_add_pattern(cx, line->pass, line->old_op, substitute);
    }
    return file && fclose(file) == 0 && source->line ? pf_check(cx) : PF_FAILED;
}

static const services SERVICES = {sizeof SERVICES, read_log};

static void misuse(pf_ctx *cx, const char *how)
{
    if (strcmp(how, "unlisted extension") == 0)
        pf_add_extension(cx, "test.unlisted/1", &SERVICES);
    if (strcmp(how, "no table") == 0)
        pf_add_extension(cx, SERVICES_EXTENSION, NULL);
    if (strcmp(how, "twice") == 0)
        pf_add_extension(cx, SERVICES_EXTENSION, &SERVICES);
    if (strcmp(how, "too early") == 0)
        pf_require_extension(cx, SERVICES_EXTENSION);
    if (strcmp(how, "unlisted mappings") == 0)
        pf_add_op_mappings(cx, "pir", &(pf_op_mapping){"relu", "3.rectify"}, 1);
    if (strcmp(how, "no format") == 0)
        pf_add_op_mappings(cx, NULL, &(pf_op_mapping){"relu", "3.rectify"}, 1);
}

PF_PLUGIN(cx)
{
    static const pf_language SWAPS = {sizeof SWAPS, load_swaps};
    log_event("open", pf_user_data(cx));
    pf_set_user_data(cx, "first", release);
    pf_add_ops(cx, &(pf_op_def){"logged", "x -> out", infer}, 1);
    pf_add_pass(cx, "log", pass);
    pf_add_extension(cx, PF_LANGUAGE_EXTENSION("swaps"), &SWAPS);
    pf_set_user_data(cx, "second", release);
    const char *how = getenv("MISUSE");
    misuse(cx, how ? how : "");
    pf_add_extension(cx, SERVICES_EXTENSION, &SERVICES);
    pf_add_pattern(cx, "log", "logged", pattern);
    pf_add_lowerings(cx, &(pf_lowering){"logged", "cpu", PF_SCORE_REFERENCE, accept_op, create}, 1);
    pf_add_format(cx, &(pf_format){"log", .write = write_nothing});
    pf_add_command(cx, "log", command);
}
