/* `verify`: each verdict, and the traps that would give the wrong one. */
#include "support/support.h"

#define X "pfir 1\n%x = input {name = \"x\"} : f32[?,64]\n"
#define OUT "\noutput(%y) {name = \"y\"}"
/* Whatever %h holds, the output is next to nothing. */
#define SMOTHER "%one = constant [1] : f32[1]\n%low = scale(%h, %one) {bias = -60} %y = sigmoid(%low)" OUT

static outcome verify(const char *a, const char *b)
{
    write_text("a.pfir", a);
    write_text("b.pfir", b);
    return PASSFORGE("verify", "a.pfir", "b.pfir");
}

START_TEST(rounding_agrees_and_more_differs)
{
    const char *exact = X "%k = constant [1] : f32[1]\n%y = scale(%x, %k)" OUT;
    ASSERT_EXIT(
        verify(exact, X "%k = constant [1.00005] : f32[1]\n%1 = scale(%x, %k) output(%1) {name = \"y\"}"), 0,
        "verify: agree");
    ASSERT_EXIT(
        verify(exact, X "%k = constant [1.0003] : f32[1]\n%1 = scale(%x, %k) output(%1) {name = \"y\"}"), 1,
        "output y is off by");
}
END_TEST

static const struct {
    const char *factor, *tolerance;
    int status;
} TOLERANCES[] = {{"1.03", "0.04", 0},     {"1.03", "0.02", 1}, {"1.000004", "1e-5", 0},
                  {"1.000004", "2e-6", 1}, {"1", "0", 0},       {"1.0000002", "0", 1},
                  {"1", "-1", 2}};

START_TEST(the_tolerance_is_the_relative_bound)
{
    const char *start =
        "pfir 1\n%x = input {name = \"x\"} : f32[64,2]\n%y = multiply(%x, %w)" OUT "\n%w = weight";
    const char *factor = TOLERANCES[_i].factor;
    write_text("a.pfir", text_of("%s [1, 1] : f32[2]", start));
    write_text("b.pfir", text_of("%s [%s, %s] : f32[2]", start, factor, factor));
    ASSERT_EXIT(PASSFORGE("verify", "a.pfir", "b.pfir", "--tolerance", TOLERANCES[_i].tolerance),
                TOLERANCES[_i].status, "");
}
END_TEST

/* Long enough for every thread and vector, with the fault in the last element. */
START_TEST(one_special_value_among_many_is_compared)
{
    static const char *const NUMBERS[] = {"1", "nan", "inf", "-inf"};
    const char *start = "pfir 1\n%x = input {name = \"x\"} : f32[70002]\n%0 = constant [0] : i32[1]\n"
                        "%y = concat(%x, %last, %0)" OUT "\n%last = weight";
    for (size_t other = 0; other < PF_COUNT(NUMBERS); other++)
        ASSERT_EXIT(verify(text_of("%s [%s] : f32[1]", start, NUMBERS[_i]),
                           text_of("%s [%s] : f32[1]", start, NUMBERS[other])),
                    other != (size_t)_i, other == (size_t)_i ? "verify: agree" : "off by inf");
}
END_TEST

#define SEQUENCES "pfir 1\n%x = input {name = \"x\", lod_level = 1} : f32[?,4]\n"
#define TRANSPOSED_TWICE "%1 = transpose(%x) {perm = [1, 0]} %h = transpose(%1) {perm = [1, 0]}\n"

START_TEST(sequence_offsets_are_compared)
{
    ASSERT_EXIT(verify(SEQUENCES "%y = tanh(%x)" OUT, SEQUENCES TRANSPOSED_TWICE "%y = tanh(%h)" OUT), 1,
                "output y has the sequence offsets [], expected [0,9]");
    ASSERT_EXIT(verify(SEQUENCES "%y = lod_reset(%x, _) {target_lod = [0, 4, 9]}" OUT,
                       SEQUENCES "%y = lod_reset(%x, _) {target_lod = [0, 5, 9]}" OUT),
                1, "output y has the sequence offsets [0,5,9], expected [0,4,9]");
    ASSERT_EXIT(verify(SEQUENCES "%h = assign(%x) %y = add(%h, %x)" OUT,
                       SEQUENCES TRANSPOSED_TWICE "%y = add(%h, %x)" OUT),
                0, "verify: agree");
}
END_TEST

START_TEST(an_output_may_not_gain_offsets)
{
    ASSERT_EXIT(verify(SEQUENCES TRANSPOSED_TWICE "%y = tanh(%h)" OUT, SEQUENCES "%y = tanh(%x)" OUT), 1,
                "output y has the sequence offsets [0,9], expected []");
}
END_TEST

#define RESHAPED_TWICE                                                                                       \
    "%s = constant [-1, 2] : i64[2]\n%t = constant [-1, 4] : i64[2]\n%1 = reshape(%x, %s) %h = reshape(%1, " \
    "%t)\n"

/* Ops that cancel, and whether they drop the offsets and so must stay. */
static const struct {
    const char *ops;
    bool stay;
} DETOURS[] = {{TRANSPOSED_TWICE, true},
               {RESHAPED_TWICE, true},
               {"%a = constant [0] : i64[1]\n%1 = unsqueeze(%x, %a) %h = squeeze(%1, %a)\n", true},
               {"%a = constant [1] : i64[1]\n%1 = unsqueeze(%x, %a) %h = squeeze(%1, %a)\n", false}};

START_TEST(the_default_passes_give_no_output_offsets)
{
    write_text("a.pfir", text_of("%s%s%s", SEQUENCES, DETOURS[_i].ops, "%y = tanh(%h)" OUT));
    ASSERT_EXIT(PASSFORGE("opt", "a.pfir", "-o", "b.pfir", "--verify"), 0,
                DETOURS[_i].stay ? "3 ops, from 3" : "1 ops, from 3");
}
END_TEST

START_TEST(an_output_that_is_empty_by_design_leaves_no_doubt)
{
    const char *none = "pfir 1\n%x = input {name = \"x\"} : f32[?,0]\n";
    ASSERT_EXIT(
        verify(text_of("%s%%y = tanh(%%x)%s", none, OUT), text_of("%s%%y = assign(%%x)%s", none, OUT)), 0,
        "verify: agree");

    const char *rest =
        "%limit = constant [5] : f32[1]\n%2 = greater_than(%x, %limit) %3 = less_than(%x, %limit)\n"
        "%4 = logical_and(%2, %3) %y = masked_select(%1, %4)" OUT;
    const char *sine = text_of("%s%%1 = sin(%%x) %s", X, rest);
    ASSERT_EXIT(verify(sine, sine), 0, "verify: agree");
    ASSERT_EXIT(verify(sine, text_of("%s%%1 = cos(%%x) %s", X, rest)), 3,
                "output y is empty, saturated or nearly zero");
}
END_TEST

START_TEST(types_names_and_nans_must_match)
{
    const char *plain = X "%y = tanh(%x)" OUT;
    ASSERT_EXIT(verify(plain, X "%t = tanh(%x) %y = cast(%t) {dtype = f64}" OUT), 1,
                "output y is f64[1,64], expected f32[1,64]");
    ASSERT_EXIT(verify(plain, X "%y = tanh(%x) output(%y) {name = \"z\"}"), 1,
                "the outputs are (z), expected (y)");
    ASSERT_EXIT(verify(X "%y = relu(%x)" OUT, X "%r = sqrt(%x) %y = square(%r)" OUT), 1, "off by inf");
}
END_TEST

START_TEST(inner_values_show_what_a_blank_output_hides)
{
    const char *sound = X "%h = tanh(%x) " SMOTHER;
    ASSERT_EXIT(verify(sound, X "%h = sin(%x) " SMOTHER), 1, "inner value h is off by");
    ASSERT_EXIT(verify(sound, sound), 0, "verify: agree");
}
END_TEST

START_TEST(a_comparison_that_could_not_fail_is_inconclusive)
{
    ASSERT_EXIT(
        verify(
            X "%h = tanh(%x) " SMOTHER, X
            "%1 = sin(%x) %2 = constant [1] : f32[1]\n%3 = scale(%1, %2) {bias = -60} %y = sigmoid(%3)" OUT),
        3, "output y is empty, saturated or nearly zero");
}
END_TEST

START_TEST(magnified_rounding_is_no_alarm)
{
    const char *gain = "%gain = constant [30000] : f32[1]\n%2 = scale(%1, %gain) %y = sin(%2)" OUT;
    ASSERT_EXIT(verify(text_of("%s%%1 = assign(%%x) %s", X, gain),
                       text_of("%s%%k = constant [1.0000001] : f32[1]\n%%1 = scale(%%x, %%k) %s", X, gain)),
                0, "verify: agree");
}
END_TEST

START_TEST(a_second_batch_size_is_tried)
{
    ASSERT_EXIT(verify(X "%y = assign(%x)" OUT,
                       X "%rows = constant [0] : i64[1]\n%m = mean(%x, %rows) {keepdim = true}\n"
                         "%y = maximum(%x, %m)" OUT),
                1, "x=f32[2,64]");
}
END_TEST

START_TEST(given_inputs_are_tried_at_a_second_batch_size_too)
{
    const char *image = "pfir 1\n%x = input {name = \"x\"} : f32[?,3,?,?]\n";
    write_text("a.pfir", text_of("%s%s", image, "%y = assign(%x)" OUT));
    write_text("b.pfir", text_of("%s%s", image,
                                 "%rows = constant [0] : i64[1]\n%m = mean(%x, %rows) {keepdim = true}\n"
                                 "%y = maximum(%x, %m)" OUT));
    ASSERT_EXIT(PASSFORGE("verify", "a.pfir", "b.pfir", "--input", "x=" EXAMPLE "/x.npy"), 1, "x=f32[2,3,");
}
END_TEST

START_TEST(the_second_batch_has_small_images_where_that_will_do)
{
    const char *image = "pfir 1\n%x = input {name = \"x\"} : f32[?,1,200,200]\n";
    const char *plain = text_of("%s%s", image, "%y = tanh(%x)" OUT);
    ASSERT_EXIT(verify(plain, plain), 0, "and x=f32[2,1,64,96]");
    ASSERT_EXIT(
        verify(plain,
               text_of("%s%s", image,
                       "%s = constant [-1, 1, 200, 200] : i64[4]\n%1 = reshape(%x, %s) %y = tanh(%1)" OUT)),
        0, "and x=f32[2,1,64,96]");
    ASSERT_EXIT(verify(plain, text_of("%s%s", image, "%1 = flip(%x) {axis = [0]} %y = tanh(%1)" OUT)), 1,
                "differ on x=f32[2,1,200,200]");
}
END_TEST

/* A detector in miniature: %h takes any image, and the anchors only the declared one. */
static const char *detector(const char *backbone, const char *head)
{
    return text_of("pfir 1\n%%x = input {name = \"x\"} : f32[?,1,200,200]\n%%t = tanh(%%x) %s\n"
                   "%%s = constant [0, -1] : i64[2]\n%%rows = reshape(%%h, %%s)\n"
                   "%%one = constant [1] : f32[1]\n%%n = constant [40000] : i64[1]\n"
                   "%%anchors = expand(%%one, %%n) %%boxes = add(%%rows, %%anchors) %s%s",
                   backbone, head, OUT);
}

START_TEST(a_head_that_needs_the_declared_size_gets_tiled_values)
{
    const char *backbone = "%h = assign(%t)", *head = "%y = assign(%boxes)";
    const char *sound = detector(backbone, head);
    ASSERT_EXIT(verify(sound, sound), 0, "and x=f32[2,1,64,96]");
    ASSERT_EXIT(verify(sound, detector("%h = flip(%t) {axis = [0]}", head)), 1,
                "differ on x=f32[2,1,200,200]");
    ASSERT_EXIT(verify(sound, detector(backbone, "%y = flip(%boxes) {axis = [0]}")), 1,
                "differ on x=f32[2,1,200,200]");
}
END_TEST

START_TEST(the_second_model_may_have_fixed_its_sizes)
{
    ASSERT_DONE(PASSFORGE("opt", EXAMPLE, "-o", "fixed.json", "--input-shape", "x=3,3,16,24"));
    ASSERT_EXIT(PASSFORGE("verify", EXAMPLE, "fixed.json"), 0, "agree on x=f32[3,3,16,24]\n");
}
END_TEST

START_TEST(an_arrays_length_may_be_zero)
{
    const char *rest = "%n = array_length(%a) %b = array_write(%a, %x, %n) %y = array_read(%b, %n)" OUT;
    ASSERT_EXIT(verify(text_of("%s%%a = create_array {dtype = f32} %s", X, rest),
                       text_of("%s%%1 = create_array {dtype = f32} %%a = assign(%%1) %s", X, rest)),
                0, "verify: agree");
}
END_TEST

START_TEST(zeros_that_no_input_could_change_leave_no_doubt)
{
    const char *rest = "%y = add(%x, %z) %0 = constant [0] : f32[1]" OUT;
    ASSERT_EXIT(verify(text_of("%s%%z = full_like(%%x, %%0) {dtype = f32} %s", X, rest),
                       text_of("%s%%1 = shape(%%x) %%z = full(%%0, %%1) {dtype = f32} %s", X, rest)),
                0, "verify: agree");
}
END_TEST

/* %h is full of near ties, which rounding breaks in one graph and not in the other. */
static const char *const CHOICES[] = {
    "%axis = constant [1] : i64[1]\n%y = argmax(%h, %axis)",
    "%k = constant [5] : i64[1]\n%top, %at = topk(%h, %k) %y = take_along_axis(%x, %at) {axis = 1}",
    "%one = constant [0.5] : f32[1]\n%above = greater_than(%h, %one) %y = masked_select(%x, %above)",
    "%y = round(%h)",
    "%go = constant [1] : bool[1]\n%n = constant [0] : i64[1]\n%axis = constant [1] : i64[1]\n"
    "%last, %y = while(%go, %n, %x) block(%i: i64[1], %state: f32[?,64]) {\n"
    "  %pick = argmax(%h, %axis) {keepdims = true} %real = cast(%pick) {dtype = f32} %next = add(%state, "
    "%real)\n"
    "  %j = increment(%i) %end = constant [3] : i64[1]\n%more = less_than(%j, %end) yield(%more, %j, "
    "%next)\n}",
};

static const char *near_ties(const char *size, const char *choice)
{
    return text_of("%s%%1 = constant [%s] : f32[1]\n%%2 = sin(%%x) %%h = scale(%%2, %%1) {bias = 0.5}\n%s%s",
                   X, size, choice, OUT);
}

START_TEST(a_near_tie_that_falls_the_other_way_is_no_alarm)
{
    ASSERT_EXIT(verify(near_ties("2e-7", CHOICES[_i]), near_ties("-2e-7", CHOICES[_i])), 0, "verify: agree");
    ASSERT_EXIT(verify(near_ties("0.2", CHOICES[_i]), near_ties("-0.2", CHOICES[_i])), 1,
                "inner value h is off by");
}
END_TEST

/* Each makes a %key that is level but for rounding, and nothing on the way has a like in the other. */
#define TIED_ONE_WAY                                                                                \
    X "%k = constant [3] : f32[1]\n%1 = divide(%x, %k) %2 = multiply(%1, %k) %3 = divide(%2, %x)\n" \
      "%4 = sin(%x) %5 = add(%4, %3) %key = subtract(%5, %4)\n"
#define TIED_OTHER_WAY                                                                                   \
    X "%k = constant [3] : f32[1]\n%1 = divide(%x, %x) %2 = cos(%x) %3 = subtract(%1, %2) %4 = add(%3, " \
      "%2)\n"                                                                                            \
      "%other = scale(%4, %k)\n"
#define BEST(key) "%axis = constant [1] : i64[1]\n%y = argmax(" key ", %axis)" OUT
#define RANKED(key)                                                        \
    "%8, %9 = argsort(" key ") %10 = take_along_axis(%x, %9) {axis = 1}\n" \
    "%rows = constant [-1, 1] : i64[2]\n%y = reshape(%10, %rows)" OUT

START_TEST(a_sensitive_value_is_inconclusive_unless_rows_only_change_places)
{
    ASSERT_EXIT(verify(TIED_ONE_WAY BEST("%key"), TIED_OTHER_WAY BEST("%other")), 3,
                "output y is too sensitive to rounding");
    ASSERT_EXIT(verify(TIED_ONE_WAY RANKED("%key"), TIED_OTHER_WAY RANKED("%other")), 0, "verify: agree");
}
END_TEST

START_TEST(a_mask_excuses_nothing)
{
    const char *masked =
        "%zero = constant [0] : f32[1]\n%low = constant [-1e6] : f32[1]\n"
        "%hidden = less_than(%x, %zero) %1 = cast(%hidden) {dtype = f32} %mask = multiply(%1, %low)\n"
        "%h = add(%2, %mask) %y = softmax(%h)" OUT;
    ASSERT_EXIT(verify(text_of("%s%%2 = tanh(%%x) %s", X, masked), text_of("%s%%2 = sin(%%x) %s", X, masked)),
                1, "output y is off by");
}
END_TEST

START_TEST(random_ops_draw_the_same_in_both)
{
    write_text("a.pfir", X "%size = constant [64] : i64[1]\n%r = gaussian(%size) %y = add(%x, %r)" OUT);
    ASSERT_EXIT(PASSFORGE("opt", "a.pfir", "-o", "b.json", "--verify"), 0, "verify: agree");
    ASSERT_EXIT(PASSFORGE("verify", "a.pfir", "b.json"), 0, "verify: agree");
}
END_TEST

START_TEST(inputs_that_run_are_found_by_trying)
{
    const char *tables =
        "pfir 1\n%a = input {name = \"a\"} : i64[?,8]\n%b = input {name = \"b\"} : i64[?,8]\n"
        "%p = embedding(%a, %large) %q = embedding(%b, %small) %y = add(%p, %q)" OUT
        "\n%small = weight [1, 2] : f32[2,1]\n%large = weight [1, 2, 3, 4, 5, 6, 7,";
    const char *sound = text_of("%s 8] : f32[8,1]", tables), *wrong = text_of("%s 9] : f32[8,1]", tables);
    ASSERT_EXIT(verify(sound, sound), 0, "verify: agree");
    ASSERT_EXIT(verify(sound, wrong), 1, "inner value p is off by");

    const char *pooled = X "%y = sequence_pool(%x) {pooltype = \"MAX\"}" OUT;
    ASSERT_EXIT(verify(pooled, pooled), 0, "verify: agree");
}
END_TEST

#define DOUBLING(factor)                                                                                    \
    "pfir 1\n%x = input {name = \"x\"} : f32[1]\n%end = constant [100] : f32[1]\n%go = less_than(%x, "      \
    "%end)\n"                                                                                               \
    "%y = while(%go, %x) block(%v: f32[1]) {\n%k = constant [" factor "] : f32[1]\n%1 = multiply(%v, %k)\n" \
    "%2 = less_than(%1, %end) yield(%2, %1)\n}" OUT

/* It never ends on a negative number. */
START_TEST(a_loop_that_does_not_end_is_given_up)
{
    ASSERT_EXIT(verify(DOUBLING("2"), DOUBLING("2")), 0, "verify: agree");
    ASSERT_EXIT(verify(DOUBLING("2"), DOUBLING("0.5")), 1, "its loop does not end");
}
END_TEST

START_TEST(inner_values_are_compared_across_formats)
{
    outcome done = PASSFORGE("opt", EXAMPLE, "-o", "same.pdmodel", "--verify", "--json");
    json_t *count = json_object_get(json_object_get(json_printed(done), "verify"), "inner_values");
    ck_assert_int_gt(json_integer_value(count), 5);
    ASSERT_EXIT(PASSFORGE("opt", EXAMPLE, "-o", "other.json", "--verify"), 0,
                text_of("and %lld inner values", json_integer_value(count)));
}
END_TEST

/* The file starts with the first filter, whose first nine taps are zeroed. */
START_TEST(a_damaged_weight_is_found)
{
    pf_bytes weights = read_bytes(EXAMPLE "/model.pdiparams");
    memset((char *)weights.at + 32, 0, 9 * sizeof(float));
    write_bytes("damaged.pdiparams", weights.at, weights.len);
    copy_file(EXAMPLE "/model.pdmodel", "damaged.pdmodel");
    ASSERT_EXIT(PASSFORGE("verify", EXAMPLE, "damaged"), 1, "inner value conv2d_0.tmp_0 is off by");
}
END_TEST

START_TEST(no_zeroed_filter_is_called_equal)
{
    pf_load(host, EXAMPLE, NULL);
    size_t tried = 0;
    PF_EACH_OP(host, op, pf_body(host)) {
        pf_tensor filters, damaged;
        if (!strstr(pf_op_name(host, op), "conv2d") || !pf_known(host, pf_operand(host, op, 1), &filters))
            continue;
        size_t size = pf_byte_count(&filters.type), each = size / (size_t)filters.type.dims[0];
        pf_value sound = pf_operand(host, op, 1);
        pf_insert_before(host, op);
        damaged.type = filters.type;
        pf_set_operand(host, op, 1, pf_new_constant(host, &damaged, true));
        for (size_t at = 0; at < size; at += each, tried++) {
            memset((char *)memcpy(damaged.data, filters.data, size) + at, 0, each);
            pf_save(host, "damaged.pfir");
            ASSERT_NO_ERROR();
            ASSERT_EXIT(PASSFORGE("verify", EXAMPLE, "damaged.pfir", "--input-shape", "x=1,3,32,32"), 1,
                        "inner value");
        }
        pf_set_operand(host, op, 1, sound);
    }
    ck_assert_uint_gt(tried, 16);
}
END_TEST

/* The second column meets only zeros, until an input is above 100. */
START_TEST(a_weight_that_the_inputs_leave_idle_is_inconclusive)
{
    const char *start = "pfir 1\n%x = input {name = \"x\"} : f32[4,2]\n%from = constant [0, 100] : f32[2]\n"
                        "%1 = subtract(%x, %from) %h = relu(%1) %y = multiply(%h, %w)" OUT;
    ASSERT_EXIT(verify(text_of("%s %%w = weight [2, 3] : f32[2]", start),
                       text_of("%s %%w = weight [2, 0] : f32[2]", start)),
                3, "weight w of a multiply has changed");
}
END_TEST

START_TEST(one_name_with_a_comma_is_not_two_inputs)
{
    write_text("a.pfir", "pfir 1\n%a = input {name = \"a, b\"} : f32[2]\noutput(%a) {name = \"y\"}");
    write_text("b.pfir", "pfir 1\n%a = input {name = \"a\"} : f32[2]\n%b = input {name = \"b\"} : f32[2]\n"
                         "output(%a) {name = \"y\"}");
    ASSERT_EXIT(PASSFORGE("verify", "a.pfir", "b.pfir"), 1, "the inputs are");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, rounding_agrees_and_more_differs);
    tcase_add_loop_test(tests, the_tolerance_is_the_relative_bound, 0, PF_COUNT(TOLERANCES));
    tcase_add_loop_test(tests, one_special_value_among_many_is_compared, 0, 4);
    tcase_add_test(tests, sequence_offsets_are_compared);
    tcase_add_test(tests, an_output_may_not_gain_offsets);
    tcase_add_loop_test(tests, the_default_passes_give_no_output_offsets, 0, PF_COUNT(DETOURS));
    tcase_add_test(tests, an_output_that_is_empty_by_design_leaves_no_doubt);
    tcase_add_test(tests, types_names_and_nans_must_match);
    tcase_add_test(tests, inner_values_show_what_a_blank_output_hides);
    tcase_add_test(tests, a_comparison_that_could_not_fail_is_inconclusive);
    tcase_add_test(tests, magnified_rounding_is_no_alarm);
    tcase_add_test(tests, a_second_batch_size_is_tried);
    tcase_add_test(tests, given_inputs_are_tried_at_a_second_batch_size_too);
    tcase_add_test(tests, the_second_batch_has_small_images_where_that_will_do);
    tcase_add_test(tests, a_head_that_needs_the_declared_size_gets_tiled_values);
    tcase_add_test(tests, the_second_model_may_have_fixed_its_sizes);
    tcase_add_test(tests, an_arrays_length_may_be_zero);
    tcase_add_test(tests, zeros_that_no_input_could_change_leave_no_doubt);
    tcase_add_loop_test(tests, a_near_tie_that_falls_the_other_way_is_no_alarm, 0, PF_COUNT(CHOICES));
    tcase_add_test(tests, a_sensitive_value_is_inconclusive_unless_rows_only_change_places);
    tcase_add_test(tests, a_mask_excuses_nothing);
    tcase_add_test(tests, random_ops_draw_the_same_in_both);
    tcase_add_test(tests, inputs_that_run_are_found_by_trying);
    tcase_add_test(tests, a_loop_that_does_not_end_is_given_up);
    tcase_add_test(tests, inner_values_are_compared_across_formats);
    tcase_add_test(tests, no_zeroed_filter_is_called_equal);
    tcase_add_test(tests, a_weight_that_the_inputs_leave_idle_is_inconclusive);
    tcase_add_test(tests, a_damaged_weight_is_found);
    tcase_add_test(tests, one_name_with_a_comma_is_not_two_inputs);
}
