/* Models with outputs from Paddle, as first run and as replayed. It needs no Python, so it can go with the
 * bundle.
 *
 * PASSFORGE_TEST_CASES is a pattern for their case.json files; by default, those of tests/cases. */
#include "gpu/on_device.h"

#include <glob.h>
#include <math.h>
#include <stdlib.h>

static glob_t found;

typedef struct {
    const char *header; /* up to the end of the shape */
    pf_tensor flat;
    size_t columns;
} array;

static array read_array(const char *path)
{
    static const char *const CODES[] = {"",   "b1", "i1", "u1", "i2", "u2", "i4",
                                        "u4", "i8", "u8", "f2", "",   "f4", "f8"};
    pf_bytes file = read_bytes(path);
    const char *text = (const char *)file.at + 10, *code = strstr(text, "'descr': '") + strlen("'descr': '<");
    size_t start = 10 + (uint8_t)text[-2] + 256 * (size_t)(uint8_t)text[-1];
    array read = {"", {pf_tensor_type(PF_U8, 1, NULL), (char *)file.at + start}, 1};
    for (size_t dtype = 0; dtype < PF_COUNT(CODES); dtype++)
        read.flat.type.dtype = strncmp(code, CODES[dtype], 2) == 0 ? (pf_dtype)dtype : read.flat.type.dtype;
    read.flat.type.dims[0] = (int64_t)((file.len - start) / pf_dtype_size(read.flat.type.dtype));
    read.header = text_of("%.2s", code);
    for (char *at = strchr(text, '(') + 1; *at != ')'; at += strspn(at, ", ")) {
        read.columns = strtoul(at, &at, 10);
        read.header = text_of("%s %zu", read.header, read.columns);
    }
    return read;
}

static size_t count_of(const array *a)
{
    return (size_t)a->flat.type.dims[0];
}

static double at(const array *a, size_t i)
{
    return pf_get_float(host, &a->flat, i);
}

static double largest_of(const array *a, size_t first, size_t step)
{
    double largest = 0;
    for (size_t i = first; i < count_of(a); i += step)
        largest = isfinite(at(a, i)) ? fmax(largest, fabs(at(a, i))) : largest;
    return largest;
}

/* Detections with near-equal scores may change places, or fall on either side of a cut-off. */
static void assert_same_rows(const char *name, const array *got, const array *want, double tolerance)
{
    size_t columns = want->columns, matched = 0,
           most = count_of(got) > count_of(want) ? count_of(got) : count_of(want);
    ck_assert_uint_eq(got->columns, columns);
    if (!columns)
        return;
    double *bounds = pf_alloc(host, columns, sizeof *bounds);
    for (size_t column = 0; column < columns; column++)
        bounds[column] = tolerance * largest_of(want, column, columns) + 1e-7;
    for (size_t row = 0; row < count_of(want); row += columns) {
        size_t alike = 0;
        for (size_t other = 0; alike < columns && other < count_of(got); other += columns)
            for (alike = 0;
                 alike < columns && fabs(at(got, other + alike) - at(want, row + alike)) <= bounds[alike];)
                alike++;
        matched += alike == columns ? columns : 0;
    }
    ck_assert_msg((double)matched >= 0.95 * (double)most, "%s: %zu of %zu rows agree", name,
                  matched / columns, most / columns);
}

static void assert_same(const char *name, const array *got, const array *want, const char *rule,
                        double tolerance)
{
    if (strcmp(rule, "rows") == 0)
        assert_same_rows(name, got, want, tolerance);
    if (strcmp(rule, "rows") == 0 || strcmp(rule, "ignore") == 0)
        return;
    ck_assert_msg(strcmp(got->header, want->header) == 0, "%s is %s, not %s", name, got->header,
                  want->header);
    pf_dtype dtype = want->flat.type.dtype;
    double largest = largest_of(want, 0, 1);
    double bound = dtype == PF_F32   ? tolerance * largest + 1e-7
                   : dtype == PF_F16 ? 2e-3 * largest + 1e-6
                   : dtype == PF_F64 ? 1e-10 * largest
                                     : 0;
    for (size_t i = 0; strcmp(rule, "shape") != 0 && i < count_of(want); i++) {
        double a = at(got, i), b = at(want, i), allowed = strcmp(rule, "count") == 0 ? 0.05 * fabs(b) : bound;
        if (a != b && !(isnan(a) && isnan(b)) && !(fabs(a - b) <= allowed))
            ck_abort_msg("%s: element %zu is %.9g, not within %.3g of %.9g", name, i, a, allowed, b);
    }
}

static void run_model(const char *folder, json_t *run, bool replayed)
{
    enum { MOST_WORDS = 96 };
    const char *words[MOST_WORDS] = {"passforge", replayed ? "bench" : "run",
                                     folder,      "--device",
                                     device,      "--output-dir",
                                     ".",         "--repeat=1"},
               *name;
    size_t count = replayed ? 8 : 7;
    json_t *value;
    ck_assert_uint_lt(count + 2 * json_object_size(json_object_get(run, "inputs")), MOST_WORDS);
    json_object_foreach(json_object_get(run, "inputs"), name, value)
        words[count++] = text_of("--input=%s=%s/%s", name, folder, json_string_value(value));
    json_object_foreach(json_object_get(run, "lod"), name, value) {
        words[count] = text_of("--lod=%s=0", name);
        for (size_t i = 1; i < json_array_size(value); i++)
            words[count] = text_of("%s,%d", words[count], (int)json_integer_value(json_array_get(value, i)));
        count++;
    }
    words[count] = NULL;
    ASSERT_DONE(run_words(words));
}

START_TEST(outputs_agree_with_paddle)
{
    const char *file = found.gl_pathv[_i], *folder = text_of("%.*s", (int)(strrchr(file, '/') - file), file);
    json_t *about = json_printed((outcome){0, read_text(file), file}), *runs = json_object_get(about, "runs"),
           *tolerance = json_object_get(about, "tolerance");
    ck_assert_uint_gt(json_array_size(runs), 0);
    for (size_t i = 0; i < json_array_size(runs); i++)
        for (int replayed = 0; replayed < 2; replayed++) {
            json_t *run = json_array_get(runs, i), *outputs = json_object_get(run, "outputs");
            run_model(folder, run, replayed);
            for (size_t j = 0; j < json_array_size(outputs); j++) {
                const char *expected =
                    text_of("%s/%s", folder, json_string_value(json_array_get(outputs, j)));
                const char *rule =
                    json_string_value(json_object_get(json_object_get(about, "compare"), text_of("%zu", j)));
                array got = read_array(text_of("output_%zu.npy", j)), want = read_array(expected);
                assert_same(expected, &got, &want, rule ? rule : "values",
                            tolerance ? json_number_value(tolerance) : 1e-4);
            }
        }
}
END_TEST

void add_tests(TCase *tests)
{
    choose_device();
    glob(getenv("PASSFORGE_TEST_CASES") ? getenv("PASSFORGE_TEST_CASES") : CASES "/*/case.json", 0, NULL,
         &found);
    tcase_add_loop_test(tests, outputs_agree_with_paddle, 0, (int)found.gl_pathc);
}
