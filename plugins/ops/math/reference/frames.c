/* Reference lowerings that cut a signal into overlapping frames, and overlap-add such frames. */
#include "kit/lowering/dense_views.h"
#include "lowerings.h"

/* A signal, or its frames, as [before][frames][frame length][after]. */
typedef struct {
    pfk_view signal, frames;
} framing;

static framing framing_of(pf_ctx *cx, pf_op op, const pf_tensor *signal, const pf_tensor *frames)
{
    bool first = pf_attr_int(cx, op, "axis") == 0;
    int axis = first ? 0 : signal->type.rank - 1;
    pfk_view line = view_around_axis(signal, axis);
    int64_t dims[] = {line.dims[0], frames->type.dims[axis], frames->type.dims[axis + 1], line.dims[2]};
    pfk_view stored = view_shaped(frames, 4, dims);
    framing made = {.frames = first ? stored : pfk_view_permute(stored, (int64_t[]){0, 2, 1, 3})};
    made.signal = pfk_view_repeat(pfk_view_narrow(line, 1, 0, made.frames.dims[2]), 1, made.frames.dims[1]);
    made.signal.strides[1] =
        made.frames.dims[1] > 1 ? line.strides[1] * pf_attr_int(cx, op, "hop_length") : 0;
    return made;
}

static pf_status run_frame(pf_ctx *cx, pf_call *call)
{
    framing cut = framing_of(cx, call->op, &call->in[0], &call->out[0]);
    pfk_ref_copy(cut.signal, cut.frames);
    return pf_check(cx);
}

static pf_status run_overlap_add(pf_ctx *cx, pf_call *call)
{
    framing cut = framing_of(cx, call->op, &call->out[0], &call->in[0]);
    pfk_ref_copy(view_of_number(&(double){0}), view_of(&call->out[0]));
    for (int64_t i = 0; i < cut.frames.dims[1] && pfk_view_count(&cut.frames); i++) {
        pfk_view terms[] = {pfk_view_narrow(cut.signal, 1, i, 1), pfk_view_narrow(cut.frames, 1, i, 1)};
        pfk_ref_map(pfk_formula_named("add"), terms, PF_COUNT(terms), terms[0]);
    }
    return pf_check(cx);
}

void add_frame_lowerings(pf_ctx *cx)
{
    static const pf_lowering LOWERINGS[] = {
        {REFERENCE("frame"), .run = run_frame},
        {REFERENCE("overlap_add"), .accept = accept_numbers, .run = run_overlap_add},
    };
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
