/* GraphNet's scores: geometric means of speed-ups, in which a failure counts as a penalty. */
#include "score.h"

#include <float.h>
#include <math.h>

enum { FROZEN_LEVEL = 1 }; /* from which ES(t) keeps each verdict, and begins to tolerate failures */

static double rectified_speedup(outcome found, int level, const penalties *rules)
{
    if (found.level > level)
        return rules->failure;
    return found.speedup < 1 ? pow(found.speedup, rules->slowdown + 1) : found.speedup;
}

static int tolerated_from(status how, const penalties *rules)
{
    static const int
        USUAL[] = {[RAN] = 1, [MISMATCH] = 1, [RUN_FAILED] = 3, [COMPILE_FAILED] = 3, [BASELINE_FAILED] = 3},
        EXTENDED[] = {
            [RAN] = 1, [MISMATCH] = 2, [RUN_FAILED] = 3, [COMPILE_FAILED] = 4, [BASELINE_FAILED] = 3};
    return (rules->extended ? EXTENDED : USUAL)[how];
}

static double error_aware_speedup(outcome found, int level, const penalties *rules)
{
    if (level < FROZEN_LEVEL || found.level <= FROZEN_LEVEL)
        return rectified_speedup(found, level, rules);
    return level >= tolerated_from(found.how, rules) ? 1 : rules->failure;
}

static double weight_of(int level)
{
    return level <= -8 ? 0.001 : level == -7 ? 0.13 : level == -6 ? 0.40 : 0.48;
}

static json_t *summarise_level(json_t *records, int level, const penalties *rules)
{
    double plain = 0, aware = 0, speedups = 0, count = (double)json_object_size(records);
    int correct = 0, slower = 0;
    const char *model;
    json_t *record;
    json_object_foreach(records, model, record) {
        outcome found = outcome_of(record);
        plain += log(rectified_speedup(found, level, rules));
        aware += log(error_aware_speedup(found, level, rules));
        if (found.level > level)
            continue;
        correct++;
        slower += found.speedup < 1;
        speedups += log(found.speedup);
    }
    return json_pack("{s:i, s:i, s:i, s:o, s:f, s:f}", "t", level, "correct", correct, "slower", slower,
                     "speedup", correct ? json_real(exp(speedups / correct)) : json_null(), "S",
                     exp(plain / count), "ES", exp(aware / count));
}

static double number_in(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

json_t *summarise(json_t *records, const penalties *rules)
{
    json_t *levels = json_array(), *statuses = json_object(), *all = json_array(), *record;
    double weighted = 0, weights = 0;
    for (int level = STRICTEST_LEVEL; level <= LOOSEST_LEVEL; level++) {
        json_t *row = summarise_level(records, level, rules);
        weighted += weight_of(level) * log10(fmax(number_in(row, "ES"), DBL_MIN));
        weights += weight_of(level);
        json_array_append_new(levels, row);
    }
    int counts[STATUS_COUNT] = {0}, unsteady = 0;
    const char *model;
    json_object_foreach(records, model, record) {
        counts[outcome_of(record).how]++;
        unsteady += !outcome_of(record).steady;
        json_array_append(all, record);
    }
    for (status how = RAN; how < STATUS_COUNT; how++)
        json_object_set_new(statuses, STATUS_NAMES[how], json_integer(counts[how]));
    return json_pack("{s:i, s:o, s:i, s:o, s:f, s:o}", "models", (int)json_object_size(records), "statuses",
                     statuses, "unsteady", unsteady, "levels", levels, "score", weighted / weights, "records",
                     all);
}

static void print_levels(pf_ctx *cx, const json_t *summary)
{
    size_t i;
    const json_t *row;
    printf("   t  correct  slower  speed-up      S(t)     ES(t)\n");
    json_array_foreach(json_object_get(summary, "levels"), i, row)
        printf("%4.0f %8.0f %7.0f %9s %9.3f %9.3f\n", number_in(row, "t"), number_in(row, "correct"),
               number_in(row, "slower"),
               number_in(row, "correct") ? pf_text(cx, "%.3f", number_in(row, "speedup")) : "-",
               number_in(row, "S"), number_in(row, "ES"));
}

void print_summary(pf_ctx *cx, const json_t *summary)
{
    size_t i;
    const json_t *record;
    json_array_foreach(json_object_get(summary, "records"), i, record)
        if (outcome_of(record).level > FROZEN_LEVEL)
            pf_say(stdout, "%s: %s", json_string_value(json_object_get(record, "model")),
                   outcome_text(cx, record));
    print_levels(cx, summary);
    const char *counts = "";
    for (status how = RAN; how < STATUS_COUNT; how++) {
        double count = number_in(json_object_get(summary, "statuses"), STATUS_NAMES[how]);
        counts = count ? pf_text(cx, "%s%s %.0f %s", counts, *counts ? "," : "", count, STATUS_NAMES[how])
                       : counts;
    }
    printf("%.0f model%s:%s\n", number_in(summary, "models"), number_in(summary, "models") == 1 ? "" : "s",
           counts);
    if (number_in(summary, "unsteady"))
        printf("%.0f had unsteady times; --retry measures them again\n", number_in(summary, "unsteady"));
    printf("score %.4f, the weighted mean of log10 ES(t)\n", number_in(summary, "score"));
}
