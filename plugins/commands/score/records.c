/* Results as JSON lines, one for each model. Files of them are merged by joining them. */
#include "kit/base/json.h"
#include "score.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#define OPENING "{\"score\":"

const char *const STATUS_NAMES[] = {"ran", "mismatch", "run_failed", "compile_failed", "baseline_failed"};

outcome outcome_of(const json_t *record)
{
    const json_t *level = json_object_get(record, "level");
    json_int_t number = json_is_integer(level) ? json_integer_value(level) : NO_LEVEL;
    outcome found = {RAN, number >= STRICTEST_LEVEL && number <= LOOSEST_LEVEL ? (int)number : NO_LEVEL,
                     json_number_value(json_object_get(record, "speedup")),
                     !json_is_false(json_object_get(record, "steady"))};
    while (found.how < STATUS_COUNT && strcmp(STATUS_NAMES[found.how], string_at(record, "status")) != 0)
        found.how++;
    found.level = found.how == RAN ? found.level : NO_LEVEL;
    return found;
}

const char *outcome_text(pf_ctx *cx, const json_t *record)
{
    outcome found = outcome_of(record);
    if (found.how != RAN)
        return pf_text(cx, "%s: %s", STATUS_NAMES[found.how], string_at(record, "reason"));
    return pf_text(cx, "%s, off by %.3g; speed-up %.3g%s",
                   found.level == NO_LEVEL ? "wrong at every level"
                                           : pf_text(cx, "correct from t = %d", found.level),
                   json_number_value(json_object_get(record, "max_error")), found.speedup,
                   found.steady ? "" : ", unsteady");
}

static void check_record(pf_ctx *cx, const json_t *record, json_t **setup)
{
    json_int_t version = json_integer_value(json_object_get(record, "score"));
    outcome found = outcome_of(record);
    if (version != RECORD_VERSION)
        pf_fail(cx, "this record has version %lld, and only %d can be read", (long long)version,
                RECORD_VERSION);
    if (!*string_at(record, "model") || found.how == STATUS_COUNT || (found.how == RAN && found.speedup <= 0))
        pf_fail(cx, "this record lacks a model, a known status or a speed-up");
    const char *subject = string_at(record, "configuration"), *baseline = string_at(record, "baseline");
    if (!*setup)
        *setup = json_pack("{s:s, s:s}", "configuration", subject, "baseline", baseline);
    if (strcmp(subject, string_at(*setup, "configuration")) != 0 ||
        strcmp(baseline, string_at(*setup, "baseline")) != 0)
        pf_fail(cx,
                "this record compares '%s' with '%s', and not '%s' with '%s'; keep each comparison in its "
                "own file",
                subject, baseline, string_at(*setup, "configuration"), string_at(*setup, "baseline"));
}

/* A writer that was killed leaves part of a record, and the next one may follow on the same line. Returns
 * whether there is such a part. */
static bool read_line(pf_ctx *cx, const char *line, json_t *records, json_t **setup)
{
    const char *last = line;
    for (const char *at = line; (at = strstr(at, OPENING)); at++)
        last = at;
    size_t length = strcspn(line, "\r\n");
    json_t *record = length ? pf_json_parse(last, strlen(last), 0, NULL) : NULL;
    if (json_object_get(record, "score"))
        check_record(cx, record, setup);
    else if (strncmp(last, OPENING, length < strlen(OPENING) ? length : strlen(OPENING)) != 0 ||
             (length == 1 && line[1])) /* as other JSON starts */
        pf_fail(cx, "this is no record of `score`");
    if (record && !pf_check(cx))
        json_object_set(records, string_at(record, "model"), record);
    bool torn = length && (!record || last != line);
    json_decref(record);
    return torn;
}

pf_status read_records(pf_ctx *cx, const char *path, json_t *records, json_t **setup)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return pf_fail(cx, "%s: %s", path, strerror(errno));
    char *line = NULL;
    for (size_t capacity = 0, number = 1; !pf_check(cx) && getline(&line, &capacity, file) > 0; number++) {
        if (read_line(cx, line, records, setup) && !pf_check(cx))
            pf_say(stderr, "%s: line %zu holds a record that was cut short, which is left out", path, number);
        pf_locate_error(cx, "%s: line %zu", path, number);
    }
    if (ferror(file))
        pf_fail(cx, "%s: %s", path, strerror(errno));
    free(line);
    fclose(file);
    return pf_check(cx);
}

static const char *line_of(pf_ctx *cx, const json_t *record)
{
    char *text = json_dumps(record, JSON_REAL_PRECISION(9));
    const char *line = pf_text(cx, "%s\n", text ? text : "");
    if (!text)
        pf_fail(cx, "out of memory");
    free(text);
    return line;
}

static bool ends_mid_line(int file)
{
    off_t size = lseek(file, 0, SEEK_END);
    char last;
    return size > 0 && pread(file, &last, 1, size - 1) == 1 && last != '\n';
}

pf_status append_record(pf_ctx *cx, const char *path, const json_t *record)
{
    const char *line = record ? line_of(cx, record) : "";
    if (strcmp(path, "-") == 0)
        return fputs(line, stdout) < 0 || fflush(stdout) ? pf_fail(cx, "cannot write to standard output")
                                                         : pf_check(cx);
    int file = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (file < 0)
        return pf_fail(cx, "%s: %s", path, strerror(errno));
    flock(file, LOCK_EX);
    line = record && ends_mid_line(file) ? pf_text(cx, "\n%s", line) : line;
    bool written = write(file, line, strlen(line)) == (ssize_t)strlen(line);
    if (close(file) != 0 || !written)
        pf_fail(cx, "%s: cannot write a record: %s", path, strerror(errno));
    return pf_check(cx);
}

pf_status write_records(pf_ctx *cx, const char *path, json_t *records)
{
    bool to_file = strcmp(path, "-") != 0;
    pf_begin_files(cx);
    if (to_file)
        pf_create_file(cx, path);
    const char *model;
    json_t *record;
    json_object_foreach(records, model, record) {
        const char *line = line_of(cx, record);
        to_file ? pf_write(cx, line, strlen(line)) : append_record(cx, path, record);
    }
    return pf_end_files(cx);
}
