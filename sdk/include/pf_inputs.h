/* pf_inputs.h: the extensions behind --input, --lod and --input-shape. C11, and valid C++. Since ABI 1.1. The
 * rules at the top of pf.h hold here too.
 *
 * The bundled plugins `input_generator` and `input_shapes` provide them. Most callers need only
 * pf_make_inputs and pf_declare_input_shapes, which forward here. Slots are appended, never moved or removed.
 */
#ifndef PF_INPUTS_H
#define PF_INPUTS_H

#include "pf.h"

#ifdef __cplusplus
extern "C" {
#endif

#define PF_INPUTS_EXTENSION "pf.inputs/1"

typedef struct {
    uint32_t size;
    /* As pf_make_inputs. `size` is sizeof *options. */
    const pf_tensor *(*make)(pf_ctx *cx, const pf_input_options *options, size_t size);
} pf_inputs;

#define PF_INPUT_SHAPES_EXTENSION "pf.input_shapes/1"

/* The check that allowed a fixed batch size to be changed. */
typedef struct {
    int64_t old_batch;
    int64_t items;  /* in the larger of the two batches that were run; the other had one */
    int64_t values; /* compared for each item */
} pf_batch_check;

enum {
    /* For a graph that is run and not saved. If it cannot be shown to be right at the new sizes, it gets them
     * anyway, with a warning on stderr, since Paddle would run it too. */
    PF_SHAPES_LENIENT = 1
};

typedef struct {
    uint32_t size;
    /* As pf_declare_input_shapes, with PF_SHAPES_* flags. */
    pf_status (*declare)(pf_ctx *cx, pf_words shapes, unsigned flags);
    /* Scratch. NULL if `declare` has not changed the current graph's batch size. */
    const pf_batch_check *(*batch_check)(pf_ctx *cx);
} pf_input_shapes;

/* As pf_declare_input_shapes, with PF_SHAPES_* flags. Without shapes it opens no plugin. */
static inline pf_status pf_apply_input_shapes(pf_ctx *cx, pf_words shapes, unsigned flags)
{
    const void *found = shapes.len ? pf_require_extension(cx, PF_INPUT_SHAPES_EXTENSION) : NULL;
    return found ? ((const pf_input_shapes *)found)->declare(cx, shapes, flags) : pf_check(cx);
}

#ifdef __cplusplus
}
#endif
#endif
