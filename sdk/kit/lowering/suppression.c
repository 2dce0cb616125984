/* Non-maximum suppression. Each class of each image is a parallel task, with its own slice of the candidates.
 */
#include "kit/lowering/suppression.h"

#include "kit/lowering/box_settings.h"

#include <math.h>

typedef struct {
    const pf_call *call;
    pfk_ref_nms nms;
    bool matrix;
    bool by_rows; /* the scores are [rows][classes], with a box for each; or else [images][classes][rows] */
    int64_t classes, background;
    float score_threshold;
    bool takes_all; /* there is no threshold */
    const float *scores;
    pf_ints starts;
    pfk_candidate *list, *scratch; /* each has one entry for each score */
} nms_job;

/* Marks the end of a class's kept boxes, unless they fill its slice. */
enum { END_OF_PART = -1 };

static pf_status shape_multiclass_nms(pf_ctx *cx, pf_call *call)
{
    call->workspace_size = 2 * sizeof(pfk_candidate) * (size_t)(elements_of(&call->in[1]) + 1);
    return pf_check(cx);
}

static pf_ints even_starts(pf_ctx *cx, int64_t images, int64_t rows)
{
    int64_t *starts = pf_alloc(cx, (size_t)images + 1, sizeof *starts);
    for (int64_t image = 0; starts && image <= images; image++)
        starts[image] = image * rows;
    return (pf_ints){starts, (size_t)images + 1};
}

static nms_job read_job(pf_ctx *cx, const pf_call *call)
{
    const pf_tensor *scores = &call->in[1];
    bool matrix = pf_op_is(cx, call->op, "matrix_nms"), by_rows = scores->type.rank == 2;
    pfk_candidate *list = call->workspace;
    return (nms_job){.call = call,
                     .nms = nms_rule_of(cx, call),
                     .matrix = matrix,
                     .by_rows = by_rows,
                     .classes = elements_of(scores) ? scores->type.dims[1] : 0,
                     .background = pf_attr_int(cx, call->op, "background_label"),
                     .score_threshold = float_attr(cx, call, "score_threshold"),
                     .scores = scores->data,
                     .starts = by_rows
                                   ? image_starts(cx, &call->in[0], call->in_count == 3 ? &call->in[2] : NULL)
                                   : even_starts(cx, scores->type.dims[0], scores->type.dims[2]),
                     .list = list,
                     .scratch = list + elements_of(scores)};
}

typedef struct {
    int64_t first_row, rows, place; /* its place in the list */
} class_part;

static class_part part_of(const nms_job *job, int64_t image, int64_t label)
{
    int64_t first_row = job->starts.at[image], rows = job->starts.at[image + 1] - first_row;
    return (class_part){first_row, rows, first_row * job->classes + label * rows};
}

static void suppress_class(void *arg, size_t task, unsigned worker)
{
    (void)worker;
    const nms_job *job = arg;
    const nms_kernel *kernel = job->call->detail;
    int64_t label = (int64_t)task % job->classes, count = 0;
    class_part part = part_of(job, (int64_t)task / job->classes, label);
    pfk_candidate *list = job->list + part.place;
    for (int64_t i = 0; i < part.rows && label != job->background; i++) {
        int64_t box = job->by_rows ? (part.first_row + i) * job->classes + label : part.first_row + i;
        float score = job->scores[job->by_rows ? box : part.place + i];
        if (job->takes_all || score > job->score_threshold)
            list[count++] = (pfk_candidate){score, (int32_t)label, (int32_t)box};
    }
    count = job->matrix
                ? pfk_ref_matrix_class(&job->nms, list, count, (float *)(job->scratch + part.place))
                : kernel->greedy_class(job->call->state, &job->nms, list, count, job->scratch + part.place);
    if (count < part.rows)
        list[count].box = END_OF_PART;
}

/* Moves an image's kept boxes down to `chosen`, which does not lie after the image's first slice. */
static int64_t join_classes(const nms_job *job, int64_t image, pfk_candidate *chosen)
{
    int64_t count = 0;
    for (int64_t label = 0; label < job->classes; label++) {
        class_part part = part_of(job, image, label);
        for (int64_t i = part.place; i < part.place + part.rows && job->list[i].box != END_OF_PART; i++)
            chosen[count++] = job->list[i];
    }
    return count;
}

static int64_t choose_for_image(const nms_job *job, int64_t image, pfk_candidate *chosen)
{
    int64_t count = join_classes(job, image, chosen);
    return job->matrix ? pfk_ref_matrix_image(&job->nms, chosen, count)
                       : pfk_ref_greedy_image(&job->nms, chosen, count, job->by_rows);
}

/* The form without an index result cannot return an empty tensor. */
static pf_status give_placeholder(pf_ctx *cx, pf_call *call)
{
    float *out = size_box_rows(cx, call, 0, 1, 1);
    if (out)
        *out = -1;
    return pf_set_offsets(cx, call, 0, (int64_t[]){0, 1}, 2);
}

/* A row is a class, a score and a box. */
static pf_status give_detections(pf_ctx *cx, pf_call *call, const nms_job *job, pf_ints starts)
{
    int64_t count = starts.at[starts.len - 1], coordinates = job->nms.coordinates;
    float *row = size_box_rows(cx, call, 0, count, coordinates + 2);
    int32_t *index = call->out_count > 1 ? size_box_rows(cx, call, 1, count, 1) : NULL;
    if (pf_check(cx))
        return PF_FAILED;
    for (int64_t i = 0; i < count; i++, row += coordinates + 2) {
        row[0] = (float)job->list[i].group;
        row[1] = job->list[i].score;
        memcpy(row + 2, job->nms.boxes + job->list[i].box * coordinates, (size_t)coordinates * sizeof *row);
        if (index)
            index[i] = job->list[i].box;
    }
    for (size_t i = 0; i < call->out_count && i < 2; i++)
        pf_set_offsets(cx, call, i, starts.at, starts.len);
    return call->out_count == 3 ? give_counts(cx, call, 2, starts) : pf_check(cx);
}

static pf_status run_multiclass_nms(pf_ctx *cx, pf_call *call)
{
    nms_job job = read_job(cx, call);
    int64_t images = (int64_t)job.starts.len - 1, *starts = pf_alloc(cx, job.starts.len, sizeof *starts);
    if (pf_check(cx))
        return PF_FAILED;
    pf_parallel(cx, (size_t)(images * job.classes), suppress_class, &job);
    for (int64_t image = 0; image < images; image++)
        starts[image + 1] = starts[image] + choose_for_image(&job, image, job.list + starts[image]);
    if (starts[images] == 0 && call->out_count == 1)
        return give_placeholder(cx, call);
    return give_detections(cx, call, &job, (pf_ints){starts, job.starts.len});
}

/* The workspace holds the candidates, their scratch, and then a copy of the boxes. */
static pf_status shape_selection(pf_ctx *cx, pf_call *call)
{
    call->workspace_size = 2 * sizeof(pfk_candidate) * (size_t)(elements_of(&call->in[1]) + 1) +
                           pf_byte_count(&call->in[0].type);
    return pf_check(cx);
}

static nms_job read_selection(pf_ctx *cx, const pf_call *call)
{
    const pf_tensor *scores = &call->in[1];
    pfk_candidate *list = call->workspace;
    float *boxes = (float *)(list + 2 * elements_of(scores));
    pfk_ref_nms rule = nms_rule_of(cx, call);
    rule.boxes = boxes;
    for (int64_t i = 0, end = elements_of(&call->in[0]); i < end; i += 4)
        pfk_box_order_corners((const float *)call->in[0].data + i, boxes + i);
    return (nms_job){.call = call,
                     .nms = rule,
                     .classes = elements_of(scores) ? scores->type.dims[1] : 0,
                     .background = -1,
                     .score_threshold = call->in[4].type.dtype ? *(const float *)call->in[4].data : NAN,
                     .takes_all = !call->in[4].type.dtype,
                     .scores = scores->data,
                     .starts = even_starts(cx, scores->type.dims[0], scores->type.dims[2]),
                     .list = list,
                     .scratch = list + elements_of(scores)};
}

static pf_status run_selection(pf_ctx *cx, pf_call *call)
{
    nms_job job = read_selection(cx, call);
    int64_t images = call->in[1].type.dims[0], boxes = call->in[1].type.dims[2], count = 0;
    if (pf_check(cx))
        return PF_FAILED;
    pf_parallel(cx, (size_t)(images * job.classes), suppress_class, &job);
    for (int64_t image = 0; image < images; image++)
        count += join_classes(&job, image, job.list + count);
    int64_t *row = size_box_rows(cx, call, 0, count, 3);
    for (int64_t i = 0; row && i < count; i++) {
        *row++ = job.list[i].box / boxes;
        *row++ = job.list[i].group;
        *row++ = job.list[i].box % boxes;
    }
    return pf_check(cx);
}

void add_suppression_lowerings(pf_ctx *cx, pf_lowering row, const nms_kernel *kernel)
{
    static const char *const OPS[] = {"multiclass_nms3", "multiclass_nms2", "multiclass_nms",
                                      "non_max_suppression", "matrix_nms"};
    row.device = "cpu";
    row.accept = accept_float32;
    row.detail = kernel;
    /* Matrix suppression has no greedy step for a tuned kernel to replace. */
    for (size_t i = 0; i < PF_COUNT(OPS) - (row.score != PF_SCORE_REFERENCE); i++) {
        bool selects = strcmp(OPS[i], "non_max_suppression") == 0;
        row.op = OPS[i];
        row.reshape = selects ? shape_selection : shape_multiclass_nms;
        row.run = selects ? run_selection : run_multiclass_nms;
        pf_add_lowerings(cx, &row, 1);
    }
}
