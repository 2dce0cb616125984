/* The matrices that linear algebra must refuse. test_linalg.py compares its results with Paddle's. */
#include "support/support.h"

static const char *const BAD[][3] = {
    {"[1, 2, 2, 1] : f32[2,2]", "cholesky(%a)", "matrix 0 is not positive definite"},
    {"[1, 0, 0, 1, 1, 2, 2, 4] : f32[2,2,2]", "solve(%a, %a)", "matrix 1 is singular"},
    {"[1, 2, 3, 4, 5, 6] : f32[2,3]", "det(%a)", "the sides of its matrices"},
    {"[1, 2] : f32[2]", "svdvals(%a)", "f32[2] holds no matrix"},
    {"[1, 2, 3, nan] : f32[2,2]", "svdvals(%a)", "matrix 0 is not finite"},
    {"[1, 2, 3, 4] : i32[2,2]", "det(%a)", "it needs floats or complex numbers of one dtype, not i32[2,2]"},
    {"[1, 2, 3, 4] : f32[2,2]", "eigvalsh(%a) {uplo = \"X\"}", "uplo is 'X', not one of: L U"},
};

START_TEST(a_bad_matrix_is_refused)
{
    write_text("m.pfir", text_of("pfir 1\n%%a = weight %s\n%%y = %s\noutput(%%y) {name = \"y\"}\n",
                                 BAD[_i][0], BAD[_i][1]));
    ASSERT_EXIT(PASSFORGE("run", "m.pfir"), 1, BAD[_i][2]);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_bad_matrix_is_refused, 0, PF_COUNT(BAD));
}
