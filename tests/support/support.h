/* What the suites share. Each test runs in a process of its own, in a fresh folder, with a host open. */
#ifndef TESTS_SUPPORT_H
#define TESTS_SUPPORT_H

#include <check.h>
#include <jansson.h>
#include <pf_host.h>

#define EXAMPLE SOURCE_DIR "/examples/tiny_det"
#define CASES SOURCE_DIR "/tests/cases"

extern pf_ctx *host; /* it also loads the plugins of tests/plugins */

extern bool in_command; /* true while Passforge's command is running */

/* Each suite defines this. */
void add_tests(TCase *tests);

/* Strings and bytes live until the test ends. Bytes are followed by a zero. */
PF_PRINTF(1) const char *text_of(const char *format, ...);
pf_bytes read_bytes(const char *path);
const char *read_text(const char *path);
void write_bytes(const char *path, const void *bytes, size_t size);
void write_text(const char *path, const char *text);
void copy_file(const char *from, const char *to);
bool exists(const char *path);
bool same_files(const char *a, const char *b);
/* The names in a folder, hidden ones too, sorted and joined by blanks. */
const char *listing(const char *folder);

typedef struct {
    int status;
    const char *out, *err;
} outcome;

/* Runs the command in this process. */
outcome run_words(const char *const *words);
#define PASSFORGE(...) run_words((const char *const[]){"passforge", __VA_ARGS__, NULL})
/* What a command printed with --json. It lives until the test ends. */
json_t *json_printed(outcome done);

#define ASSERT_CONTAINS(text, part)                                                     \
    do {                                                                                \
        const char *text_ = (text), *part_ = (part);                                    \
        ck_assert_msg(text_ &&strstr(text_, part_), "expected '%s' in: %.1500s", part_, \
                      text_ ? text_ : "nothing");                                       \
    } while (0)

#define ASSERT_EXIT(done, expected, message)                                                               \
    do {                                                                                                   \
        outcome done_ = (done);                                                                            \
        ck_assert_msg(done_.status == (expected), "exit %d, expected %d: %.1500s", done_.status, expected, \
                      done_.err);                                                                          \
        ASSERT_CONTAINS(done_.err, message);                                                               \
    } while (0)

#define ASSERT_DONE(done) ASSERT_EXIT(done, 0, "")
#define ASSERT_NO_ERROR() ck_assert_msg(!pf_host_error(host), "%s", pf_host_error(host))

/* Loads "pfir 1" followed by `body`. */
pf_graph load_text(const char *body);
/* The current graph in the text form. */
const char *graph_text(void);
void assert_floats(pf_tensor actual, const float *expected, int64_t count);
#define ASSERT_FLOATS(actual, ...) \
    assert_floats(actual, (const float[]){__VA_ARGS__}, PF_COUNT(((const float[]){__VA_ARGS__})))
/* A float32 .npy file as NumPy writes them by default. */
pf_floats read_float_npy(const char *path);
/* Within the tolerance that Paddle's outputs are held to. */
void assert_npy_close(const char *actual, const char *expected);

#endif
