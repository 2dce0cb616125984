/* A write never changes what another graph computes. */
#include "support/support.h"

#include <stdlib.h>

/* `opt` folds the factor into the weights, so it writes other weights of the same shape. */
#define SCALED_PRODUCT                                                                    \
    "%x = input {name = \"x\"} : f32[1,2]\n%w = weight [1.0, 2.0, 3.0, 4.0] : f32[2,2]\n" \
    "%ten = constant [10.0] : f32[]\n%p = matmul(%x, %w)\n%y = scale(%p, %ten)\noutput(%y) {name = \"y\"}\n"

static void make_sources(void)
{
    write_text("source.pfir", "pfir 1\n" SCALED_PRODUCT);
    write_text("separate.pfir", "pfir 1 {weight_file = \"\"}\n" SCALED_PRODUCT);
    write_text("bare.pfir", "pfir 1\n%x = input {name = \"x\"} : f32[1,2]\n%w = weight : f32[2,2]\n"
                            "%y = matmul(%x, %w)\noutput(%y) {name = \"y\"}\n");
    write_text("plain.pfir",
               "pfir 1\n%x = input {name = \"x\"} : f32[1,2]\n%y = relu(%x)\noutput(%y) {name = \"y\"}\n");
}

/* Runs a line of the shell, in which `convert` and `opt` take an input and an output. */
static void shell(const char *line)
{
    /* NOLINTNEXTLINE(cert-env33-c) */
    ck_assert_msg(
        system(text_of("set -e; convert() { pf convert \"$@\"; }; opt() { pf opt \"$@\"; }\n"
                       "pf() { c=$1 i=$2 o=$3; shift 3; '%s/passforge' $c $i -o $o \"$@\" 2>>log; }\n%s",
                       COMMAND_DIR, line)) == 0,
        "%s: %s", line, exists("log") ? read_text("log") : "");
}

static void assert_computes_the_product(const char *path)
{
    pf_model *model = pf_model_load(path, NULL);
    pf_tensor x = {pf_tensor_type(PF_F32, 2, (int64_t[]){1, 2}), (float[]){1, 1}}, y;
    ck_assert_msg(pf_model_run(model, &x, 1, &y, 1) == PF_OK, "%s", pf_model_error(model));
    ASSERT_FLOATS(y, 40, 60);
    pf_model_close(model);
}

static const struct {
    const char *set_up, *input, *output, *message;
} REFUSED[] = {
    {"convert source.pfir d/m.pdmodel", "source.pfir", "d/m.json",
     "change d/m.pdiparams, which d/m.pdmodel needs"},
    {"convert source.pfir d/m.json", "source.pfir", "d/m.pdmodel",
     "change d/m.pdiparams, which d/m.json needs"},
    {"convert source.pfir d/m.json; convert d/m.json d/m.pdmodel", "d/m.json", "d/m.json",
     "d/m.pdmodel needs"},
    {"convert source.pfir d/m.json; ln -s d e", "source.pfir", "e/../d/./m.pdmodel", "m.json needs"},
    {"convert source.pfir d/m.json; mv d/m.json d/m", "source.pfir", "d/m.json", "which d/m needs"},
    {"convert source.pfir d/m.json; truncate -s 300 d/m.json", "source.pfir", "d/m.pdmodel",
     "d/m.json needs"},
    /* The new graph has no weights, or no values for them. */
    {"convert source.pfir d/m.json; convert d/m.json d/m.pdmodel", "plain.pfir", "d/m.pdmodel",
     "remove d/m.pdiparams, which d/m.json needs"},
    {"convert source.pfir d/m.json", "bare.pfir", "d/m.pdmodel", "remove d/m.pdiparams"},
    {"convert source.pfir d/__model__", "bare.pfir", "d/m.json", "would take d/__params__"},
    {"convert separate.pfir d/__model__", "bare.pfir", "d/m.json", "would take d/w"},
    /* The old one has none. */
    {"convert bare.pfir d/m.json", "source.pfir", "d/m.pdmodel",
     "create d/m.pdiparams, which d/m.json would take"},
    {"convert bare.pfir d/m.json", "source.pfir", "d/__model__", "create d/__params__"},
    {"convert bare.pfir d/m.json", "separate.pfir", "d/__model__", "create d/w"},
    /* Folders, and fallback names. */
    {"convert source.pfir d/__model__", "source.pfir", "d/__model__.json",
     "d/__params__, which d/__model__ needs"},
    {"convert separate.pfir d/__model__", "source.pfir", "d/__model__.json", "create d/__params__"},
    {"convert separate.pfir d/__model__.json", "separate.pfir", "d/__model__", "change d/w"},
    {"convert source.pfir d/__model__", "separate.pfir", "d/__model__.json", "remove d/__params__"},
    {"convert source.pfir d/m.json; mv d/m.pdiparams d/params", "source.pfir", "d/m.pdmodel",
     "create d/m.pdiparams"},
    {"convert source.pfir d/m.json; mv d/m.pdiparams d/params", "source.pfir", "d/__model__",
     "create d/__params__"},
    {"convert source.pfir d/m.json; mv d/m.pdiparams d/__params__", "source.pfir", "d/__model__",
     "d/m.json needs"},
    /* Letter case. */
    {"convert source.pfir d/m.JSON", "source.pfir", "d/m.json", "which d/m.JSON needs"},
    {"convert source.pfir d/M.PDMODEL; mv d/M.pdiparams d/M.PDIPARAMS", "source.pfir", "d/M.json",
     "create d/M.pdiparams, which d/M.PDMODEL would take"},
    /* The text form. */
    {"convert source.pfir d/m.pfir; cp d/m.pfir d/copy.pfir", "source.pfir", "d/m.pfir", "d/copy.pfir needs"},
    {"convert source.pfir d/m.pfir; mv d/m.pfir d/kept.txt", "source.pfir", "d/m.pfir", "d/kept.txt needs"},
    {"convert source.pfir d/m.pfir; mv d/m.pfir d/n.pfir; rm d/m.pfweights", "source.pfir", "d/m.pfir",
     "create d/m.pfweights"},
    /* The toolkits' configurations. */
    {"convert source.pfir d/m.json; echo 'mean: 0' >d/inference.yml; echo 'mean: 9' >inference.yml",
     "source.pfir", "d/n.json", "change d/inference.yml, which goes with d/m.json"},
    /* Symbolic links. */
    {"convert source.pfir d/m.json; cp d/m.json d/n.json; ln -s m.pdiparams d/n.pdiparams", "source.pfir",
     "d/m.json", "change d/m.pdiparams, which d/n.json needs"},
    {"convert source.pfir d/m.json; ln -s m.json d/n.json; cp d/m.pdiparams d/n.pdiparams", "source.pfir",
     "d/m.json", "change d/m.json, which d/n.json needs"},
    {"convert source.pfir d/m.json; mkdir e; cp d/m.json e; ln -s ../d/m.pdiparams e", "e/m.json", "d/m.json",
     "which e/m.json needs"},
};

START_TEST(a_write_that_would_change_a_neighbour_is_refused)
{
    make_sources();
    shell(text_of("%s; cp -a d before", REFUSED[_i].set_up));
    ASSERT_EXIT(PASSFORGE("opt", REFUSED[_i].input, "-o", REFUSED[_i].output), 1, REFUSED[_i].message);
    shell("diff -r d before");
}
END_TEST

static const struct {
    const char *steps, *graphs[2];
} ALLOWED[] = {
    {"convert source.pfir d/m.json; convert d/m.json d/m.pdmodel", {"d/m.json", "d/m.pdmodel"}},
    {"convert source.pfir d/__model__; convert d/__model__ d/__model__.json",
     {"d/__model__", "d/__model__.json"}},
    {"convert separate.pfir d/__model__; convert d/__model__ d/__model__.json",
     {"d/__model__", "d/__model__.json"}},
    {"convert source.pfir d/m.json; mv d/m.pdiparams d/params; convert d/m.json d/m.pdmodel",
     {"d/m.json", "d/m.pdmodel"}},
    {"convert source.pfir d/m.json; mv d/m.pdiparams w.bin; convert d/m.json d/m.pdmodel --params w.bin",
     {"d/m.json", "d/m.pdmodel"}},
    {"convert source.pfir d/m.json; opt d/m.json d/m.pfir; opt d/m.json d/m.json", {"d/m.json", "d/m.pfir"}},
    {"convert source.pfir d/m.json; opt d/m.json d/M.json; opt d/m.json d/__model__",
     {"d/m.json", "d/M.json"}},
    {"convert plain.pfir d/m.pdmodel; opt source.pfir d/m.json", {"d/m.json", "d/m.json"}},
    {"convert source.pfir d/m.json; opt plain.pfir d/m.pdmodel", {"d/m.json", "d/m.json"}},
    {"convert source.pfir d/m.json; cp -al d e; opt d/m.json e/m.json", {"d/m.json", "e/m.json"}},
    {"convert source.pfir d/m.json; cp -as \"$PWD/d\" e; opt d/m.json e/m.json", {"d/m.json", "e/m.json"}},
    {"convert source.pfir d/m.json; ln -s m.json d/n.json; ln -s m.pdiparams d/n.pdiparams; opt d/m.json "
     "d/m.json",
     {"d/m.json", "d/n.json"}},
    {"convert source.pfir d/M.JSON; mv d/M.pdiparams d/M.PDIPARAMS; opt d/M.JSON d/M.JSON; test ! -e "
     "d/M.pdiparams",
     {"d/M.JSON", "d/M"}},
    {"echo 'model: source.pfir' >deploy.yaml; convert source.pfir d/m.json; opt source.pfir d/n.json",
     {"d/m.json", "d/n.json"}},
    {"mkdir d; echo notes >d/params; convert source.pfir d/__model__; grep -q notes d/params",
     {"d", "d/__model__"}},
};

START_TEST(a_write_that_harms_nothing_is_allowed)
{
    make_sources();
    shell(ALLOWED[_i].steps);
    assert_computes_the_product(ALLOWED[_i].graphs[0]);
    assert_computes_the_product(ALLOWED[_i].graphs[1]);
}
END_TEST

START_TEST(weights_that_were_named_are_kept)
{
    make_sources();
    shell("convert source.pfir d/m.json; mv d/m.json graph.json");
    ASSERT_EXIT(PASSFORGE("opt", "graph.json", "--params", "d/m.pdiparams", "-o", "d/m.json"), 1,
                "change d/m.pdiparams, which graph.json needs");
}
END_TEST

START_TEST(a_program_is_refused_too)
{
    load_text(SCALED_PRODUCT);
    if (_i)
        pf_begin_files(host);
    pf_save(host, "d/m.pdmodel");
    pf_run_pipeline(host, "default");
    ASSERT_NO_ERROR();
    pf_save(host, "./d/m.json");
    if (_i)
        pf_end_files(host);
    ASSERT_CONTAINS(pf_host_error(host), _i ? "m.pdiparams is being written already" : "m.pdmodel needs");
    pf_host_reset(host);
    if (_i)
        ck_assert(!exists("d"));
    else
        assert_computes_the_product("d/m.pdmodel");
}
END_TEST

START_TEST(parts_do_not_replace_or_remove_a_neighbours_weights)
{
    const char *example = EXAMPLE;
    ASSERT_DONE(PASSFORGE("decompose", example, "--parts", "3", "-o", "d"));
    shell("for part in d/*; do convert $part $part/model.json; done; cp -a d before");
    ASSERT_EXIT(PASSFORGE("decompose", example, "--parts", "2", "-o", "d"), 1, "model.json needs");
    shell("diff -r d before");
}
END_TEST

START_TEST(of_two_writers_at_once_only_one_succeeds)
{
    make_sources();
    shell("for round in 1 2 3 4; do convert source.pfir $round/m.json & opt source.pfir $round/m.pdmodel & "
          "wait; done");
    for (int round = 1; round <= 4; round++)
        assert_computes_the_product(text_of("%d", round)); /* a folder of two graphs would be ambiguous */
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_write_that_would_change_a_neighbour_is_refused, 0, PF_COUNT(REFUSED));
    tcase_add_loop_test(tests, a_write_that_harms_nothing_is_allowed, 0, PF_COUNT(ALLOWED));
    tcase_add_test(tests, weights_that_were_named_are_kept);
    tcase_add_loop_test(tests, a_program_is_refused_too, 0, 2);
    tcase_add_test(tests, parts_do_not_replace_or_remove_a_neighbours_weights);
    tcase_add_test(tests, of_two_writers_at_once_only_one_succeeds);
}
