/* bisect tests subsets of a model's units (kit/cut/outline.h). Each subset is saved as a part, with the
 * inputs that it gets in the whole model, and is tested in child processes. */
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

typedef enum { PASSES, FAILS, UNTESTABLE } test_outcome;

typedef struct {
    test_outcome outcome;
    const char *reason; /* unless it passes; scratch */
} test_result;

/* oracle.c: decides whether a part fails. `work` is a folder for the runs' files. */
typedef struct {
    const request *asked;
    const char *work;
} oracle;

/* Fails if a configuration cannot run even a graph without ops. */
pf_status check_configurations(pf_ctx *cx, const oracle *tester);
test_result test_part(pf_ctx *cx, const oracle *tester, const part *piece, const destination *saved);
/* The command that test_part runs for the suspect, or the user's check. */
pf_words failing_command(pf_ctx *cx, const request *asked, const part *piece, const destination *saved);

/* selections.c */
typedef LIST(size_t) selection; /* of units, in any order */

typedef struct {
    outline parent;
    oracle tester;
    capture held;
    table results; /* each selection that was tried, with its result */
    size_t runs;
} search_state;

selection units_from(pf_ctx *cx, size_t first, size_t end);
part part_of_selection(search_state *in, selection chosen);
/* Saves a part with its inputs, and perhaps its outputs, as far as they can be captured. Returns why its
 * inputs cannot be, or NULL. */
const char *save_with_tensors(search_state *in, const part *piece, bool with_outputs, destination *to,
                              json_t *meta);
test_result try_selection(search_state *in, selection chosen);

/* search.c. Ranges count units. */
typedef LIST(pf_range) range_list;

/* Both searches give the shortest failing ranges that they found, in order. */
range_list search_from_start(search_state *in);
range_list search_uniformly(search_state *in);
/* Removes units from a failing range for as long as the rest still fails. */
selection reduce(search_state *in, pf_range failing);

#endif
