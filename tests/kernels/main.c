/* Runs the kernel tests on the instruction set that the command line names. */
#include <stdio.h>
#include <string.h>

#include "harness.h"

enum { SKIPPED = 77 };

extern const pfk_isa pfk_isa_portable16;

static const struct {
    const char *name;
    void (*add_tests)(TCase *tests);
} families[] = {
    {"attention", add_attention_tests},
    {"bf16", add_bf16_tests},
    {"chain", add_chain_tests},
    {"conv", add_conv_tests},
    {"cpu", add_cpu_tests},
    {"decoders", add_decoder_tests},
    {"elementwise", add_elementwise_tests},
    {"int8", add_int8_tests},
    {"matmul", add_matmul_tests},
    {"move", add_move_tests},
    {"normalize", add_normalize_tests},
    {"pool", add_pool_tests},
    {"resize", add_resize_tests},
    {"interpreter", add_interpreter_tests},
};

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: %s baseline|avx2|avx512|portable16\n", argv[0]);
        return 2;
    }
    isa_under_test = strcmp(argv[1], "portable16") == 0 ? &pfk_isa_portable16 : pfk_isa_find(argv[1]);
    if (!isa_under_test) {
        printf("skipped: this processor has no %s\n", argv[1]);
        return SKIPPED;
    }

    Suite *suite = suite_create(argv[1]);
    for (size_t i = 0; i < COUNT(families); i++) {
        TCase *tests = tcase_create(families[i].name);
        tcase_add_checked_fixture(tests, NULL, release_buffers);
        families[i].add_tests(tests);
        suite_add_tcase(suite, tests);
    }
    SRunner *runner = srunner_create(suite);
    srunner_set_fork_status(runner, CK_NOFORK); /* thousands of forks are slow under a sanitizer */
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed > 0;
}
