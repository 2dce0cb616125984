/* What `passforge new-plugin` writes and refuses. tests/outside builds the projects. */
#include "support/support.h"

#include <sys/stat.h>

START_TEST(the_project_has_the_name_throughout)
{
    outcome done = PASSFORGE("new-plugin", "npu2", "-o", "deep/er", "--kind", "device", "--json");
    ASSERT_EXIT(done, 0, "cd deep/er");
    ck_assert_str_eq(listing("deep/er"), "CMakeLists.txt README.md cases npu2.c plugin.json");
    json_t *files = json_object_get(json_printed(done), "files");
    ck_assert_uint_eq(json_array_size(files), 5);
    for (size_t i = 0; i < json_array_size(files); i++) {
        const char *text = read_text(json_string_value(json_array_get(files, i)));
        ASSERT_CONTAINS(text, "npu2");
        ck_assert(!strstr(text, "my_plugin") && !strstr(text, "@PREFIX@"));
    }
}
END_TEST

START_TEST(nothing_is_overwritten)
{
    mkdir("mine", 0700);
    write_text("mine/plugin.json", "precious");
    ASSERT_EXIT(PASSFORGE("new-plugin", "mine", "-o", "mine"), 1, "mine/plugin.json exists");
    ck_assert_str_eq(listing("mine"), "plugin.json");
    ck_assert_str_eq(read_text("mine/plugin.json"), "precious");
    ASSERT_EXIT(PASSFORGE("new-plugin", "mine", "-o", "mine/plugin.json"), 1, "mine/plugin.json");
}
END_TEST

START_TEST(bad_names_and_kinds_are_refused)
{
    const char *names[] = {"", "My", "2d", "a-b", "../up", "a b", "a\"", text_of("a%064d", 0)};
    for (size_t i = 0; i < PF_COUNT(names); i++)
        ASSERT_EXIT(PASSFORGE("new-plugin", names[i], "-o", "mine"), 2, "a plugin's name is");
    ASSERT_EXIT(PASSFORGE("new-plugin", "test", "-o", "mine"), 2, "reserved");
    ASSERT_EXIT(PASSFORGE("new-plugin", "toposort", "-o", "mine"), 1, "would hide it");
    ASSERT_EXIT(PASSFORGE("new-plugin", "mine", "-o", "mine", "--kind", "devise"), 2, "device");
    ASSERT_EXIT(PASSFORGE("new-plugin", "mine"), 2, "-o DIR");
    ck_assert(!exists("mine"));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_project_has_the_name_throughout);
    tcase_add_test(tests, nothing_is_overwritten);
    tcase_add_test(tests, bad_names_and_kinds_are_refused);
}
