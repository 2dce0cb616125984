/* Saves a part as a folder: its model, meta.json, and the tensors that were captured. */
#ifndef PF_KIT_CUT_PART_FILES_H
#define PF_KIT_CUT_PART_FILES_H

#include "kit/cut/capture.h"

#include <jansson.h>

#define META_FILE "meta.json"

typedef struct {
    const char *folder, *file; /* the graph's name in the folder */
    const char *target;        /* or NULL */
    const capture *captured;   /* or NULL */
    bool with_tensors;         /* the captured tensors are stored, and not only their statistics */
} destination;

/* Between pf_begin_files and pf_end_files. Adds to `meta`, which starts meta.json, and leaves the parent
 * current. */
pf_status save_part(outline *parent, const part *piece, const destination *to, json_t *meta);
/* Saves only the part's model, legalised for the destination's target if it has one. */
pf_status save_part_model(outline *parent, const part *piece, const char *path, const destination *to);
/* Stages the removal of the part that was saved in a folder. Returns whether there was one. */
bool remove_part(pf_ctx *cx, const char *folder);

/* A meta.json with only its version. */
json_t *new_meta(void);
/* {"position", "op", "result"} */
json_t *json_of_op(const outline *parent, pf_op op);
/* Where a part's input or output is stored. */
const char *tensor_file(pf_ctx *cx, bool input, size_t index);

#endif
