/* A sweep measures each model in two processes, one for each configuration, and keeps a record of each. */
#ifndef SCORE_H
#define SCORE_H

#include "kit/commands/configuration.h"

#include <pf_report.h>

enum { STRICTEST_LEVEL = -10, LOOSEST_LEVEL = 4, NO_LEVEL };

typedef struct {
    double failure, slowdown; /* GraphNet's b and p */
    bool extended;            /* each kind of failure is tolerated from a level of its own */
} penalties;

typedef struct {
    pf_words paths;
    const char *output, *worker;
    configuration subject, baseline;
    pf_words shapes;
    long seed, threads, trials, timeout;
    penalties rules;
    bool list, merge, retry, json, against;
} request;

/* models.c: the graph files in the folders, sorted, and any path that is no folder. */
word_list find_models(pf_ctx *cx, pf_words paths);

/* worker.c: runs one model in the subject's configuration, in this process. It records its progress in
 * WORKER_REPORT, since it may crash or be killed. */
#define WORKER_REPORT "%s/report.json"
pf_status measure_here(pf_ctx *cx, const request *asked);

/* levels.c */
typedef struct {
    int level;            /* the strictest that it passes */
    double error;         /* the largest finite difference */
    const char *mismatch; /* a difference that fails at every tolerance, or NULL */
} agreement;
agreement compare_output(pf_ctx *cx, const pf_tensor *baseline, const pf_tensor *result);

/* sweep.c: gives each model a record: an earlier one, or a new one, which is appended to the output too. */
pf_status sweep(pf_ctx *cx, const request *asked, word_list models, const json_t *earlier, json_t *records);
/* The record's members that say what was compared. */
json_t *setup_of(pf_ctx *cx, const request *asked);

/* records.c. `records` is an object, with each model's latest record under its path. */
enum { RECORD_VERSION = 1 };
typedef enum { RAN, MISMATCH, RUN_FAILED, COMPILE_FAILED, BASELINE_FAILED, STATUS_COUNT } status;
extern const char *const STATUS_NAMES[STATUS_COUNT];

typedef struct {
    status how;
    int level;
    double speedup; /* 0 if it was not timed */
    bool steady;
} outcome;

outcome outcome_of(const json_t *record);
/* A line for people, without the model. Scratch. */
const char *outcome_text(pf_ctx *cx, const json_t *record);
/* Fails unless every record has the same setup, which is `*setup` if that is not NULL already. */
pf_status read_records(pf_ctx *cx, const char *path, json_t *records, json_t **setup);
/* "-" is stdout. Several processes may append to one file. A NULL record only checks that the file is
 * writable. */
pf_status append_record(pf_ctx *cx, const char *path, const json_t *record);
pf_status write_records(pf_ctx *cx, const char *path, json_t *records);

/* summary.c */
json_t *summarise(json_t *records, const penalties *rules);
void print_summary(pf_ctx *cx, const json_t *summary);

#endif
