/* The suites' main, their fixture, and their helpers. */
#include "support/support.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

pf_ctx *host;
bool in_command;

static pf_ctx *memory; /* a second host, whose scratch memory no test resets */
static json_t *kept_json;
static char root[] = "/tmp/passforge-test-XXXXXX";

const char *text_of(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *text = memory->api->text(memory, format, args);
    va_end(args);
    return text;
}

pf_bytes read_bytes(const char *path)
{
    FILE *file = fopen(path, "rb");
    ck_assert_msg(file, "cannot read %s", path);
    fseek(file, 0, SEEK_END);
    size_t size = (size_t)ftell(file);
    rewind(file);
    void *bytes = pf_alloc(memory, size + 1, 1);
    ck_assert_uint_eq(fread(bytes, 1, size, file), size);
    fclose(file);
    return (pf_bytes){bytes, size};
}

const char *read_text(const char *path)
{
    return read_bytes(path).at;
}

void write_bytes(const char *path, const void *bytes, size_t size)
{
    unlink(path); /* a graph may have the old file mapped */
    FILE *file = fopen(path, "wb");
    ck_assert_msg(file, "cannot write %s", path);
    ck_assert_uint_eq(fwrite(bytes, 1, size, file), size);
    fclose(file);
}

void write_text(const char *path, const char *text)
{
    write_bytes(path, text, strlen(text));
}

void copy_file(const char *from, const char *to)
{
    pf_bytes bytes = read_bytes(from);
    write_bytes(to, bytes.at, bytes.len);
}

bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool same_files(const char *a, const char *b)
{
    pf_bytes p = read_bytes(a), q = read_bytes(b);
    return p.len == q.len && memcmp(p.at, q.at, p.len) == 0;
}

const char *listing(const char *folder)
{
    struct dirent **entries;
    const char *names = "";
    int count = scandir(folder, &entries, NULL, alphasort);
    ck_assert_int_ge(count, 0);
    for (int i = 0; i < count; free(entries[i++]))
        if (strspn(entries[i]->d_name, ".") != strlen(entries[i]->d_name))
            names = text_of("%s%s%s", names, *names ? " " : "", entries[i]->d_name);
    free(entries);
    return names;
}

static int redirect(int stream, const char *path)
{
    int saved = dup(stream), file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    dup2(file, stream);
    close(file);
    return saved;
}

static void restore(int stream, int saved)
{
    dup2(saved, stream);
    close(saved);
}

outcome run_words(const char *const *words)
{
    const char *out = text_of("%s/%d.out", root, getpid()), *err = text_of("%s/%d.err", root, getpid());
    int count = 0;
    while (words[count])
        count++;
    fflush(NULL);
    int saved_out = redirect(STDOUT_FILENO, out);
    FILE *own_stderr =
        stderr; /* the streams are swapped, not redirected, so that a sanitizer's report still shows */
    stderr = fopen(err, "w");
    in_command = true;
    int status = pf_host_main(count, (char **)words);
    in_command = false;
    fclose(stderr);
    stderr = own_stderr;
    fflush(stdout);
    restore(STDOUT_FILENO, saved_out);
    return (outcome){status, read_text(out), read_text(err)};
}

json_t *json_printed(outcome done)
{
    json_t *object = json_loads(done.out, 0, NULL);
    ck_assert_msg(json_is_object(object), "not one JSON object: %.500s %.500s", done.out, done.err);
    json_array_append_new(kept_json, object);
    return object;
}

pf_graph load_text(const char *body)
{
    write_text("loaded.pfir", text_of("pfir 1\n%s", body));
    return pf_load(host, "loaded.pfir", NULL);
}

const char *graph_text(void)
{
    pf_save(host, "printed.pfir");
    ASSERT_NO_ERROR();
    return read_text("printed.pfir");
}

void assert_floats(pf_tensor actual, const float *expected, int64_t count)
{
    ASSERT_NO_ERROR();
    ck_assert_int_eq(actual.type.dtype, PF_F32);
    ck_assert_int_eq(pf_element_count(&actual.type), count);
    for (int64_t i = 0; i < count; i++)
        ck_assert_float_eq(((const float *)actual.data)[i], expected[i]);
}

static const char *npy_shape(pf_bytes file)
{
    const char *shape = strstr((const char *)file.at + 10, "'shape': (");
    ck_assert_ptr_nonnull(shape);
    char *sizes = (char *)text_of("%.*s", (int)strcspn(shape, ")"), shape), *end = sizes;
    for (const char *c = sizes; *c; c++)
        if (*c != ' ' && !(*c == ',' && !c[1]))
            *end++ = *c;
    *end = '\0';
    return sizes;
}

pf_floats read_float_npy(const char *path)
{
    pf_bytes file = read_bytes(path);
    const unsigned char *bytes = file.at;
    ASSERT_CONTAINS((const char *)bytes + 10, "'descr': '<f4', 'fortran_order': False");
    size_t start = 10 + bytes[8] + 256 * (size_t)bytes[9], count = (file.len - start) / sizeof(float);
    double *numbers = pf_alloc(memory, count, sizeof *numbers);
    for (size_t i = 0; i < count; i++)
        numbers[i] = ((const float *)(bytes + start))[i];
    return (pf_floats){numbers, count};
}

void assert_npy_close(const char *actual, const char *expected)
{
    ck_assert_str_eq(npy_shape(read_bytes(actual)), npy_shape(read_bytes(expected)));
    pf_floats got = read_float_npy(actual), want = read_float_npy(expected);
    double largest = 0;
    ck_assert_uint_eq(got.len, want.len);
    for (size_t i = 0; i < want.len; i++)
        largest = fmax(largest, fabs(want.at[i]));
    for (size_t i = 0; i < want.len; i++)
        ck_assert_double_eq_tol(got.at[i], want.at[i], 1e-4 * largest + 1e-7);
}

static void set_up(void)
{
    memory = pf_host_open(NULL, 0);
    host =
        pf_host_open((const char *[]){PLUGIN_DIR}, exists(PLUGIN_DIR)); /* a GPU bundle has no test plugins */
    kept_json = json_array();
    ck_assert_int_eq(chdir(mkdtemp((char *)text_of("%s/XXXXXX", root))), 0);
}

static void tear_down(void)
{
    json_decref(kept_json);
    pf_host_close(host);
    pf_host_close(memory);
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *place)
{
    (void)info, (void)kind, (void)place;
    return remove(path);
}

int main(int argc, char **argv)
{
    enum { SECONDS_PER_TEST = 120 };
    if (argc < 1 || !mkdtemp(root) || unsetenv("PASSFORGE_PLUGIN_PATH") != 0)
        return EXIT_FAILURE;
    Suite *suite = suite_create(argv[0]);
    TCase *tests = tcase_create("all");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_set_timeout(tests, SECONDS_PER_TEST);
    add_tests(tests);
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
