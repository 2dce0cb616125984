/* Detection ops on bad input: what cannot run is a clear error, and extreme coordinates cause no access out
 * of bounds. */
#include "support/support.h"

#define IMAGE "%x = constant [1, 2, 3, 4] : f32[1,1,2,2]\n"
#define BOX(sides) "%box = constant [" sides "] : f32[1,4]\n"
#define COUNT(number) "%count = constant [" number "] : i32[1]\n"
#define LIMITS "{score_threshold = 0.0, nms_top_k = -1, keep_top_k = -1}"

static const struct {
    const char *ops, *message;
} REFUSED[] = {
    {IMAGE BOX("0, 0, 1, 1") "%y = roi_align(%x, %box, _)", "its boxes have no sequence offsets"},
    {IMAGE BOX("0, 0, 1, 1") COUNT("2") "%y = roi_align(%x, %box, %count)",
     "is said to have 2 of the 1 boxes"},
    {IMAGE BOX("0, 0, 1, 1") COUNT("-1") "%y, %at = roi_pool(%x, %box, %count)", "is said to have -1"},
    {IMAGE BOX("0, 0, 1, 1") COUNT("0") "%y = psroi_pool(%x, %box, %count)", "have 0 boxes, but there are 1"},
    {IMAGE BOX("0, 0, 1, 1") "%count = constant [0, 1] : i32[2]\n%y = roi_align(%x, %box, %count)",
     "it has 1 images, and boxes for 2"},
    {IMAGE BOX("0, 0, 1e30, 1") COUNT("1") "%y = roi_align(%x, %box, %count)", "box 0 is too large"},
    {IMAGE BOX("0, 0, 1, 1") "%y = roi_align(%x, %box, _) {pooled_width = 0}",
     "pooled_width must be from 1 to 4096, not 0"},
    {IMAGE BOX("0, 0, 1, 1") "%y = psroi_pool(%x, %box, _) {pooled_width = 2}", "channels and of bins"},
    {IMAGE "%y = nms(%x)", "the boxes must have rank 2"},
    {"%box = constant [0, 0, 1] : f32[1,3]\n%y = nms(%box)", "must end in an axis of 4"},
    {"%box = constant [0, 0, 1, 1] : i32[1,4]\n%y = nms(%box)", "the boxes must hold floats"},
    {"%box = constant [0, 0, 1, 1] : f64[1,4]\n%y = nms(%box)", "it needs f32"},
    {"%box = input {name = \"b\"} : f32[1,2,4]\n%score = input {name = \"s\"} : f32[1,1,3]\n"
     "%y = multiclass_nms(%box, %score) " LIMITS,
     "the numbers of boxes and scores do not match"},
    {"%box = input {name = \"b\"} : f32[1,2,40]\n%score = input {name = \"s\"} : f32[1,1,2]\n"
     "%y = multiclass_nms(%box, %score) " LIMITS,
     "a box has 40 coordinates"},
    {BOX("0, 0, 1, 1") "%y = box_coder(%box, _, %box) {variance = [1.0]}", "an operand or a list of 4"},
    {IMAGE "%y, %v = prior_box(%x, %x) {variances = [1.0, 1.0, 1.0, 1.0], min_sizes = [1.0, 2.0], "
           "max_sizes = [3.0]}",
     "2 min_sizes and 1 max_sizes"},
    {IMAGE "%y, %v = density_prior_box(%x, %x) {variances = [1.0, 1.0, 1.0, 1.0], fixed_sizes = [1.0], "
           "fixed_ratios = [1.0], densities = [0]}",
     "a density of 0"},
    {IMAGE "%size = constant [8, 8] : i32[1,2]\n%y, %scores = yolo_box(%x, %size) {anchors = [1, 1]}",
     "that its anchors need do not match: 1 and 6"},
    {IMAGE "%y = grid_sample(%x, %x) {mode = \"bicubic\"}", "not bilinear or nearest"},
    {IMAGE "%y = deformable_conv(%x, %x, %x, _)", "the offsets' channels and twice the taps"},
};

static void load_with_output(const char *ops)
{
    load_text(text_of("%s\noutput(%%y) {name = \"y\"}", ops));
}

START_TEST(bad_input_is_refused)
{
    load_with_output(REFUSED[_i].ops);
    ASSERT_EXIT(PASSFORGE("run", "loaded.pfir"), 1, REFUSED[_i].message);
}
END_TEST

#define EXTREMES "nan, inf, -inf, 3e38"
#define EXTREME_GRID "%grid = constant [" EXTREMES "] : f32[1,2,1,2]\n"

static const char *const SURVIVED[] = {
    IMAGE EXTREME_GRID "%y = grid_sample(%x, %grid)",
    IMAGE EXTREME_GRID "%y = grid_sample(%x, %grid) {mode = \"nearest\", padding_mode = \"reflection\"}",
    IMAGE EXTREME_GRID
    "%w = constant [1] : f32[1,1,1,1]\n%y = deformable_conv(%x, %grid, %w, _) {strides = [2, 1]}",
    IMAGE BOX(EXTREMES) COUNT("1") "%y = roi_align(%x, %box, %count) {sampling_ratio = 2}",
    IMAGE BOX(EXTREMES) COUNT("1") "%y, %at = roi_pool(%x, %box, %count)",
    IMAGE BOX(EXTREMES) COUNT("1") "%y = psroi_pool(%x, %box, %count)",
    BOX(EXTREMES)
        COUNT("1") "%y, %z, %places = distribute_fpn_proposals(%box, %count) {min_level = 2, max_level = 3, "
                   "refer_level = 2, refer_scale = 8, result_counts = [2, 0]}",
    "%score = constant [nan, nan, 1, nan] : f32[1,1,2,2]\n"
    "%code = constant [" EXTREMES ", " EXTREMES ", 0, 0, 0, 0, 1, 1, 1, 1] : f32[1,4,2,2]\n"
    "%size = constant [9, 9] : f32[1,2]\n"
    "%y, %p, %n = generate_proposals(%score, %code, %size, %code, %code) {pre_nms_top_n = 3, post_nms_top_n "
    "= 2, "
    "nms_thresh = 0.5, min_size = 0.0, eta = 1.0}",
};

START_TEST(extreme_coordinates_are_harmless)
{
    load_with_output(SURVIVED[_i]);
    ASSERT_DONE(PASSFORGE("run", "loaded.pfir"));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, bad_input_is_refused, 0, PF_COUNT(REFUSED));
    tcase_add_loop_test(tests, extreme_coordinates_are_harmless, 0, PF_COUNT(SURVIVED));
}
