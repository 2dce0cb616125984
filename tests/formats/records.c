/* What the writers keep: every byte of an untouched graph, and the record of every op that no pass edited. */
#include "support/support.h"

static const char *const GRAPHS[] = {
    EXAMPLE "/model.pdmodel",
    CASES "/array_collect_legacy/model.pdmodel",
    CASES "/copy_then_mutated_legacy/model.pdmodel",
    CASES "/if_without_else_legacy/model.pdmodel",
    CASES "/nested_while_legacy/model.pdmodel",
    CASES "/while_captured_weights_legacy/model.pdmodel",
    CASES "/conv_norm_reshape_pir/model.json",
    CASES "/copy_then_mutated_pir/model.json",
    CASES "/nested_while_pir/model.json",
    CASES "/while_captured_weights_pir/model.json",
    CASES "/if_without_else_pir/model.json",
    CASES "/array_collect_pir/model.json",
};

static const char *output_for(const char *graph)
{
    return text_of("out%s", strrchr(graph, '.'));
}

static const char *beside(const char *graph, const char *name)
{
    return text_of("%.*s/%s", (int)(strrchr(graph, '/') - graph), graph, name);
}

START_TEST(untouched_is_byte_for_byte)
{
    ASSERT_DONE(PASSFORGE("opt", GRAPHS[_i], "-o", output_for(GRAPHS[_i]), "--passes", "toposort"));
    ck_assert(same_files(GRAPHS[_i], output_for(GRAPHS[_i])));
    const char *weights = beside(GRAPHS[_i], "model.pdiparams");
    ck_assert(exists(weights) ? same_files(weights, "out.pdiparams") : !exists("out.pdiparams"));
}
END_TEST

static size_t take_varint(pf_bytes *rest)
{
    size_t number = 0;
    for (unsigned shift = 0, byte = 0x80; byte & 0x80; shift += 7, rest->len--) {
        byte = *(const uint8_t *)rest->at;
        number |= (size_t)(byte & 0x7F) << shift;
        rest->at = (const char *)rest->at + 1;
    }
    return number;
}

/* The next field of that number in a protobuf message, or none. */
static pf_bytes next_field(pf_bytes *message, size_t number)
{
    while (message->len) {
        size_t key = take_varint(message), value = take_varint(message);
        pf_bytes field = {message->at, (key & 7) == 2 ? value : 0};
        *message = (pf_bytes){(const char *)message->at + field.len, message->len - field.len};
        if (key >> 3 == number)
            return field;
    }
    return (pf_bytes){0};
}

static int lost_legacy_records(pf_bytes before, pf_bytes after)
{
    int lost = 0;
    for (pf_bytes block; (block = next_field(&before, 1)).at;)
        for (pf_bytes op; (op = next_field(&block, 4)).at;)
            lost += !memmem(after.at, after.len, op.at, op.len);
    return lost;
}

/* An op that holds regions is passed over, and the ops inside it are looked for. */
static int lost_pir_records(const char *before, const char *after)
{
    int lost = 0;
    for (const char *op = before; (op = strstr(op + 1, "\",\"A\":["));) {
        const char *start = op, *end;
        while (*start != '{')
            start--;
        json_error_t read;
        json_t *record = json_loads(start, JSON_DISABLE_EOF_CHECK, &read);
        end = start + read.position;
        lost += !json_object_get(record, "regions") &&
                !memmem(after, strlen(after), start, (size_t)(end - start));
        json_decref(record);
    }
    return lost;
}

static int lost_records(const char *before, const char *after)
{
    return strstr(before, ".json") ? lost_pir_records(read_text(before), read_text(after))
                                   : lost_legacy_records(read_bytes(before), read_bytes(after));
}

/* The last two graphs change an outer value in place in a block, which is written as a result instead. */
START_TEST(an_edit_elsewhere_keeps_every_record)
{
    pf_load(host, GRAPHS[_i], NULL);
    pf_set_attr(host, pf_root(host), pf_bool_attr("edited", true));
    pf_save(host, output_for(GRAPHS[_i]));
    ASSERT_NO_ERROR();
    ck_assert_int_eq(lost_records(GRAPHS[_i], output_for(GRAPHS[_i])), 0);
}
END_TEST

START_TEST(editing_one_op_changes_one_record)
{
    const char *graph = _i ? CASES "/conv_norm_reshape_pir/model.json" : EXAMPLE "/model.pdmodel";
    pf_load(host, graph, NULL);
    pf_op norm = pf_first_op(host, pf_body(host));
    while (!pf_op_is(host, norm, "batch_norm"))
        norm = pf_next_op(host, norm);
    pf_set_attr(host, norm, pf_float_attr("epsilon", 0.0009765625));
    pf_save(host, output_for(graph));
    ASSERT_NO_ERROR();
    ck_assert_int_eq(lost_records(graph, output_for(graph)), 1);
    pf_load(host, output_for(graph), NULL);
    ASSERT_CONTAINS(graph_text(), "epsilon = 0.0009765625");
}
END_TEST

/* Opaque ops hold their records as attributes, so equal text means that they came through whole. */
START_TEST(the_text_form_keeps_opaque_ops)
{
    const char *graph = _i ? "custom.json" : "custom.pdmodel";
    pf_bytes file =
        read_bytes(_i ? CASES "/array_collect_pir/model.json" : CASES "/array_collect_legacy/model.pdmodel");
    for (char *known; (known = memmem(file.at, file.len, "less_than", strlen("less_than")));)
        *known = 'm';
    write_bytes(graph, file.at, file.len);
    ASSERT_DONE(PASSFORGE("opt", graph, "-o", "text.pfir", "--passes", ""));
    ASSERT_DONE(PASSFORGE("opt", "text.pfir", "-o", output_for(graph), "--passes", ""));
    const char *before = strstr(PASSFORGE("inspect", graph).out, "cannot run");
    ck_assert_str_eq(strstr(PASSFORGE("inspect", output_for(graph)).out, "cannot run"), before);
    ASSERT_EXIT(PASSFORGE("opt", graph, "-o", _i ? "other.pdmodel" : "other.json"), 1,
                "mess_than (2): no plugin defines it");
}
END_TEST

static const char *const RUNNABLE[] = {"conv_norm_reshape_pir",     "if_without_else_legacy",
                                       "if_without_else_pir",       "nested_while_legacy",
                                       "nested_while_pir",          "while_captured_weights_legacy",
                                       "while_captured_weights_pir"};

static void assert_runs_as_paddle(const char *model, const char *folder)
{
    json_t *description = json_load_file(text_of("%s/case.json", folder), 0, NULL), *run, *file;
    size_t i, j;
    const char *name;
    json_array_foreach(json_object_get(description, "runs"), i, run) {
        const char *words[32] = {"passforge", "run", model, "--output-dir", "results"};
        size_t count = 5;
        json_object_foreach(json_object_get(run, "inputs"), name, file) {
            words[count++] = "--input";
            words[count++] = text_of("%s=%s/%s", name, folder, json_string_value(file));
        }
        ASSERT_DONE(run_words(words));
        json_array_foreach(json_object_get(run, "outputs"), j, file)
            assert_npy_close(text_of("results/output_%zu.npy", j),
                             text_of("%s/%s", folder, json_string_value(file)));
    }
    ck_assert_uint_gt(i, 0);
    json_decref(description);
}

START_TEST(meaning_survives_either_writer)
{
    const char *folder = text_of(CASES "/%s", RUNNABLE[_i]);
    assert_runs_as_paddle(folder, folder);
    ASSERT_DONE(PASSFORGE("opt", folder, "-o", "a.pdmodel"));
    assert_runs_as_paddle("a.pdmodel", folder);
    ASSERT_DONE(PASSFORGE("opt", folder, "-o", "b.json"));
    assert_runs_as_paddle("b.json", folder);
}
END_TEST

START_TEST(the_same_input_gives_the_same_bytes)
{
    const char *out = output_for(GRAPHS[_i]);
    ASSERT_DONE(PASSFORGE("opt", GRAPHS[_i], "-o", out));
    ASSERT_DONE(PASSFORGE("opt", GRAPHS[_i], "-o", text_of("again/%s", out)));
    ck_assert(same_files(out, text_of("again/%s", out)));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, untouched_is_byte_for_byte, 0, PF_COUNT(GRAPHS));
    tcase_add_loop_test(tests, an_edit_elsewhere_keeps_every_record, 0, PF_COUNT(GRAPHS) - 2);
    tcase_add_loop_test(tests, editing_one_op_changes_one_record, 0, 2);
    tcase_add_loop_test(tests, the_text_form_keeps_opaque_ops, 0, 2);
    tcase_add_loop_test(tests, meaning_survives_either_writer, 0, PF_COUNT(RUNNABLE));
    tcase_add_loop_test(tests, the_same_input_gives_the_same_bytes, 0, PF_COUNT(GRAPHS));
}
