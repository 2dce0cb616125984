/* The crash handler. The process cannot recover, so the handler uses calls that are not async-signal-safe. It
 * names the plugin first, since a second fault, or the alarm if a lock is held, may cut the rest short. */
#include "cli/crash.h"

#include "base/system.h"
#include "io/io.h"
#include "ir/handles.h"
#include "ir/undo.h"
#include "pipeline/pipeline.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <pf_report.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

enum { HANDLER_STACK = 1 << 20, MOST_FRAMES = 64, SECONDS_ALLOWED = 20 };

static const int SIGNALS[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};

static struct {
    pf_ctx *cx;
    pf_words command;
    pid_t process;
    bool handled[PF_COUNT(SIGNALS)];
    stack_t stack, stack_before;
} watched;

static atomic_flag watching = ATOMIC_FLAG_INIT, reporting = ATOMIC_FLAG_INIT;

/* The innermost plugin on the stack, or else the running pass's, which may have left the stack by a tail
 * call. NULL if the host is at fault. */
static const plugin *culprit(pf_ctx *cx)
{
    const registry *known = host(cx)->registry;
    void *frames[MOST_FRAMES];
    int count = backtrace(frames, MOST_FRAMES);
    Dl_info place;
    for (int i = 0; i < count; i++)
        for (size_t j = 0; dladdr(frames[i], &place) && j < known->plugins.len; j++)
            if (known->plugins.at[j]->library && strcmp(known->plugins.at[j]->library, place.dli_fname) == 0)
                return known->plugins.at[j];
    return host(cx)->step && host(cx)->step->pass ? host(cx)->step->pass->owner : NULL;
}

static void write_file(pf_ctx *cx, const char *path, const char *text)
{
    FILE *file = text ? fopen(path, "wxe") : NULL;
    if (!file || (fprintf(file, "%s\n", text) < 0) | fclose(file))
        pf_fail(cx, "cannot write %s", path);
}

/* Saves the graph as the pass found it, and gives the command that runs just that pass on it. */
static pf_words save_pass(pf_ctx *cx, const char *folder)
{
    const pipeline_step *step = host(cx)->step->caller ? host(cx)->step->caller : host(cx)->step;
    const char *name = pf_file_name_for(cx, "pfir", NULL);
    const char *model = pf_text(cx, "%s/%s", folder, name),
               *pipeline = pf_text(cx, "%s/pipeline.json", folder);
    write_file(cx, pipeline, pipeline_text(cx, (const pf_pipeline *)pipeline_of_step(cx, step)));
    transaction_undo(host(cx)->graph);
    const pf_format *format = expect_writer(cx, model);
    if (format && !staging_begin(cx)) {
        call_writer(cx, format, model);
        staging_finish(cx, model);
    }
    const char *start[] = {
        "passforge", "opt", model, "--pipeline", pipeline, "-o", pf_text(cx, "%s/out/%s", folder, name)};
    pf_words folders = pf_plugin_folders(cx);
    const char **words = pf_alloc(cx, PF_COUNT(start) + folders.len, sizeof *words);
    if (!words)
        return (pf_words){0};
    memcpy(words, start, sizeof start);
    for (size_t i = 0; i < folders.len; i++)
        words[PF_COUNT(start) + i] = pf_text(cx, "--plugin-path=%s", folders.at[i]);
    return (pf_words){words, PF_COUNT(start) + folders.len};
}

static void leave_reproducer(pf_ctx *cx)
{
    const char *folder = make_temporary_folder(cx, "passforge-crash");
    if (!folder)
        return;
    bool in_pass = host(cx)->step && host(cx)->step->pass && host(cx)->graph->transaction;
    const char *line = pf_shell_line(cx, in_pass ? save_pass(cx, folder) : watched.command);
    const char *here = getcwd(NULL, 0);
    write_file(cx, pf_text(cx, "%s/again.sh", folder),
               pf_text(cx, "cd %s && %s", pf_shell_line(cx, (pf_words){&here, here != NULL}), line));
    if (!pf_check(cx))
        pf_say(stderr, "To make it crash again: sh %s/again.sh%s", folder,
               host(cx)->session ? "\n`passforge bisect` shrinks such a model to the op at fault." : "");
}

static void report(pf_ctx *cx, const plugin *at_fault, int number)
{
    const pipeline_step *step = host(cx)->step;
    pf_op op = host(cx)->current_op;
    reset_error(cx);
    bool names_op = op.id != ROOT_ID && pf_op_exists(cx, op);
    pf_say(stderr, "passforge: the plugin %s (in %s) crashed%s%s%s%s: %s", at_fault->name, at_fault->folder,
           step && step->pass ? " in the pass " : "", step && step->pass ? step->pass->name : "",
           names_op ? " at the op " : "", names_op ? pf_describe(cx, op) : "", strsignal(number));
    abandon_files(cx);
    reset_error(cx);
    leave_reproducer(cx);
}

/* A child, such as bisect's, and the host itself die of the signal as they would have. */
static void on_crash(int number)
{
    if (getpid() == watched.process) {
        while (atomic_flag_test_and_set(&reporting))
            pause();
        alarm(SECONDS_ALLOWED);
        if (blame_changed_files(watched.cx)) { /* reading past the end of a shortened file is SIGBUS */
            pf_say(stderr, "passforge: %s", host(watched.cx)->error);
            roll_back_files(watched.cx);
            _exit(PF_EXIT_FAILED);
        }
        const plugin *at_fault = culprit(watched.cx);
        if (at_fault) {
            report(watched.cx, at_fault, number);
            _exit(PF_EXIT_FAILED);
        }
        roll_back_files(watched.cx);
    }
    signal(number, SIG_DFL);
    raise(number);
}

bool watch_for_crashes(pf_ctx *cx, pf_words command)
{
    if (atomic_flag_test_and_set(&watching))
        return false;
    watched.cx = cx;
    watched.command = command;
    watched.process = getpid();
    watched.stack = (stack_t){.ss_sp = malloc(HANDLER_STACK), .ss_size = HANDLER_STACK};
    if (watched.stack.ss_sp)
        sigaltstack(&watched.stack, &watched.stack_before);
    struct sigaction before, ours = {.sa_handler = on_crash, .sa_flags = SA_ONSTACK};
    for (size_t i = 0; i < PF_COUNT(SIGNALS); i++) /* a sanitizer's handler tells more, so it stays */
        watched.handled[i] = sigaction(SIGNALS[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL &&
                             sigaction(SIGNALS[i], &ours, NULL) == 0;
    return true;
}

void stop_watching(void)
{
    for (size_t i = 0; i < PF_COUNT(SIGNALS); i++)
        if (watched.handled[i])
            signal(SIGNALS[i], SIG_DFL);
    if (watched.stack.ss_sp)
        sigaltstack(&watched.stack_before, NULL);
    free(watched.stack.ss_sp);
    atomic_flag_clear(&watching);
}
