/* Each call that changes the disk is made to fail in turn, and then the process is killed at each. */
#include "support/support.h"

#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static struct {
    long calls, fail_at, kill_at; /* counted from 1 */
    int signal;                   /* that kills */
    bool armed;
    FILE *file; /* the one being written */
} plan = {.signal = SIGKILL};

static bool strikes(void)
{
    if (!plan.armed)
        return false;
    if (++plan.calls == plan.kill_at)
        raise(plan.signal);
    errno = plan.calls == plan.fail_at ? ENOSPC : errno;
    return plan.calls == plan.fail_at;
}

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
FILE *fopen(const char *path, const char *mode)
{
    if (!strchr(mode, 'x'))
        return REAL(fopen)(path, mode);
    return plan.file = strikes() ? NULL : REAL(fopen)(path, mode);
}

size_t fwrite(const void *bytes, size_t size, size_t count, FILE *file)
{
    return file == plan.file && strikes() ? 0 : REAL(fwrite)(bytes, size, count, file);
}

int fclose(FILE *file)
{
    bool written = file == plan.file;
    plan.file = written ? NULL : plan.file;
    int status = REAL(fclose)(file);
    return written && strikes() ? EOF : status;
}

int mkdir(const char *path, mode_t mode)
{
    return access(path, F_OK) != 0 && strikes() ? -1 : REAL(mkdir)(path, mode);
}

int rename(const char *from, const char *to)
{
    return strikes() ? -1 : REAL(rename)(from, to);
}

/* It only tidies up, so its failure would change nothing. */
int unlink(const char *path)
{
    if (plan.armed && ++plan.calls == plan.kill_at)
        raise(plan.signal);
    return REAL(unlink)(path);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* The input is the output, and the passes change both of its files. */
static const struct {
    const char *graph, *weights;
} MODELS[] = {{"model.pdmodel", "model.pdiparams"},
              {"model.json", "model.pdiparams"},
              {"model.pfir", "model.pfweights"}};

static const char *in(const char *folder, const char *name)
{
    return text_of("%s/%s", folder, name);
}

static void copy_model(int model, const char *from, const char *to)
{
    mkdir(to, 0777);
    copy_file(in(from, MODELS[model].graph), in(to, MODELS[model].graph));
    copy_file(in(from, MODELS[model].weights), in(to, MODELS[model].weights));
}

static bool same_model(int model, const char *a, const char *b)
{
    return same_files(in(a, MODELS[model].graph), in(b, MODELS[model].graph)) &&
           same_files(in(a, MODELS[model].weights), in(b, MODELS[model].weights));
}

static outcome run_with_faults(const char *const *words, long fail_at, long kill_at)
{
    plan.calls = 0, plan.fail_at = fail_at, plan.kill_at = kill_at, plan.armed = true;
    outcome done = run_words(words);
    plan.armed = false;
    return done;
}

static outcome clean_in_place(int model, const char *folder, long fail_at, long kill_at)
{
    const char *graph = in(folder, MODELS[model].graph);
    copy_model(model, "old", folder);
    return run_with_faults((const char *[]){"passforge", "opt", graph, "-o", graph, NULL}, fail_at, kill_at);
}

/* Makes the folders `old` and `new`, and returns how many calls the change takes. */
static long rehearse(int model)
{
    ASSERT_DONE(PASSFORGE("convert", EXAMPLE, "-o", in("old", MODELS[model].graph)));
    ASSERT_DONE(clean_in_place(model, "new", 0, 0));
    ck_assert(!same_files(in("old", MODELS[model].weights), in("new", MODELS[model].weights)));
    ck_assert_int_ge(plan.calls, 10);
    return plan.calls;
}

START_TEST(a_failed_write_changes_nothing)
{
    enum { BACKUPS_REMOVED = 2 };
    for (long at = rehearse(_i) - BACKUPS_REMOVED; at; at--) {
        ASSERT_EXIT(clean_in_place(_i, "work", at, 0), 1, strerror(ENOSPC));
        ck_assert_str_eq(listing("work"), listing("old"));
        ck_assert(same_model(_i, "work", "old"));
    }
}
END_TEST

START_TEST(a_failed_write_of_many_files_leaves_none)
{
    static const char *const COMMANDS[][10] = {
        {"passforge", "decompose", EXAMPLE, "--parts", "2", "--capture", "-o", "out/parts"},
        {"passforge", "convert", CASES "/conv_norm_reshape_pir", "-o", "out/sample/model.py"},
        {"passforge", "run", EXAMPLE, "--output-dir", "out/results"},
        {"passforge", "draw", EXAMPLE, "-o", "out/graph.dot"},
        {"passforge", "new-plugin", "mine", "-o", "out/mine"},
    };
    for (size_t i = 0; i < PF_COUNT(COMMANDS); i++) {
        outcome done;
        long at = 1;
        for (; (done = run_with_faults(COMMANDS[i], at, 0)).status; at += 1 + at / 16) {
            ASSERT_EXIT(done, 1, strerror(ENOSPC));
            ck_assert_msg(!exists("out"), "%s left %s", COMMANDS[i][1], listing("out"));
        }
        ck_assert_msg(at > plan.calls, "%s overlooked failure %ld", COMMANDS[i][1], at);
        ck_assert_int_eq(rename("out", COMMANDS[i][1]), 0);
    }
}
END_TEST

/* Does as the error message says. */
static void recover(const char *folder)
{
    glob_t found;
    ck_assert_int_eq(glob(in(folder, ".*.old"), 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char *name = (char *)text_of("%s", strrchr(found.gl_pathv[i], '/') + 2);
        *strrchr(name, '.') = '\0';
        *strrchr(name, '.') = '\0';
        ck_assert_int_eq(rename(found.gl_pathv[i], in(folder, name)), 0);
    }
    globfree(&found);
}

/* Returns whether the process lived long enough to be killed. */
static bool survives_kill(int model, long fail_at, long kill_at)
{
    const char *folder = text_of("work_%ld_%ld", fail_at, kill_at);
    int status;
    pid_t child = fork();
    if (child == 0) {
        clean_in_place(model, folder, fail_at, kill_at);
        _exit(0);
    }
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert(!status || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
    if (!exists(in(folder, MODELS[model].graph))) {
        ASSERT_EXIT(PASSFORGE("inspect", folder), 1, "rename each .NAME.NUMBER.old to NAME");
        recover(folder);
    }
    ck_assert_msg(same_model(model, folder, "old") || same_model(model, folder, "new"), "%s is mixed",
                  folder);
    return status != 0;
}

START_TEST(a_kill_leaves_the_old_model_or_the_new)
{
    enum { LAST_CALLS = 6 }; /* the renames, whose failure has the most to undo */
    long calls = rehearse(_i);
    for (long at = 1; at <= calls; at++)
        ck_assert(survives_kill(_i, 0, at));
    for (long fail_at = calls - LAST_CALLS; fail_at <= calls; fail_at++)
        for (long kill_at = fail_at + 1; survives_kill(_i, fail_at, kill_at);)
            kill_at++;
}
END_TEST

static const int ENDING_SIGNALS[] = {SIGINT, SIGTERM, SIGHUP};

/* Returns the child's wait status. */
static int clean_in_child(const char *folder, sighandler_t handler, long kill_at)
{
    int status;
    pid_t child = fork();
    if (child == 0) {
        signal(plan.signal, handler);
        _exit(clean_in_place(0, folder, 0, kill_at).status);
    }
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    return status;
}

START_TEST(an_interrupt_leaves_one_whole_model_and_nothing_hidden)
{
    plan.signal = ENDING_SIGNALS[_i];
    for (long at = rehearse(0) - _i; at > 0; at -= (long)PF_COUNT(ENDING_SIGNALS)) {
        int status = clean_in_child("work", SIG_DFL, at);
        ck_assert(WIFSIGNALED(status) && WTERMSIG(status) == plan.signal);
        ck_assert_str_eq(listing("work"), listing("old"));
        ck_assert(same_model(0, "work", "old") || same_model(0, "work", "new"));
    }
    ck_assert_int_eq(clean_in_child("ignoring", SIG_IGN, 2), 0); /* as under nohup */
    ck_assert(same_model(0, "ignoring", "new"));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_failed_write_changes_nothing, 0, PF_COUNT(MODELS));
    tcase_add_loop_test(tests, an_interrupt_leaves_one_whole_model_and_nothing_hidden, 0,
                        PF_COUNT(ENDING_SIGNALS));
    tcase_add_test(tests, a_failed_write_of_many_files_leaves_none);
    tcase_add_loop_test(tests, a_kill_leaves_the_old_model_or_the_new, 0, PF_COUNT(MODELS));
}
