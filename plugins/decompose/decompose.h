/* A model's units are put in groups, by position or by kind, and each group is written as a part. */
#ifndef DECOMPOSE_H
#define DECOMPOSE_H

#include "support/cut/parent.h"
#include "support/cut/part_files.h"

typedef LIST(int64_t) cut_list;

typedef struct {
    size_t count;
    size_t *group; /* by unit; `count` for one that is left out. No unit reads from a later group. */
    cut_list cuts; /* if it is by position, group i runs from cut i up to the next */
    bool *apart;   /* if it is by kind, whether each group holds the ops that were set apart */
} division;

/* positions.c. Cuts are sorted and distinct, and none falls inside a unit. */
typedef struct {
    const char *positions; /* "10,50", or else: */
    long parts;
    bool head_and_tail;
} cut_request;

pf_status parse_positions(pf_ctx *cx, const char *text, cut_list *cuts);
cut_list choose_cuts(const outline *parent, const cut_request *asked);
division divide_at(const outline *parent, cut_list cuts);

/* kinds.c. Flags are by unit, and NULL on failure. */
bool *units_with_types(const outline *parent, const char *types);
bool *units_refused_by(const outline *parent, const char *target);
/* As few groups as can be, which by turns hold only flagged units and only others. */
division divide_around(const outline *parent, const bool *flagged);
/* Two groups: the second has the flagged units and all that follows from them. */
division divide_before(const outline *parent, const bool *flagged);

typedef struct {
    parent_request model;
    const char *target;
    bool chain, use_all_inputs, capture, no_run, reference;
    const char *file;           /* the name for each graph; NULL for that of the format or target */
    const char *const *folders; /* for each part; NULL for part_0 and so on */
} parts_request;

// clang-format off
#define MEASURING_FLAGS(asked) \
    {"--capture", NULL, PF_FLAG_SWITCH, &(asked).capture, "store the real tensors at each cut"}, \
    {"--no-run", NULL, PF_FLAG_SWITCH, &(asked).no_run, "do not run the model; only weights get statistics"}, \
    {"--reference", NULL, PF_FLAG_SWITCH, &(asked).reference, "run it with no passes, on the plain kernels"}
// clang-format on

/* measure.c */
pf_status check_measuring_flags(pf_ctx *cx, const parts_request *asked);
/* Runs the parent for the parts' inputs and outputs. A run that nobody asked for may fail, and then gives its
 * `excuse`, unless that is NULL. NULL if nothing was measured. */
const capture *measure_parts(outline *parent, const part *parts, size_t count, const parts_request *asked,
                             const char **excuse);

/* write_parts.c */
/* For out/det.json, they go to folders in `out`, each as det.json. */
void place_parts_beside(pf_ctx *cx, const char *graph_file, parts_request *asked);
pf_status write_parts(outline *parent, const division *divided, const parts_request *asked);

/* decompose.c and extract.c */
int decompose_command(pf_ctx *cx, int argc, char **argv);
int extract_command(pf_ctx *cx, int argc, char **argv);

/* marks.c */
#define PARTS_FORMAT "parts"
pf_status mark_cuts(pf_ctx *cx, pf_op root);
pf_status write_marked_parts(pf_ctx *cx, const char *path);

#endif
