/* What goes wrong on the way from a download to a folder is named, with the file and what to do. */
#include "support/support.h"

#include <stdlib.h>
#include <sys/stat.h>

#define PIR CASES "/conv_norm_reshape_pir"
#define BYTES(text)            \
    {                          \
        text, sizeof(text) - 1 \
    }

static const struct {
    const char *folder, *graph;
} MODELS[] = {{EXAMPLE, "model.pdmodel"}, {PIR, "model.json"}};

static const char *graph, *weights = "m/model.pdiparams";

static void copy_model(size_t index)
{
    mkdir("m", 0700);
    graph = text_of("m/%s", MODELS[index].graph);
    copy_file(text_of("%s/%s", MODELS[index].folder, MODELS[index].graph), graph);
    copy_file(text_of("%s/model.pdiparams", MODELS[index].folder), weights);
}

/* However the model is named. */
static void assert_refused(const char *file, const char *cause)
{
    const char *names[] = {graph, "m", "m/model"};
    for (size_t i = 0; i < PF_COUNT(names); i++) {
        outcome refused = PASSFORGE("run", names[i]);
        ASSERT_EXIT(refused, 1, text_of("%s: ", file));
        ASSERT_CONTAINS(refused.err, cause);
    }
}

static const struct {
    pf_bytes content;
    const char *cause;
} IMPOSTORS[] = {
    {BYTES(""), "the file is empty"},
    {BYTES("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n"), "git lfs pull"},
    {BYTES("\r\n<!DOCTYPE html>\n<title>Sign in</title>"), "this is a web page"},
    {BYTES("<?xml version=\"1.0\"?><Error>NoSuchKey</Error>"), "this is a web page"},
    {BYTES("{\"code\": 404, \"message\": \"no such key\"}\n"),
     "error message ({\"code\": 404, \"message\": \"no such key\"})"},
    {BYTES("404: Not Found"), "server's error message"},
    {BYTES("\x1F\x8B\x08\0\0\0"), "gzip archive; unpack it first"},
    {BYTES("PK\x03\x04\x14\0"), "zip archive; unpack it first"},
    {BYTES("\x80\x04\x95\x10\0\0"), "training checkpoint"},
    {BYTES("\xFF\xFE{\0\"\0"), "UTF-16"},
    {BYTES("\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"), "only zeros"},
};

START_TEST(something_else_in_a_files_place_is_named)
{
    for (int i = 0; i < 4; i++) {
        copy_model(i / 2);
        write_bytes(i % 2 ? graph : weights, IMPOSTORS[_i].content.at, IMPOSTORS[_i].content.len);
        assert_refused(i % 2 ? graph : weights, IMPOSTORS[_i].cause);
        remove(graph);
    }
}
END_TEST

START_TEST(an_archive_is_to_be_unpacked)
{
    mkdir("download", 0700);
    ck_assert_int_eq(system("tar -cf download/det_infer.tar -C '" EXAMPLE "' ."), 0);
    ASSERT_EXIT(PASSFORGE("run", "download/det_infer.tar"), 1,
                "det_infer.tar: this is a tar archive; unpack it first");
    ASSERT_EXIT(PASSFORGE("run", "download"), 1, "det_infer.tar: this is a tar archive; unpack it first");
    ASSERT_EXIT(PASSFORGE("run", "download/det_infer"), 1,
                "det_infer.tar: this is a tar archive; unpack it first");
}
END_TEST

START_TEST(swapped_files_are_named)
{
    copy_model(_i);
    ASSERT_EXIT(PASSFORGE("run", weights, "--params", graph), 1,
                text_of("the two are swapped, since %s is a graph", graph));
    ASSERT_EXIT(PASSFORGE("run", weights), 1, text_of("did you mean %s?", graph));
    ASSERT_EXIT(PASSFORGE("run", graph, "--params", graph), 1, "this is a graph, not its weights");
    ck_assert(rename(graph, "aside") == 0 && rename(weights, graph) == 0 && rename("aside", weights) == 0);
    ASSERT_EXIT(PASSFORGE("run", graph), 1, text_of("%s is one; are their names swapped?", weights));
    ASSERT_EXIT(PASSFORGE("run", "m"), 1, "this is a graph, not its weights; are the two swapped?");
}
END_TEST

static void convert_newlines(const char *path)
{
    pf_bytes sound = read_bytes(path);
    char *converted = pf_alloc(host, 2, sound.len), *end = converted;
    for (const char *at = sound.at; at < (const char *)sound.at + sound.len; *end++ = *at++)
        if (*at == '\n')
            *end++ = '\r';
    write_bytes(path, converted, (size_t)(end - converted));
}

START_TEST(a_transfer_as_text_is_named)
{
    copy_model(0);
    convert_newlines(_i ? graph : weights);
    assert_refused(_i ? graph : weights, "line endings were converted");
}
END_TEST

START_TEST(a_download_that_stopped_is_named)
{
    copy_model(_i / 4);
    const char *file = _i % 2 ? graph : weights;
    pf_bytes whole = read_bytes(file);
    bool preallocated = _i / 2 % 2;
    memset((char *)whole.at + whole.len / 4, 0, whole.len - whole.len / 4);
    write_bytes(file, whole.at, preallocated ? whole.len : whole.len / 4);
    assert_refused(file, preallocated ? "bytes are zeros, as after a download that stopped" : "cut short");
}
END_TEST

START_TEST(missing_weights_are_named)
{
    copy_model(_i);
    remove(weights);
    assert_refused(graph, "no weight file was found; name it with --params");
}
END_TEST

// clang-format off
static const char *const IMPOSSIBLE[][2] = {
    {"%y = relu(%nowhere)", "nowhere"},
    {"%a = add(%x, %y)\n%y = relu(%a)", "cycle"},
    {"%s = constant [-2, -2] : i64[2]\n%y = reshape(%x, %s)", "reshape (y)"},
    {"%y = input {name = \"z\"} : f32[4294967296,4294967296]", "is too large"},
    {"%y = input {name = \"z\"} : f32[1,1,1,1,1,1,1,1,1,1,1]", "a rank is above 10"},
};
// clang-format on

START_TEST(an_impossible_graph_is_named)
{
    write_text("m.pfir",
               text_of("pfir 1\n%%x = input {name = \"x\"} : f32[4]\n%s\noutput(%%y) {name = \"y\"}\n",
                       IMPOSSIBLE[_i][0]));
    outcome refused = PASSFORGE("run", "m.pfir");
    ASSERT_EXIT(refused, 1, "m.pfir: ");
    ASSERT_CONTAINS(refused.err, IMPOSSIBLE[_i][1]);
}
END_TEST

static const struct {
    pf_bytes content;
    const char *cause;
} HAND_WRITTEN[] = {
    {BYTES("{\n  // the version\n  \"pipeline\": 1}"), "line 2, column 3: JSON has no comments"},
    {BYTES("{\"pipeline\": 1,\n \"steps\": [\"toposort\", \n]}"),
     "line 3, column 1: JSON allows no comma before"},
    {BYTES("\xFF\xFE{\0}\0"), "UTF-16"},
};

START_TEST(slips_in_hand_written_json_are_named)
{
    write_bytes("p.json", HAND_WRITTEN[_i].content.at, HAND_WRITTEN[_i].content.len);
    ASSERT_EXIT(PASSFORGE("opt", EXAMPLE, "-o", "out.pfir", "--pipeline", "./p.json"), 1,
                HAND_WRITTEN[_i].cause);
}
END_TEST

START_TEST(files_saved_by_another_editor_are_read)
{
    copy_model(1);
    json_t *model = json_load_file(graph, 0, NULL);
    char *sorted = json_dumps(model, JSON_INDENT(1) | JSON_SORT_KEYS);
    write_text(graph, text_of("\xEF\xBB\xBF%s", sorted));
    free(sorted);
    json_decref(model);
    write_text("p.json", "\xEF\xBB\xBF{\n\t\"steps\": [\"toposort\"],\n\t\"pipeline\": 1\n}\n");
    convert_newlines(graph);
    convert_newlines("p.json");
    ASSERT_DONE(PASSFORGE("opt", graph, "--pipeline", "./p.json", "-o", "文 本.PFIR"));
    write_text("文 本.PFIR", text_of("\xEF\xBB\xBF%s", read_text("文 本.PFIR")));
    convert_newlines("文 本.PFIR");
    ASSERT_DONE(PASSFORGE("verify", PIR, "文 本.PFIR"));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, something_else_in_a_files_place_is_named, 0, PF_COUNT(IMPOSTORS));
    tcase_add_test(tests, an_archive_is_to_be_unpacked);
    tcase_add_loop_test(tests, swapped_files_are_named, 0, PF_COUNT(MODELS));
    tcase_add_loop_test(tests, a_transfer_as_text_is_named, 0, 2);
    tcase_add_loop_test(tests, a_download_that_stopped_is_named, 0, 4 * PF_COUNT(MODELS));
    tcase_add_loop_test(tests, missing_weights_are_named, 0, PF_COUNT(MODELS));
    tcase_add_loop_test(tests, an_impossible_graph_is_named, 0, PF_COUNT(IMPOSSIBLE));
    tcase_add_loop_test(tests, slips_in_hand_written_json_are_named, 0, PF_COUNT(HAND_WRITTEN));
    tcase_add_test(tests, files_saved_by_another_editor_are_read);
}
