/* Puts a model's units in groups, by position or by kind. All memory is scratch. */
#ifndef PF_KIT_CUT_DIVISION_H
#define PF_KIT_CUT_DIVISION_H

#include "kit/cut/outline.h"

typedef LIST(int64_t) cut_list;

typedef struct {
    size_t count;
    size_t *group; /* by unit; `count` for one that is left out. No unit reads from a later group. */
    cut_list cuts; /* if it is by position, group i runs from cut i up to the next */
    bool *apart;   /* if it is by kind, whether each group holds the ops that were set apart */
} division;

/* divide_by_position.c. Cuts are sorted and distinct, and none falls inside a unit. */
typedef struct {
    const char *positions; /* "10,50", or else: */
    long parts;
    bool head_and_tail;
} cut_request;

pf_status parse_positions(pf_ctx *cx, const char *text, cut_list *cuts);
cut_list choose_cuts(const outline *parent, const cut_request *asked);
division divide_at(const outline *parent, cut_list cuts);

/* divide_by_kind.c. Flags are by unit, and NULL on failure. */
bool *units_with_types(const outline *parent, const char *types);
bool *units_refused_by(const outline *parent, const char *target);
/* The fewest groups that alternate between only flagged units and only others. */
division divide_around(const outline *parent, const bool *flagged);
/* Two groups: the second has the flagged units and all units that depend on them. */
division divide_before(const outline *parent, const bool *flagged);

/* division.c */
typedef struct {
    cut_request cuts;
    const char *around, *target;
} division_request;

// clang-format off
#define DIVISION_FLAGS(asked) \
    {"--split-positions", "10,50", PF_FLAG_TEXT, &(asked).cuts.positions, "a part runs from each of these up to the next"}, \
    {"--group-head-and-tail", NULL, PF_FLAG_SWITCH, &(asked).cuts.head_and_tail, "add the first position and the last"}, \
    {"--parts", "N", PF_FLAG_POSITIVE, &(asked).cuts.parts, "cut the whole model into N parts of similar size"}, \
    {"--around", "TYPE,...", PF_FLAG_TEXT, &(asked).around, "set ops of these types apart from the rest"}
// clang-format on

/* How many of the flags that exclude each other were given. */
int ways_to_divide(const division_request *asked);
/* The result has no groups if the flags ask for no division. */
division divide(const outline *parent, const division_request *asked);

#endif
