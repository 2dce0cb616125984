/* The inner loop of depthwise convolutions: a vector of channels at several pixels of a row at a time. */
#include "cpu/tuned/internal/window.h"
#include "cpu/tuned/simd/finish.h"

enum { PIXELS = 8, WIDEST_FILTER = 5 };

/* Up to PIXELS output pixels. Its input columns are counted from where the first pixel's window starts. */
typedef struct {
    size_t x, pixels;
    size_t start;    /* the first input column's offset in a row; wrapped around if over padding */
    uint32_t inside; /* a bit for each input column that is over the image */
} pixel_block;

/* Each input vector is loaded once and goes to every output whose window covers it. */
INLINE void add_filter_row(vec *sums, const float *source, const float *taps, const pixel_block *block,
                           size_t channels, size_t lanes, int size, int stride, bool at_edge)
{
    vec weights[WIDEST_FILTER];
    UNROLL
    for (int tap = 0; tap < size; tap++)
        weights[tap] = vec_load(taps + tap * LANES);
    size_t offset = block->start;
    UNROLL
    for (int column = 0; column < (PIXELS - 1) * stride + size; column++, offset += channels) {
        if (at_edge && !(block->inside >> column & 1))
            continue;
        vec x = vec_load_first(source + offset, lanes);
        UNROLL
        for (int i = 0; i < PIXELS; i++)
            if (column >= i * stride && column < i * stride + size)
                sums[i] = vec_fma(x, weights[column - i * stride], sums[i]);
    }
}

/* The same for a window of any size, stride and dilation. */
INLINE void add_any_filter_row(vec *sums, const float *source, const float *taps, const pixel_block *block,
                               const pfk_depthwise_row *row, size_t lanes)
{
    for (size_t tap = 0; tap < row->window.size; tap++) {
        vec weight = vec_load(taps + tap * LANES);
        size_t x = pfk_window_source(row->window, row->pad_left, block->x, tap);
        UNROLL
        for (int i = 0; i < PIXELS; i++, x += row->window.stride)
            if (x < row->in_width)
                sums[i] = vec_fma(vec_load_first(source + x * row->channels, lanes), weight, sums[i]);
    }
}

/* The processor cannot foresee loads that stride by a pixel, so each vector of channels asks for its share of
 * the next block: the output, and the input rows that the output row above did not read. */
INLINE void prefetch_next_block(const pfk_depthwise_row *row, const pixel_block *block, size_t channel,
                                int size, int stride)
{
    size_t input = block->start + ((PIXELS - 1) * stride + size) * row->channels + channel * PIXELS * stride;
    for (size_t y = row->taps.end; y > row->taps.begin && y + stride > row->taps.end; y--)
        prefetch_floats(row->sources[y - 1], input, PIXELS * LANES * stride);
    prefetch_floats(row->output, (block->x + PIXELS) * row->channels + channel * PIXELS, PIXELS * LANES);
}

/* A size of 0 stands for any window. */
INLINE void convolve_vector(const pfk_depthwise_row *row, const pixel_block *block, size_t channel,
                            size_t lanes, int size, int stride, bool at_edge)
{
    size_t width = size ? (size_t)size : row->window.size, channels = row->channels;
    const float *bias = row->packed + channel * (row->filter_height * width + 1);
    vec sums[PIXELS];
    UNROLL
    for (int i = 0; i < PIXELS; i++)
        sums[i] = vec_load(bias);
    prefetch_next_block(row, block, channel, size, stride);
    for (size_t y = row->taps.begin; y < row->taps.end; y++) {
        const float *source = row->sources[y] + channel, *taps = bias + (1 + y * width) * LANES;
        if (size)
            add_filter_row(sums, source, taps, block, channels, lanes, size, stride, at_edge);
        else
            add_any_filter_row(sums, source, taps, block, row, lanes);
    }

    size_t corner = block->x * channels + channel, pixels = at_edge ? block->pixels : PIXELS;
    if (row->residual) {
        UNROLL
        for (size_t i = 0; i < PIXELS; i++)
            if (i < pixels)
                sums[i] += vec_load_first(row->residual + corner + i * channels, lanes);
    }
    finish_sums(row->epilogue, sums, PIXELS);
    float *output = row->output + corner;
    UNROLL
    for (size_t i = 0; i < PIXELS; i++)
        if (i < pixels)
            vec_store_first(output + i * channels, sums[i], lanes);
}

INLINE void convolve_row(const pfk_depthwise_row *row, int size, int stride)
{
    const pfk_window span = {(PIXELS - 1) * stride + size, stride, 1};
    size_t whole = row->channels / LANES * LANES;
    for (size_t x = 0; x < row->out_width; x += PIXELS) {
        pfk_range inside = pfk_window_inside(span, row->pad_left, x, row->in_width);
        pixel_block block = {x, pfk_min(PIXELS, row->out_width - x),
                             pfk_window_source(span, row->pad_left, x, 0) * row->channels,
                             (1u << inside.end) - (1u << inside.begin)};
        if (size && block.pixels == PIXELS && pfk_length(inside) == span.size) {
            for (size_t channel = 0; channel < whole; channel += LANES)
                convolve_vector(row, &block, channel, LANES, size, stride, false);
        } else {
            for (size_t channel = 0; channel < whole; channel += LANES)
                convolve_vector(row, &block, channel, LANES, size, stride, true);
        }
        if (whole < row->channels)
            convolve_vector(row, &block, whole, row->channels % LANES, size, stride, true);
    }
}

static bool has_window(const pfk_depthwise_row *row, size_t size, size_t stride)
{
    return row->window.size == size && row->window.stride == stride && row->window.dilation == 1;
}

void VARIANT(depthwise)(const pfk_depthwise_row *row)
{
    if (has_window(row, 3, 1))
        convolve_row(row, 3, 1);
    else if (has_window(row, 3, 2))
        convolve_row(row, 3, 2);
    else if (has_window(row, 5, 1))
        convolve_row(row, 5, 1);
    else if (has_window(row, 5, 2))
        convolve_row(row, 5, 2);
    else
        convolve_row(row, 0, 0);
}
