/* Reference lowerings that sort each row along an axis and keep part of it. The threads divide the rows among
 * them. */
#include "cpu/reference/sort.h"
#include "kit/lowering/dense_views.h"
#include "lowerings.h"

typedef enum { SORT_ALL, SORT_STABLY, SORT_BY_HEAP, SELECT_AND_SORT, SELECT } sort_method;

typedef struct {
    sort_method method;
    bool descending;
    int64_t wanted;     /* how many elements must be put in order; the results hold the last of these */
    bool most_frequent; /* the result is the mode of a fully sorted row */
    pfk_view x, values, indices; /* with the axis last */
    pfk_sort_entry *entries;     /* one row for each worker */
} sort_job;

static void sort_entries(const sort_job *job, pfk_sort_entry *entries, int64_t count)
{
    if (job->method == SORT_ALL)
        pfk_sort(entries, count);
    else if (job->method == SORT_STABLY)
        pfk_sort_stably(entries, count);
    else if (job->method == SORT_BY_HEAP)
        pfk_sort_smallest(entries, count, job->wanted);
    else
        pfk_sort_around(entries, count, job->wanted - 1);
    if (job->method == SELECT_AND_SORT)
        pfk_sort(entries, job->wanted - 1);
}

/* Returns the end of the first longest run of equal keys. */
static int64_t end_of_longest_run(const pfk_sort_entry *entries, int64_t count)
{
    int64_t best_end = 0;
    for (int64_t i = 0, run = 0, longest = 0; i < count; i++) {
        run = i && entries[i].key == entries[i - 1].key ? run + 1 : 1;
        if (run > longest)
            longest = run, best_end = i + 1;
    }
    return best_end;
}

static void sort_row(void *arg, size_t row, unsigned worker)
{
    const sort_job *job = arg;
    pfk_row x = pfk_view_row(&job->x, (int64_t)row), values = pfk_view_row(&job->values, (int64_t)row),
            indices = pfk_view_row(&job->indices, (int64_t)row);
    pfk_sort_entry *entries = job->entries + worker * x.length;
    pfk_sort_entries_of(x, job->descending, entries);
    sort_entries(job, entries, x.length);
    int64_t end = job->most_frequent ? end_of_longest_run(entries, x.length) : job->wanted;
    for (int64_t i = 0; i < values.length; i++) {
        int64_t position = entries[end - values.length + i].position;
        memcpy(values.at + i * values.step, x.at + position * x.step, (size_t)job->x.item_size);
        pfk_store_int(indices, i, position);
    }
}

static int sorted_axis(pf_ctx *cx, const pf_call *call)
{
    return checked_axis(cx, pf_op_is(cx, call->op, "topk_v1") ? -1 : pf_attr_int(cx, call->op, "axis"),
                        call->in[0].type.rank);
}

static int64_t size_along(pf_ctx *cx, const pf_call *call, const pf_tensor *tensor)
{
    return tensor->type.rank ? tensor->type.dims[sorted_axis(cx, call)] : 1;
}

static pf_status reserve_entries(pf_ctx *cx, pf_call *call)
{
    size_t length = pf_element_count(&call->in[0].type) ? (size_t)size_along(cx, call, &call->in[0]) : 0;
    call->workspace_size = pf_thread_count(cx) * length * sizeof(pfk_sort_entry);
    return pf_check(cx);
}

/* Returns a view of one of the call's tensors, as rows of that length. */
static pfk_view rows_of(const pf_call *call, const pf_tensor *tensor, int axis, int64_t length)
{
    const pf_type *x = &call->in[0].type;
    int64_t dims[] = {size_product(x, 0, axis), length, size_product(x, axis + 1, x->rank)};
    return pfk_view_move_last(view_shaped(tensor, 3, dims), 1);
}

static pf_status sort_rows(pf_ctx *cx, const pf_call *call, sort_job job, int64_t kept)
{
    int axis = sorted_axis(cx, call);
    job.x = rows_of(call, &call->in[0], axis, size_along(cx, call, &call->in[0]));
    job.values = rows_of(call, &call->out[0], axis, kept);
    job.indices = rows_of(call, &call->out[1], axis, kept);
    job.entries = call->workspace;
    pf_parallel(cx, (size_t)pfk_view_row_count(&job.values), sort_row, &job);
    return pf_check(cx);
}

/* Each op chooses its sorting algorithm as Paddle does, because the algorithm decides the order of ties. */
static bool heap_is_quicker(pf_ctx *cx, const pf_call *call, int64_t k)
{
    return k < (size_along(cx, call, &call->in[0]) + 63) / 64;
}

static pf_status run_topk(pf_ctx *cx, pf_call *call)
{
    int64_t k = size_along(cx, call, &call->out[0]);
    sort_method method = heap_is_quicker(cx, call, k)           ? SORT_BY_HEAP
                         : pf_attr_bool(cx, call->op, "sorted") ? SELECT_AND_SORT
                                                                : SELECT;
    sort_job job = {.method = method, .descending = pf_attr_bool(cx, call->op, "largest"), .wanted = k};
    return sort_rows(cx, call, job, k);
}

static pf_status run_topk_v1(pf_ctx *cx, pf_call *call)
{
    int64_t k = size_along(cx, call, &call->out[0]);
    return sort_rows(cx, call, (sort_job){.method = SORT_BY_HEAP, .descending = true, .wanted = k}, k);
}

static pf_status run_argsort(pf_ctx *cx, pf_call *call)
{
    sort_job job = {.method = pf_attr_bool(cx, call->op, "stable") ? SORT_STABLY : SORT_ALL,
                    .descending = pf_attr_bool(cx, call->op, "descending"),
                    .wanted = size_along(cx, call, &call->in[0])};
    return sort_rows(cx, call, job, job.wanted);
}

static pf_status run_kthvalue(pf_ctx *cx, pf_call *call)
{
    int64_t k = pf_attr_int(cx, call->op, "k");
    sort_job job = {.method = heap_is_quicker(cx, call, k) ? SORT_BY_HEAP : SELECT, .wanted = k};
    return sort_rows(cx, call, job, 1);
}

static pf_status run_mode(pf_ctx *cx, pf_call *call)
{
    return sort_rows(cx, call, (sort_job){.method = SORT_ALL, .most_frequent = true}, 1);
}

// clang-format off
static const pf_lowering LOWERINGS[] = {
    {REFERENCE("topk"), .accept = accept_numbers, .reshape = reserve_entries, .run = run_topk},
    {REFERENCE("topk_v1"), .accept = accept_numbers, .reshape = reserve_entries, .run = run_topk_v1},
    {REFERENCE("argsort"), .accept = accept_numbers, .reshape = reserve_entries, .run = run_argsort},
    {REFERENCE("kthvalue"), .accept = accept_numbers, .reshape = reserve_entries, .run = run_kthvalue},
    {REFERENCE("mode"), .accept = accept_numbers, .reshape = reserve_entries, .run = run_mode},
};
// clang-format on

void add_order_lowerings(pf_ctx *cx)
{
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
