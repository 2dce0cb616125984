/* A sample's files. */
#ifndef GRAPHNET_SAMPLE_H
#define GRAPHNET_SAMPLE_H

#include "python.h"

#define FORMAT "graphnet"
#define MODEL_CLASS "GraphModule"
/* Above `return`, and followed by strings: the outputs' names, where those are not their variables'. */
#define NAMES_COMMENT "# outputs: "
/* On a tensor whose meta has NaN for its mean or std, which is drawn otherwise than one that lacks them. */
#define NAN_NOTE "drawn_as_nan"
/* On the root. */
#define MODEL_NAME_ATTR "model_name"

typedef enum { DESCRIPTION_FILE, WEIGHT_FILE, INPUT_FILE, HASH_FILE, COMPANION_COUNT } companion;

/* The root's origin record: the files beside the model, as they were read. One that is missing is at NULL. */
typedef struct {
    pf_bytes content[COMPANION_COUNT];
} companions;

/* plugin.c */
const char *companion_path(pf_ctx *cx, const char *model_path, companion which);

/* read_metas.c: makes the weights, and then the inputs, and draws their elements. */
value_list read_metas(pf_ctx *cx, const companions *files);
/* write_metas.c: appends the class that describes an input or a weight, which `forward` takes as `name`. */
void write_meta(pf_ctx *cx, pf_value value, const char *name);
/* Gives the inputs the sizes that their classes state, and fails if the ops do not take those. */
pf_status check_exact_sizes(pf_ctx *cx);

/* comments.c. Each statement stands under one like `# pd_op.split: ([2xf32, xi64]) <- (...)`. */
typedef struct {
    bool is_list;
    LIST(pf_type) types;
} commented_result;
typedef LIST(commented_result) commented_results;

/* None if the comment has another form. */
commented_results results_in_comment(pf_ctx *cx, const char *comment);
/* Such as -1x64xf32. */
const char *type_in_comment(pf_ctx *cx, pf_value value);

pf_status read_sample(pf_ctx *cx, const pf_source *source);
pf_status write_sample(pf_ctx *cx, const char *path);

#endif
