/* Moves the rows at which images start between the host, which sizes results by them, and the GPU. */
#include "detection.h"

pfg_batch upload_batch(pf_ctx *cx, const pf_call *call, pf_ints starts)
{
    if (pf_check(cx))
        return (pfg_batch){0};
    return (pfg_batch){upload_copy(cx, call, starts.at, starts.len * sizeof *starts.at),
                       (int64_t)starts.len - 1, starts.at[starts.len - 1]};
}

pf_status release_batch(pf_ctx *cx, const pf_call *call, pfg_batch batch, const pfg_queue *queue)
{
    pf_cuda_of(cx)->release(call, (void *)batch.starts);
    return check_queue(cx, queue);
}

pf_ints download_starts(pf_ctx *cx, const pf_call *call, const pfg_queue *queue, const int64_t *starts,
                        int64_t segments)
{
    size_t count = (size_t)segments + 1;
    int64_t *copy = pf_alloc(cx, count, sizeof *copy);
    if (!check_queue(cx, queue))
        pf_cuda_of(cx)->download(cx, call, copy, starts, count * sizeof *copy);
    return (pf_ints){copy, count};
}

void queue_counts(pf_ctx *cx, pf_call *call, pfg_queue *queue, size_t result, const int64_t *starts,
                  int64_t images)
{
    if (!call->out[result].data)
        pf_size_result(cx, call, result, pf_tensor_type(PF_I32, 1, &images));
    if (!pf_check(cx))
        pfg_count_rows(queue, starts, images, call->out[result].data);
}
