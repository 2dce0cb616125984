/* The `passforge` command: opens a host, and hands the arguments to a built-in command or a plugin's. */
#include "base/api.h"
#include "base/json.h"
#include "base/suggest.h"
#include "base/system.h"
#include "cli/cli.h"
#include "cli/crash.h"
#include "io/io.h"
#include "ir/handles.h"
#include "plugin/registry.h"

#include <pf_host.h>

static const command *const COMMANDS[] = {&OPT_COMMAND,    &CONVERT_COMMAND, &RUN_COMMAND,     &BENCH_COMMAND,
                                          &VERIFY_COMMAND, &INSPECT_COMMAND, &PLUGINS_COMMAND, &OPS_COMMAND};

static void print_overview(pf_ctx *cx, FILE *out)
{
    const registry *known = host(cx)->registry;
    fputs("Usage: passforge COMMAND ...\n\nCleans, converts, checks and runs PaddlePaddle models.\n\n", out);
    for (size_t i = 0; i < PF_COUNT(COMMANDS); i++)
        pf_say(out, "  %-10s %s", COMMANDS[i]->name, COMMANDS[i]->summary);
    for (size_t i = 0; i < known->registrations[KIND_COMMAND].len; i++) {
        const registration *added = known->registrations[KIND_COMMAND].at[i];
        if (!added->owner->rejection)
            pf_say(out, "  %-10s %s", added->name, string_member(cx, added->entry, "summary", ""));
    }
    fputs("\nA MODEL is a graph file, a path prefix or a folder. `passforge COMMAND --help` says more.\n"
          "Exit status: 0 done, 1 failed, 2 wrong usage, 3 a comparison was inconclusive.\n",
          out);
}

static int run_built_in(pf_ctx *cx, const command *chosen, int argc, char **argv)
{
    request asked = {0};
    host(cx)->maps_in_place = true; /* a plugin's command may be a server, so it gets copies */
    pf_status parsed = parse_request(cx, chosen, argc, argv, &asked);
    return parsed == PF_OK ? chosen->run(cx, &asked) : parsed == PF_SKIPPED ? PF_EXIT_DONE : PF_EXIT_USAGE;
}

static int dispatch(pf_ctx *cx, int argc, char **argv)
{
    const registry *known = host(cx)->registry;
    if (argc == 0 || strcmp(argv[0], "--help") == 0 || strcmp(argv[0], "-h") == 0 ||
        strcmp(argv[0], "help") == 0) {
        print_overview(cx, argc ? stdout : stderr);
        return argc ? PF_EXIT_DONE : PF_EXIT_USAGE;
    }
    if (strcmp(argv[0], "--version") == 0) {
        printf("passforge %s (plugin ABI %d.%d)\n", PF_VERSION, PF_ABI_MAJOR, PF_ABI_MINOR);
        return PF_EXIT_DONE;
    }
    suggestion best = {.typed = argv[0]};
    for (size_t i = 0; i < PF_COUNT(COMMANDS); i++) {
        if (strcmp(argv[0], COMMANDS[i]->name) == 0)
            return run_built_in(cx, COMMANDS[i], argc, argv);
        suggestion_offer(&best, COMMANDS[i]->name);
    }
    if (find_registration(cx, KIND_COMMAND, argv[0])) {
        const registration *added = open_registration(cx, KIND_COMMAND, argv[0]);
        swap_user_data(cx, added ? added->user_data : NULL);
        return added ? added->command(cx, argc, argv) : PF_EXIT_FAILED;
    }
    for (size_t i = 0; i < known->registrations[KIND_COMMAND].len; i++)
        suggestion_offer(&best, known->registrations[KIND_COMMAND].at[i]->name);
    fail_unknown(cx, "command", &best);
    name_rejected_plugins(cx);
    return PF_EXIT_USAGE;
}

/* --plugin-path may stand anywhere, since it decides which commands there are. Returns how many words are
 * left. */
static int take_plugin_paths(int argc, char **argv, char **rest, const char **folders, size_t *count)
{
    static const char JOINED[] = "--plugin-path=";
    int left = 0;
    for (int i = 1; i < argc; i++)
        if (strncmp(argv[i], JOINED, strlen(JOINED)) == 0)
            folders[(*count)++] = argv[i] + strlen(JOINED);
        else if (strcmp(argv[i], "--plugin-path") != 0)
            rest[left++] = argv[i];
        else if (++i < argc)
            folders[(*count)++] = argv[i];
        else
            return -1;
    return left;
}

static int run_host(pf_words typed, int argc, char **argv, const char **folders, size_t folder_count)
{
    pf_ctx *cx = pf_host_open(folders, folder_count);
    if (!cx) {
        pf_say(stderr, "passforge: out of memory");
        return PF_EXIT_FAILED;
    }
    bool watches = watch_for_crashes(cx, typed);
    int status = PF_EXIT_USAGE;
    if (argc < 0)
        pf_fail(cx, "--plugin-path needs DIR");
    else
        status = pf_check(cx) ? PF_EXIT_FAILED : dispatch(cx, argc, argv);
    if (watches)
        stop_watching();
    abandon_files(cx);
    blame_changed_files(cx);
    if (fflush(stdout) != 0 || ferror(stdout))
        pf_fail(cx, "cannot write to standard output");
    if (pf_check(cx)) {
        status = host(cx)->out_of_memory ? PF_EXIT_FAILED : status;
        pf_say(stderr, "passforge: %s%s", pf_host_error(cx), status == PF_EXIT_USAGE ? "\nTry --help." : "");
        status = status == PF_EXIT_USAGE ? PF_EXIT_USAGE : PF_EXIT_FAILED;
    }
    pf_host_close(cx);
    return status;
}

int pf_host_main(int argc, char **argv)
{
    char **rest = calloc((size_t)argc + 1, sizeof *rest);
    const char **folders = calloc((size_t)argc + 1, sizeof *folders);
    int status = PF_EXIT_FAILED;
    locale_t own = use_c_locale();
    if (rest && folders) {
        size_t folder_count = 0;
        int left = take_plugin_paths(argc, argv, rest, folders, &folder_count);
        status = run_host((pf_words){(const char **)argv, (size_t)argc}, left, rest, folders, folder_count);
    } else {
        pf_say(stderr, "passforge: out of memory");
    }
    free(rest);
    free(folders);
    uselocale(own);
    return status;
}

/* The command's own folders come first, as they do before those of the environment. */
int sdk_run_command(pf_ctx *cx, pf_words words)
{
    pf_words folders = pf_plugin_folders(cx);
    const char **argv = pf_alloc(cx, 1 + words.len + folders.len, sizeof *argv);
    if (!argv)
        return PF_EXIT_FAILED;
    argv[0] = "passforge";
    for (size_t i = 0; i < words.len + folders.len; i++)
        argv[1 + i] =
            i < words.len ? words.at[i] : pf_text(cx, "--plugin-path=%s", folders.at[i - words.len]);
    return pf_check(cx) ? PF_EXIT_FAILED : pf_host_main((int)(1 + words.len + folders.len), (char **)argv);
}
