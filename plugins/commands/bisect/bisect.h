/* A search tries sets of a model's units. Each is saved as a part, with real inputs, and judged in other
 * processes. */
#ifndef BISECT_H
#define BISECT_H

#include "kit/commands/configuration.h"
#include "kit/cut/parent.h"
#include "kit/cut/part_files.h"

typedef struct {
    parent_request model;
    configuration suspect, baseline;
    const char *check, *search;
    long piece_size, timeout, max_runs;
    double tolerance; /* 0: that of `verify` */
    bool use_all_inputs;
} request;

typedef enum { PASSES, FAILS, UNTESTABLE } verdict;

typedef struct {
    verdict outcome;
    const char *reason; /* unless it passes; scratch */
} judgement;

/* judge.c. `work` is a folder for the runs' files. */
typedef struct {
    const request *asked;
    const char *work;
} judge;

/* Fails if a configuration cannot run even a graph without ops. */
pf_status check_configurations(pf_ctx *cx, const judge *by);
judgement judge_part(pf_ctx *cx, const judge *by, const part *piece, const destination *saved);
/* What judge_part runs for the suspect, or as the check. */
pf_words failing_command(pf_ctx *cx, const request *asked, const part *piece, const destination *saved);

/* trials.c */
typedef LIST(size_t) selection; /* of units, in any order */

typedef struct {
    outline parent;
    judge by;
    capture held;
    table judged; /* each selection that was tried, with its judgement */
    size_t runs;
} inquiry;

selection units_from(pf_ctx *cx, size_t first, size_t end);
part part_of_selection(inquiry *in, selection chosen);
/* Saves a part with its inputs, and perhaps its outputs, as far as they can be captured. Returns why its
 * inputs cannot be, or NULL. */
const char *save_with_tensors(inquiry *in, const part *piece, bool with_outputs, destination *to,
                              json_t *meta);
judgement try_selection(inquiry *in, selection chosen);

/* search.c. A stretch is some units in a row. */
typedef LIST(pf_range) stretch_list;

/* Each gives the shortest stretches that it found to fail, in order. */
stretch_list search_from_start(inquiry *in);
stretch_list search_uniformly(inquiry *in);
/* Takes units out of a stretch that fails, for as long as it still does. */
selection shrink(inquiry *in, pf_range failing);

#endif
