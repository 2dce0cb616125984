/* A plugin that crashes is named, and leaves a way to make it crash again. */
#include "support/support.h"

#include <glob.h>
#include <stdlib.h>
#include <sys/wait.h>

static const char MODEL[] =
    "pfir 1\n%x = input {name = \"x\"} : f32[4]\n%w = constant [1.0, 2.0, 3.0, 4.0]  : "
    "f32[4]\n"
    "%same = assign(%x)\n%sum = add(%same, %w)\n%y = tanh(%sum)\noutput(%y) {name = \"y\"}\n";

/* In a process of its own, where AddressSanitizer leaves crashes to the command. */
static outcome in_shell(const char *line)
{
    int status = system(
        text_of("export TMPDIR=. ASAN_OPTIONS=handle_segv=0:handle_abort=0 PATH='%s':$PATH; (%s) 2>err",
                COMMAND_DIR, line));
    return (outcome){WIFEXITED(status) ? WEXITSTATUS(status) : -1, "", read_text("err")};
}

static const char *left_behind(const char *file)
{
    glob_t found;
    ck_assert_int_eq(glob(text_of("passforge-crash-*/%s", file), 0, NULL, &found), 0);
    ck_assert_uint_eq(found.gl_pathc, 1);
    const char *path = text_of("%s", found.gl_pathv[0]);
    globfree(&found);
    return path;
}

START_TEST(a_pass_leaves_the_graph_as_it_found_it)
{
    static const char *const WAYS[][2] = {
        {"fault", "Segmentation fault"}, {"abort", "Aborted"}, {"recurse", "Segmentation fault"}};
    write_text("m.pfir", MODEL);
    outcome crashed = in_shell(text_of("passforge opt m.pfir -o out.pfir --plugin-path '%s' --passes "
                                       "identity_clean,crash --option crash.by=%s",
                                       PLUGIN_DIR, WAYS[_i][0]));
    ASSERT_EXIT(crashed, 1, "the plugin unruly");
    ASSERT_CONTAINS(crashed.err, text_of("crashed in the pass crash at the op tanh (y): %s", WAYS[_i][1]));
    ck_assert(!exists("out.pfir"));

    const char *saved = read_text(left_behind("model.pfir"));
    ASSERT_CONTAINS(saved, "%sum = add(%x, %w)");
    ASSERT_CONTAINS(saved, "tanh(%sum)");
    ASSERT_EXIT(in_shell(text_of("sh %s", left_behind("again.sh"))), 1,
                text_of("at the op tanh (y): %s", WAYS[_i][1]));
}
END_TEST

START_TEST(a_kernel_is_named_on_any_thread)
{
    write_text(
        "m.pfir",
        "pfir 1\n%x = input {name = \"x\"} : f32[4]\n%y = unruly.crash(%x)\noutput(%y) {name = \"y\"}\n");
    outcome crashed = in_shell(text_of("passforge run m.pfir --threads 3 --plugin-path '%s'", PLUGIN_DIR));
    ASSERT_EXIT(crashed, 1, "the plugin unruly");
    ASSERT_CONTAINS(crashed.err, "crashed at the op unruly.crash (y)");
    ASSERT_EXIT(in_shell(text_of("sh %s", left_behind("again.sh"))), 1, "crashed at the op unruly.crash (y)");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_pass_leaves_the_graph_as_it_found_it, 0, 3);
    tcase_add_test(tests, a_kernel_is_named_on_any_thread);
}
