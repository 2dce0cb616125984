/* The inner loops that simd/ compiles once for each instruction set. Strides are in floats. */
#ifndef PFK_ISA_H
#define PFK_ISA_H

#include "common/epilogue.h"
#include "common/program.h"
#include "cpu/reference/box_math.h"
#include "cpu/tuned/cpu.h"
#include "cpu/tuned/elementwise.h"
#include "cpu/tuned/image.h"
#include "cpu/tuned/internal/range.h"

enum { PFK_DEPTHWISE_MAX_HEIGHT = 32, PFK_WIDEST_PANEL = 4 * PFK_LINE_FLOATS };

/* Each row of a register tile takes an address register. Every tile's height divides the multiple. */
enum { PFK_TILE_MOST_ROWS = 8, PFK_ROW_MULTIPLE = 24 };

/* The GEMM microkernel's arguments: c = a * b, where b is `depth` rows of one panel of a packed matrix. */
typedef struct {
    size_t rows, columns, depth;
    const float *a, *b;
    float *c;
    size_t a_stride, c_stride;
    size_t extra_runs, run_stride; /* a row of a goes on in this many more runs of `depth`, and b likewise */
    const float *bias;             /* a step of the panel for the sums to start from, or NULL */
    const float *residual;         /* laid out like c, or NULL */
    const pfk_epilogue *epilogue;  /* or NULL */
    const float *upcoming;         /* memory to bring into the cache meanwhile */
    size_t upcoming_floats;
    size_t rows_ahead; /* of the tile being summed, where c and the residual are fetched */
    bool fetches_c;
    bool paired;
    bool accumulates; /* adds to c */
} pfk_microkernel_args;

/* The stem's own microkernel needs this a_stride, this many rows or more, no residual, and rows of c that are
 * a vector or half a vector long, without gaps. */
enum { PFK_STEM_STRIDE = 6, PFK_STEM_LEAST_ROWS = 16 };

/* A few output rows of a depthwise convolution. */
typedef struct {
    const float *sources[PFK_DEPTHWISE_MAX_HEIGHT]; /* the input rows that their windows span */
    pfk_range inside;                               /* those that are not padding */
    size_t first_new;                               /* of those, the first that the band above did not read */
    size_t rows, row_step; /* each row's window starts this many sources after the last */
    size_t filter_height;
    bool prefetches;
    pfk_window window; /* along the row */
    size_t channels, in_width, out_width, pad_left;
    const float *packed; /* for each vector of channels: the bias, then the taps */
    const float *residual;
    const pfk_epilogue *epilogue;
    float *output;
} pfk_depthwise_band;

/* Winograd's F(4x4, 3x3) turns 6x6 input pixels into 36 points, and 36 points into 4x4 output pixels. It
 * interpolates at 0, infinity, +-NEAR and +-FAR: these round several times less than the usual 1 and 2.
 * Filters are transformed two rows of points at a time: a group. */
enum { PFK_WINOGRAD_IN = 6, PFK_WINOGRAD_OUT = 4, PFK_WINOGRAD_POINTS = PFK_WINOGRAD_IN * PFK_WINOGRAD_IN };
enum { PFK_WINOGRAD_TAPS = 9, PFK_WINOGRAD_GROUP = 2 * PFK_WINOGRAD_IN };
#define PFK_WINOGRAD_NEAR 0.625f
#define PFK_WINOGRAD_FAR 1.5f

/* Tiles side by side, all with the same part in the image. */
typedef struct {
    pfk_range rows, columns; /* that part */
    size_t count, channels;
    size_t row_stride, pixel_stride;
    size_t point_stride, tile_stride; /* each point holds the channels rounded up to whole vectors */
} pfk_winograd_tiles;

/* The transforms spread an infinity or a NaN over a whole tile, and may overflow. So wherever a sum is not
 * finite, this finds one tile's sums for some channels again, by the direct method, as [4, 4, lanes] and
 * without the bias. */
typedef struct {
    void (*sum_directly)(const void *arg, size_t tile, pfk_range channels, float *sums);
    const void *arg;
    size_t first_tile, first_channel;
} pfk_winograd_fallback;

/* A matrix of results from two operands. An operand's step along a row is 1, or 0 to repeat a value.
 * Its rows have no gaps between them, and a stride of 0 repeats one. */
typedef struct {
    pfk_operator op;
    size_t rows, columns;
    const float *a, *b;
    size_t a_stride, b_stride, a_step, b_step;
    const pfk_epilogue *epilogue;
    float *output;
} pfk_binary_block;

/* A rectangle of pixels to reduce to one, and then as many more as `repeats`, each `step` floats further. */
typedef struct {
    size_t rows, columns, channels, row_stride;
    bool maximum; /* else the sum times `scale` */
    float scale;
    size_t repeats, step;
} pfk_pool_patch;

/* Where a resized pixel comes from: (1 - weight) of `low` and `weight` of `high`. */
typedef struct {
    size_t low, high;
    float weight;
} pfk_sample;

/* An input row, resized along its width. */
typedef struct {
    const float *source;
    bool blends; /* else it takes the nearest pixel alone */
    const pfk_sample *samples;
    size_t width, channels;
    const float *residual;
    float *output;
} pfk_resize_row;

/* A matrix of any strides. */
typedef struct {
    float *at;
    ptrdiff_t row, column;
} pfk_strided;

/* Some queries of one head of an attention, as common/attention.h has it; at most a panel's width of them. */
typedef struct {
    pfk_strided q, k, v, mask, out;
    size_t queries, keys, depth, width;
    float scale;
    float *workspace; /* pfk_head_floats of them */
} pfk_head;

static inline size_t pfk_head_floats(size_t keys, size_t depth, size_t width)
{
    return (pfk_max(depth, width) + keys + 1) * PFK_WIDEST_PANEL +
           keys * pfk_round_up(pfk_max(depth, width), PFK_LINE_FLOATS);
}

typedef void pfk_gemm_microkernel(const pfk_microkernel_args *args);
typedef void pfk_depthwise_loop(const pfk_depthwise_band *band);
/* `pixels` and `residual` point at the first pixel of the first tile that lies in the image. */
typedef void pfk_winograd_input_loop(const pfk_winograd_tiles *tiles, const float *pixels, float *points);
typedef void pfk_winograd_output_loop(const pfk_winograd_tiles *tiles, const float *points, const float *bias,
                                      const float *residual, const pfk_epilogue *epilogue, float *pixels,
                                      const pfk_winograd_fallback *fallback);
/* `taps` is [steps, 9, width], and each of the group's points gets [steps, width]. */
typedef void pfk_winograd_filter_loop(size_t group, size_t steps, size_t width, const float *taps,
                                      float *points, size_t point_stride);
/* y[i] = the sum over taps of weights[tap] * x[offsets[tap] + i], for i below `count` rounded up to a block.
 */
enum { PFK_WEIGHTED_SUM_BLOCK = 8 * PFK_LINE_FLOATS };
typedef void pfk_weighted_sum_loop(size_t taps, const float *weights, const size_t *offsets, const float *x,
                                   float *y, size_t count);
typedef void pfk_activate_loop(const pfk_epilogue *epilogue, const float *x, float *y, size_t count);
typedef void pfk_binary_loop(const pfk_binary_block *block);
/* For PFK_OP_ABS to PFK_OP_RECIPROCAL. */
typedef void pfk_unary_loop(pfk_opcode opcode, const float *x, float *y, size_t count);
typedef void pfk_sum_rows_loop(const float *x, size_t rows, size_t columns, float divisor, float *y);
typedef void pfk_pool_loop(const pfk_pool_patch *patch, const float *pixels, float *result);
typedef void pfk_resize_loop(const pfk_resize_row *row);
/* y = (1 - weight) * top + weight * bottom, plus the residual unless that is NULL. */
typedef void pfk_blend_loop(const float *top, const float *bottom, float weight, const float *residual,
                            float *y, size_t count);
typedef void pfk_attend_loop(const pfk_head *head);
typedef void pfk_softmax_loop(const float *x, float *y, size_t count);
/* Down each column of a matrix. */
typedef void pfk_softmax_down_loop(const float *x, float *y, size_t rows, size_t columns, size_t stride);
typedef void pfk_layer_norm_loop(const float *x, const float *scale, const float *bias, float epsilon,
                                 float *y, size_t count);
/* best[j] = the greatest x[i] + matrix[i][j], and winners[j] = the first such i. The matrix is square. */
typedef void pfk_max_plus_loop(size_t count, const float *x, const float *matrix, float *best,
                               float *winners);
/* `rows` and `columns` describe the source. */
typedef void pfk_move_loop(size_t rows, size_t columns, const float *from, size_t from_stride, float *to,
                           size_t to_stride);

typedef uint16_t pfk_bf16; /* the upper half of a float */

typedef struct {
    pfk_gemm_microkernel *gemm_microkernel; /* each float of its a and b holds two terms */
    pfk_attend_loop *attend;                /* for at least a vector of queries, and keys without gaps */
    /* `to` may be `from`, unless its rows are further apart. Each stride counts its own side's elements. */
    void (*round)(size_t rows, size_t columns, const float *from, size_t from_stride, pfk_bf16 *to,
                  size_t to_stride);
} pfk_bf16_loops;

struct pfk_isa {
    const char *name;
    size_t lanes;          /* floats in a vector */
    size_t panel_vectors;  /* the widest panel that `gemm_microkernel` takes */
    size_t tile_sums;      /* vectors in its register tile */
    size_t depthwise_rows; /* the most in a band */
    pfk_gemm_microkernel *gemm_microkernel;
    const pfk_bf16_loops *(*bf16)(
        void); /* may be NULL, and gives NULL where this CPU lacks the instructions */
    pfk_gemm_microkernel *stem;
    pfk_depthwise_loop *depthwise;
    pfk_weighted_sum_loop *weighted_sum;
    pfk_winograd_input_loop *winograd_input;
    pfk_winograd_output_loop *winograd_output;
    pfk_winograd_filter_loop *winograd_filter;
    pfk_activate_loop *activate;
    pfk_binary_loop *binary;
    pfk_unary_loop *unary;
    pfk_sum_rows_loop *sum_rows;
    pfk_pool_loop *pool;
    pfk_resize_loop *resize;
    pfk_blend_loop *blend;
    pfk_attend_loop *attend;
    pfk_softmax_loop *softmax;
    pfk_softmax_down_loop *softmax_down;
    pfk_layer_norm_loop *layer_norm;
    pfk_box_table_test *box_table_clears;
    pfk_max_plus_loop *max_plus;
    pfk_move_loop *copy, *transpose;
};

#endif
