/* Copies between strided views: a row at a time, with the rows shared among the threads. */
#include "cpu/tuned/internal/parallel.h"
#include "cpu/tuned/move.h"

#include <string.h>

enum { SHORT_ROW = 8, BLOCK_BYTES = 1 << 16 };

typedef struct {
    int64_t size, from, to; /* the strides are in bytes */
} axis;

typedef struct {
    int rank;
    axis axes[PFK_VIEW_RANK]; /* innermost first */
    int64_t item_size, block_items;
    size_t blocks; /* in each row */
    const char *from;
    char *to;
} copy_job;

static inline void copy_items(int64_t count, const char *from, int64_t from_step, char *to, int64_t to_step,
                              size_t size)
{
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * to_step, from + i * from_step, size);
}

static void copy_row(const copy_job *job, int64_t count, const char *from, char *to)
{
    axis along = job->axes[0];
    if (along.from == job->item_size && along.to == job->item_size)
        memmove(to, from, (size_t)(count * job->item_size));
    else if (job->item_size == 4) /* a constant size makes each copy one move */
        copy_items(count, from, along.from, to, along.to, 4);
    else if (job->item_size == 8)
        copy_items(count, from, along.from, to, along.to, 8);
    else
        copy_items(count, from, along.from, to, along.to, (size_t)job->item_size);
}

static void copy_blocks(const void *arg, pfk_range blocks, unsigned worker)
{
    const copy_job *job = arg;
    (void)worker;
    for (size_t block = blocks.begin; block < blocks.end; block++) {
        int64_t first = (int64_t)(block % job->blocks) * job->block_items,
                row = (int64_t)(block / job->blocks);
        int64_t from = first * job->axes[0].from, to = first * job->axes[0].to,
                left = job->axes[0].size - first;
        for (int i = 1; row; row /= job->axes[i++].size) {
            from += row % job->axes[i].size * job->axes[i].from;
            to += row % job->axes[i].size * job->axes[i].to;
        }
        copy_row(job, left < job->block_items ? left : job->block_items, job->from + from, job->to + to);
    }
}

static void add_outer_axis(copy_job *job, axis outer)
{
    axis *last = &job->axes[job->rank - 1];
    if (last->size == 1)
        *last = outer;
    else if (outer.from == last->size * last->from && outer.to == last->size * last->to)
        last->size *= outer.size;
    else if (outer.size != 1)
        job->axes[job->rank++] = outer;
}

void pfk_copy(const pfk_cpu *cpu, const pfk_view *from, const pfk_view *to)
{
    copy_job job; /* not zeroed, which would be much of a small copy's time */
    job.rank = 1;
    job.axes[0] = (axis){1, 0, 0};
    job.item_size = to->item_size;
    job.from = from->data;
    job.to = to->data;
    int64_t count = 1;
    for (int i = to->rank; i--; count *= to->dims[i]) {
        int own = i + from->rank - to->rank;
        if (!to->dims[i])
            return;
        add_outer_axis(&job, (axis){to->dims[i], own >= 0 && from->dims[own] != 1 ? from->strides[own] : 0,
                                    to->strides[i]});
    }
    if (job.rank > 1 && job.axes[0].size < SHORT_ROW && job.axes[1].size > job.axes[0].size) {
        axis longer = job.axes[1];
        job.axes[1] = job.axes[0];
        job.axes[0] = longer;
    }
    size_t length = (size_t)job.axes[0].size;
    job.block_items = BLOCK_BYTES / job.item_size;
    job.blocks = pfk_ceil_div(length, (size_t)job.block_items);
    pfk_parallel_for(cpu, (size_t)count / length * job.blocks, 2 * pfk_min(length, (size_t)job.block_items),
                     copy_blocks, &job);
}
