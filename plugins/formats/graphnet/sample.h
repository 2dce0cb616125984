/* A sample's files. */
#ifndef GRAPHNET_SAMPLE_H
#define GRAPHNET_SAMPLE_H

#include "python.h"

#define FORMAT "graphnet"
#define MODEL_CLASS "GraphModule"
/* Starts the comment above `return` that lists the outputs' names, if those differ from their variables'
 * names. */
#define NAMES_COMMENT "# outputs: "
/* A note on a tensor whose meta has NaN for its mean or std. GraphNet fills it differently from one that
 * lacks them. */
#define NAN_NOTE "drawn_as_nan"
/* An attribute of the root. */
#define MODEL_NAME_ATTR "model_name"

typedef enum { DESCRIPTION_FILE, WEIGHT_FILE, INPUT_FILE, HASH_FILE, SIDECAR_COUNT } sidecar;

/* The root's origin record: the sidecar files of model.py, as they were read. A missing file's `at` is
 * NULL. */
typedef struct {
    pf_bytes content[SIDECAR_COUNT];
} sidecars;

/* plugin.c */
const char *sidecar_path(pf_ctx *cx, const char *model_path, sidecar which);

/* read_metas.c: makes the weights and then the inputs, and fills them with random numbers. */
value_list read_metas(pf_ctx *cx, const sidecars *files);
/* write_metas.c: appends the class that describes an input or a weight, which `forward` takes as `name`. */
void write_meta(pf_ctx *cx, pf_value value, const char *name);
/* Gives the inputs the sizes that their meta classes state, and fails if shape inference rejects those. */
pf_status check_exact_sizes(pf_ctx *cx);

/* comments.c. Each statement stands under one like `# pd_op.split: ([2xf32, xi64]) <- (...)`. */
typedef struct {
    bool is_list;
    LIST(pf_type) types;
} commented_result;
typedef LIST(commented_result) commented_results;

/* Gives no results if the comment has another form. */
commented_results results_in_comment(pf_ctx *cx, const char *comment);
/* Such as -1x64xf32. */
const char *type_in_comment(pf_ctx *cx, pf_value value);

pf_status read_sample(pf_ctx *cx, const pf_source *source);
pf_status write_sample(pf_ctx *cx, const char *path);

#endif
