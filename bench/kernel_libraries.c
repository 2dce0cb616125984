/* Times the tuned kernels beside oneDNN and OpenBLAS, on one thread, on layers typical of vision models.
 *
 * Usage: kernel_libraries [PART_OF_A_LAYER_NAME]
 *
 * The libraries get their best case. oneDNN picks its own layouts and pays for no reorder between layers;
 * OpenBLAS, which can only do the pointwise layers, adds no bias or activation. `peak` is the
 * GFLOP/s of a loop of nothing but multiply-adds, in our instruction set. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for dladdr */
#endif
#include <cblas.h>
#include <dlfcn.h>
#include <dnnl.h>
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cpu/tuned/conv.h"
#include "fma_peak.h"

enum { OURS, ONEDNN, OPENBLAS, LIBRARIES, ROUNDS = 12, MOST_BUFFERS = 8 };

typedef struct {
    const char *name;
    long inputs, outputs, groups, size, stride, height, width;
    bool transposed;
} layer;

static const layer layers[] = {
    {"stem 3x3/2", 3, 8, 1, 3, 2, 640, 640, false},
    {"stem 7x7/2", 3, 64, 1, 7, 2, 224, 224, false},
    {"pointwise", 8, 32, 1, 1, 1, 320, 320, false},
    {"pointwise", 40, 16, 1, 1, 1, 160, 160, false},
    {"pointwise", 56, 336, 1, 1, 1, 40, 40, false},
    {"pointwise", 200, 32, 1, 1, 1, 2, 96, false},
    {"pointwise", 240, 240, 1, 1, 1, 12, 80, false},
    {"pointwise", 64, 256, 1, 1, 1, 56, 56, false},
    {"pointwise", 1024, 256, 1, 1, 1, 14, 14, false},
    {"pointwise", 512, 2048, 1, 1, 1, 7, 7, false},
    {"linear", 120, 18385, 1, 1, 1, 1, 40, false},
    {"linear", 768, 3072, 1, 1, 1, 1, 128, false},
    {"dense 3x3", 96, 24, 1, 3, 1, 160, 160, false},
    {"dense 3x3", 64, 64, 1, 3, 1, 56, 56, false},
    {"dense 3x3", 256, 256, 1, 3, 1, 14, 14, false},
    {"dense 3x3", 512, 512, 1, 3, 1, 7, 7, false},
    {"dense 9x9", 64, 64, 1, 9, 1, 40, 40, false},
    {"dense 3x3/2", 128, 128, 1, 3, 2, 56, 56, false},
    {"depthwise 3x3/2", 32, 32, 32, 3, 2, 320, 320, false},
    {"depthwise 3x3", 64, 64, 64, 3, 1, 24, 160, false},
    {"depthwise 5x5", 240, 240, 240, 5, 1, 12, 80, false},
    {"depthwise 5x5", 480, 480, 480, 5, 1, 20, 20, false},
    {"depthwise 5x5", 88, 88, 88, 5, 1, 3, 96, false},
    {"transposed 2x2/2", 24, 24, 1, 2, 2, 160, 160, true},
    {"transposed 2x2/2", 24, 1, 1, 2, 2, 320, 320, true},
};

/* One layer, prepared for Passforge, oneDNN and OpenBLAS. */
typedef struct {
    const layer *layer;
    pfk_cpu cpu;
    pfk_conv conv;
    pfk_extent extent;
    pfk_conv_buffers buffers;
    const float *filter;
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    dnnl_primitive_t primitive;
    dnnl_exec_arg_t arguments[4];
    float *owned[MOST_BUFFERS];
    size_t owned_count;
} comparison;

static void require(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "kernel_libraries: %s failed\n", what);
        exit(1);
    }
}

#define DNNL(call) require((call) == dnnl_success, #call)

static float *filled_bytes(comparison *c, size_t size)
{
    float *values = aligned_alloc(64, (size / 64 + 1) * 64);
    require(values != NULL, "allocation");
    for (size_t i = 0; i < size / sizeof(float); i++)
        values[i] = (float)(i % 13) / 13 - 0.4f;
    return c->owned[c->owned_count++] = values;
}

static size_t filter_floats(const layer *l)
{
    return l->inputs / l->groups * l->outputs * l->size * l->size;
}

static void prepare_ours(comparison *c)
{
    const layer *l = c->layer;
    size_t pad = l->transposed ? 0 : l->size / 2;
    size_t height = l->transposed ? l->height * l->stride : l->height / l->stride;
    size_t width = l->transposed ? l->width * l->stride : l->width / l->stride;
    pfk_window window = {l->size, l->stride, 1};
    c->conv =
        (pfk_conv){l->inputs, l->outputs, l->groups, window, window, l->transposed, {.activation = PFK_RELU}};
    c->extent = (pfk_extent){1, l->height, l->width, height, width, pad, pad};
    c->filter = filled_bytes(c, filter_floats(l) * sizeof(float));

    float *packed = filled_bytes(c, pfk_conv_packed_size(&c->cpu, &c->conv));
    pfk_conv_pack(&c->cpu, &c->conv,
                  &(pfk_weights){c->filter, .bias = filled_bytes(c, l->outputs * sizeof(float))}, packed);
    c->buffers = (pfk_conv_buffers){.packed = packed};
    c->buffers.input = filled_bytes(c, l->height * l->width * l->inputs * sizeof(float));
    c->buffers.output = filled_bytes(c, height * width * l->outputs * sizeof(float));
    c->buffers.workspace = filled_bytes(c, pfk_conv_workspace_size(&c->cpu, &c->conv, &c->extent));
}

static dnnl_memory_desc_t any_layout(int rank, const dnnl_dim_t *sizes)
{
    dnnl_memory_desc_t layout;
    dnnl_dims_t dims = {0};
    memcpy(dims, sizes, rank * sizeof *sizes);
    DNNL(dnnl_memory_desc_init_by_tag(&layout, rank, dims, dnnl_f32, dnnl_format_tag_any));
    return layout;
}

static dnnl_convolution_desc_t describe_for_onednn(const comparison *c)
{
    const layer *l = c->layer;
    const dnnl_dim_t filter_sizes[] = {l->groups, l->outputs / l->groups, l->inputs / l->groups, l->size,
                                       l->size};
    dnnl_memory_desc_t input = any_layout(4, (dnnl_dim_t[]){1, l->inputs, l->height, l->width});
    dnnl_memory_desc_t filter = l->groups > 1 ? any_layout(5, filter_sizes) : any_layout(4, filter_sizes + 1);
    dnnl_memory_desc_t bias = any_layout(1, (dnnl_dim_t[]){l->outputs});
    dnnl_memory_desc_t output =
        any_layout(4, (dnnl_dim_t[]){1, l->outputs, c->extent.out_height, c->extent.out_width});
    dnnl_dims_t strides = {l->stride, l->stride}, padding = {c->extent.pad_top, c->extent.pad_left};
    dnnl_convolution_desc_t op;
    if (l->transposed)
        DNNL(dnnl_deconvolution_forward_desc_init(&op, dnnl_forward_inference, dnnl_deconvolution_direct,
                                                  &input, &filter, &bias, &output, strides, padding,
                                                  padding));
    else
        DNNL(dnnl_convolution_forward_desc_init(&op, dnnl_forward_inference, dnnl_convolution_auto, &input,
                                                &filter, &bias, &output, strides, padding, padding));
    return op;
}

static void prepare_onednn(comparison *c)
{
    static const int roles[] = {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_BIAS, DNNL_ARG_DST};
    dnnl_convolution_desc_t op = describe_for_onednn(c);
    dnnl_post_ops_t relu;
    dnnl_primitive_attr_t attributes;
    dnnl_primitive_desc_t choice;
    DNNL(dnnl_post_ops_create(&relu));
    DNNL(dnnl_post_ops_append_eltwise(relu, 1, dnnl_eltwise_relu, 0, 0));
    DNNL(dnnl_primitive_attr_create(&attributes));
    DNNL(dnnl_primitive_attr_set_post_ops(attributes, relu));
    DNNL(dnnl_primitive_desc_create(&choice, &op, attributes, c->engine, NULL));
    DNNL(dnnl_primitive_create(&c->primitive, choice));
    for (size_t i = 0; i < 4; i++) {
        const dnnl_memory_desc_t *layout =
            dnnl_primitive_desc_query_md(choice, dnnl_query_exec_arg_md, roles[i]);
        void *values;
        c->arguments[i].arg = roles[i];
        DNNL(dnnl_memory_create(&c->arguments[i].memory, layout, c->engine, DNNL_MEMORY_ALLOCATE));
        DNNL(dnnl_memory_get_data_handle(c->arguments[i].memory, &values));
        memset(values, 0x3c, dnnl_memory_desc_get_size(layout)); /* about 0.01 */
    }
    dnnl_primitive_desc_destroy(choice);
    dnnl_primitive_attr_destroy(attributes);
    dnnl_post_ops_destroy(relu);
}

static void release(comparison *c)
{
    for (size_t i = 0; i < 4; i++)
        dnnl_memory_destroy(c->arguments[i].memory);
    dnnl_primitive_destroy(c->primitive);
    while (c->owned_count > 0)
        free(c->owned[--c->owned_count]);
}

static double seconds_for(const comparison *c, int library)
{
    const layer *l = c->layer;
    double start = omp_get_wtime();
    if (library == OURS) {
        pfk_conv_run(&c->cpu, &c->conv, &c->extent, &c->buffers);
    } else if (library == ONEDNN) {
        DNNL(dnnl_primitive_execute(c->primitive, c->stream, 4, c->arguments));
        DNNL(dnnl_stream_wait(c->stream));
    } else if (l->size == 1) {
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, l->height * l->width, l->outputs, l->inputs, 1,
                    c->buffers.input, l->inputs, c->filter, l->outputs, 0, c->buffers.output, l->outputs);
    } else {
        return NAN;
    }
    return omp_get_wtime() - start;
}

static void race(comparison *c)
{
    const layer *l = c->layer;
    double best[LIBRARIES] = {NAN, NAN, NAN}, peak = 0;
    prepare_ours(c);
    double start = omp_get_wtime();
    prepare_onednn(c);
    double onednn_setup = omp_get_wtime() - start;
    /* The libraries take turns, which spreads noise evenly. Each runs twice in a row, so that its cache is
     * warm. */
    for (int turn = 0; turn < 2 * ROUNDS * LIBRARIES; turn++) {
        best[turn / 2 % LIBRARIES] = fmin(best[turn / 2 % LIBRARIES], seconds_for(c, turn / 2 % LIBRARIES));
        peak = fmax(peak, fma_peak(pfk_isa_name(c->cpu.isa))); /* beside each layer, since clocks drift */
    }

    size_t pixels =
        l->transposed ? (size_t)(l->height * l->width) : c->extent.out_height * c->extent.out_width;
    double gflops = 2e-9 * (double)(filter_floats(l) * pixels) / best[OURS];
    printf("| %s | %ld to %ld | %ldx%ld | %.3f | %.0f%% | %.2f |", l->name, l->inputs, l->outputs, l->height,
           l->width, 1e3 * best[OURS], 100 * gflops / peak, best[ONEDNN] / best[OURS]);
    if (isfinite(best[OPENBLAS]))
        printf(" %.2f", best[OPENBLAS] / best[OURS]);
    printf(" | %.2f |\n", 1e3 * onednn_setup);
    release(c);
}

static void print_library_size(const char *symbol)
{
    Dl_info library;
    struct stat file;
    require(dladdr(dlsym(RTLD_DEFAULT, symbol), &library) && stat(library.dli_fname, &file) == 0, symbol);
    printf("%s: %.1f MiB\n", library.dli_fname, (double)file.st_size / (1 << 20));
}

int main(int argc, char **argv)
{
    comparison c = {.cpu = {pfk_isa_best(), {.workers = 1}, pfk_cache_size()}};
    require(c.cpu.isa != NULL, "reading PASSFORGE_ISA");
    omp_set_num_threads(1);
    openblas_set_num_threads(1);
    DNNL(dnnl_engine_create(&c.engine, dnnl_cpu, 0));
    DNNL(dnnl_stream_create(&c.stream, c.engine, dnnl_stream_default_flags));

    print_library_size("dnnl_version");
    print_library_size("cblas_sgemm");
    printf("Ours is %s and OpenBLAS is %s. A library's time is a multiple of ours.\n\n",
           pfk_isa_name(c.cpu.isa), openblas_get_corename());
    puts("| Layer | Channels | Input | Ours, ms | Share of peak | oneDNN | OpenBLAS | oneDNN's set-up, ms |\n"
         "|---|---|---|--:|--:|--:|--:|--:|");
    for (c.layer = layers; c.layer < layers + sizeof layers / sizeof *layers; c.layer++)
        if (argc < 2 || strstr(c.layer->name, argv[1]))
            race(&c);
    dnnl_stream_destroy(c.stream);
    dnnl_engine_destroy(c.engine);
    return 0;
}
