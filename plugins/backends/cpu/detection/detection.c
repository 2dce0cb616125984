/* cpu_tuned_detection: non-maximum suppression and roi_align on the tuned kernels. */
#include "cpu/tuned/boxes.h"
#include "cpu/tuned/move.h"
#include "kit/lowering/box_batches.h"
#include "kit/lowering/suppression.h"
#include "kit/tuned/lowering.h"

static int64_t suppress_class(const void *state, const pfk_ref_nms *nms, pfk_candidate *list, int64_t count,
                              pfk_candidate *scratch)
{
    pfk_ref_nms vectorised = *nms;
    vectorised.clears = pfk_box_table_test_of(state);
    return pfk_ref_greedy_class(&vectorised, list, pfk_drop_low_scores(list, count, nms->considered),
                                scratch);
}

/* The workspace holds the images with their channels last, and then each worker's memory. */
typedef struct {
    pfk_cpu cpu;
    pfk_ref_box_pooling pooling;
    size_t images_size, lists_size, worker_size;
    pf_ints starts;
} align_state;

static size_t whole_lines(size_t size)
{
    return (size + 63) / 64 * 64;
}

static pf_status reshape_align(pf_ctx *cx, pf_call *call)
{
    align_state *state = call->state;
    if (result_is_empty(call))
        return PF_OK;
    state->pooling = box_pooling_of(cx, call);
    state->images_size = whole_lines(pf_byte_count(&call->in[0].type) + PFK_ALIGN_OVERREAD * sizeof(float));
    state->lists_size = whole_lines(pfk_ref_align_scratch_size(&state->pooling));
    state->worker_size = state->lists_size + pfk_align_workspace_size(&state->pooling);
    call->workspace_size = state->images_size + state->cpu.threads.workers * state->worker_size;
    return pf_check(cx);
}

static void align_box(void *arg, size_t box, unsigned worker)
{
    const pf_call *call = arg;
    const align_state *state = call->state;
    pf_tensor images = {call->in[0].type, call->workspace};
    char *own = (char *)call->workspace + state->images_size + worker * state->worker_size;
    pfk_ref_find_taps(&state->pooling, slice_at(&call->in[1], (int64_t)box), (pfk_box_tap *)own);
    pfk_align_box(&state->cpu, &state->pooling, (pfk_box_tap *)own,
                  slice_at(&images, image_of_row(state->starts, (int64_t)box)), own + state->lists_size,
                  slice_at(&call->out[0], (int64_t)box));
}

static void align_planar_box(void *arg, size_t box, unsigned worker)
{
    const pf_call *call = arg;
    const align_state *state = call->state;
    pfk_ref_align_box(&state->pooling, slice_at(&call->in[0], image_of_row(state->starts, (int64_t)box)),
                      slice_at(&call->in[1], (int64_t)box),
                      (char *)call->workspace + worker * state->lists_size,
                      slice_at(&call->out[0], (int64_t)box));
}

static pf_status run_align(pf_ctx *cx, pf_call *call)
{
    enum { TAPS_PER_BIN = 4 };
    align_state *state = call->state;
    const int64_t *dims = call->in[0].type.dims;
    if (result_is_empty(call) || check_box_sizes(cx, call, &state->pooling))
        return pf_check(cx);
    state->starts = image_starts(cx, &call->in[1], &call->in[2]);
    if (check_image_count(cx, state->starts, dims[0]))
        return PF_FAILED;
    /* A few boxes read less than transposing the images would. */
    bool transposes = elements_of(&call->out[0]) >= elements_of(&call->in[0]) / TAPS_PER_BIN;
    if (transposes) {
        pfk_permute(&state->cpu, 4, (size_t[]){dims[0], dims[1], dims[2], dims[3]}, (size_t[]){0, 2, 3, 1},
                    call->in[0].data, call->workspace);
        memset((float *)call->workspace + elements_of(&call->in[0]), 0, PFK_ALIGN_OVERREAD * sizeof(float));
    }
    pf_parallel(cx, (size_t)call->in[1].type.dims[0], transposes ? align_box : align_planar_box, call);
    return pf_check(cx);
}

PF_PLUGIN(cx)
{
    static const nms_kernel NMS = {suppress_class};
    static const pf_lowering ALIGN = {TUNED("roi_align", align_state), .accept = accept_float32,
                                      .create = choose_cpu, .reshape = reshape_align, .run = run_align};
    add_suppression_lowerings(cx, (pf_lowering){TUNED(NULL, pfk_cpu), .create = choose_cpu}, &NMS);
    pf_add_lowerings(cx, &ALIGN, 1);
}
