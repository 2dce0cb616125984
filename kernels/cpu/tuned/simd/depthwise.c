/* The inner loop of depthwise convolutions: a vector of channels at a block of pixels at a time.
 *
 * It is bound by fetching the input, so where the registers allow, a block has several rows that share it. */
#include "cpu/tuned/internal/window.h"
#include "cpu/tuned/simd/finish.h"

enum { PIXELS = 8, ROWS = DEPTHWISE_ROWS, WIDEST_FILTER = 5 };

/* Up to PIXELS output pixels in each row. Its input columns are counted from where the first pixel's window
 * starts. */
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
                               const pfk_depthwise_band *band, size_t lanes)
{
    for (size_t tap = 0; tap < band->window.size; tap++) {
        vec weight = vec_load(taps + tap * LANES);
        size_t x = pfk_window_source(band->window, band->pad_left, block->x, tap);
        UNROLL
        for (int i = 0; i < PIXELS; i++, x += band->window.stride)
            if (x < band->in_width)
                sums[i] = vec_fma(vec_load_first(source + x * band->channels, lanes), weight, sums[i]);
    }
}

/* The hardware prefetcher misses loads that stride by a pixel, so each vector of channels asks for its share
 * of the next block: the output, and the input rows that the band above did not read. */
INLINE void prefetch_next_block(const pfk_depthwise_band *band, const pixel_block *block, size_t channel,
                                int size, int stride)
{
    size_t channels = band->channels, output = (block->x + PIXELS) * channels + channel * PIXELS;
    size_t input = block->start + ((PIXELS - 1) * stride + size) * channels + channel * PIXELS * stride;
    for (size_t y = band->first_new; y < band->inside.end; y++)
        prefetch_floats(band->sources[y], input, PIXELS * LANES * stride);
    for (size_t row = 0; row < band->rows; row++)
        prefetch_floats(band->output, row * band->out_width * channels + output, PIXELS * LANES);
}

INLINE void finish_row(const pfk_depthwise_band *band, vec *sums, size_t corner, size_t pixels, size_t lanes)
{
    size_t channels = band->channels;
    if (band->residual) {
        UNROLL
        for (size_t i = 0; i < PIXELS; i++)
            if (i < pixels)
                sums[i] += vec_load_first(band->residual + corner + i * channels, lanes);
    }
    finish_sums(band->epilogue, sums, PIXELS);
    float *output = band->output + corner;
    UNROLL
    for (size_t i = 0; i < PIXELS; i++)
        if (i < pixels)
            vec_store_first(output + i * channels, sums[i], lanes);
}

/* A size of 0 stands for any window. */
INLINE void convolve_vector(const pfk_depthwise_band *band, const pixel_block *block, size_t channel,
                            size_t lanes, int size, int stride, bool at_edge)
{
    size_t width = size ? (size_t)size : band->window.size, channels = band->channels;
    const float *bias = band->packed + channel * (band->filter_height * width + 1);
    vec sums[ROWS][PIXELS];
    UNROLL
    for (int i = 0; i < ROWS * PIXELS; i++)
        sums[i / PIXELS][i % PIXELS] = vec_load(bias);
    if (band->prefetches)
        prefetch_next_block(band, block, channel, size, stride);
    for (size_t y = band->inside.begin; y < band->inside.end; y++) {
        UNROLL
        for (size_t row = 0; row < ROWS; row++) {
            size_t tap = y - row * band->row_step;
            if (ROWS > 1 && (row >= band->rows || tap >= band->filter_height))
                continue;
            const float *source = band->sources[y] + channel, *taps = bias + (1 + tap * width) * LANES;
            if (size)
                add_filter_row(sums[row], source, taps, block, channels, lanes, size, stride, at_edge);
            else
                add_any_filter_row(sums[row], source, taps, block, band, lanes);
        }
    }
    UNROLL
    for (size_t row = 0; row < ROWS; row++)
        if (row == 0 || row < band->rows)
            finish_row(band, sums[row], (row * band->out_width + block->x) * channels + channel,
                       at_edge ? block->pixels : PIXELS, lanes);
}

INLINE void convolve_block(const pfk_depthwise_band *band, const pixel_block *block, int size, int stride,
                           bool at_edge)
{
    size_t rest = band->channels % LANES, vectorised = band->channels - rest;
    for (size_t channel = 0; channel < vectorised; channel += LANES)
        convolve_vector(band, block, channel, LANES, size, stride, at_edge);
    if (rest)
        convolve_vector(band, block, vectorised, rest, size, stride, at_edge);
}

INLINE void convolve_band(const pfk_depthwise_band *band, int size, int stride)
{
    const pfk_window span = {(PIXELS - 1) * stride + size, stride, 1};
    for (size_t x = 0; x < band->out_width; x += PIXELS) {
        pfk_range inside = pfk_window_inside(span, band->pad_left, x, band->in_width);
        pixel_block block = {x, pfk_min(PIXELS, band->out_width - x),
                             pfk_window_source(span, band->pad_left, x, 0) * band->channels,
                             (1u << inside.end) - (1u << inside.begin)};
        if (size && block.pixels == PIXELS && pfk_length(inside) == span.size)
            convolve_block(band, &block, size, stride, false);
        else
            convolve_block(band, &block, size, stride, true);
    }
}

static bool has_window(const pfk_depthwise_band *band, size_t size, size_t stride)
{
    return band->window.size == size && band->window.stride == stride && band->window.dilation == 1;
}

void VARIANT(depthwise)(const pfk_depthwise_band *band)
{
    if (has_window(band, 3, 1))
        convolve_band(band, 3, 1);
    else if (has_window(band, 3, 2))
        convolve_band(band, 3, 2);
    else if (has_window(band, 5, 1))
        convolve_band(band, 5, 1);
    else if (has_window(band, 5, 2))
        convolve_band(band, 5, 2);
    else
        convolve_band(band, 0, 0);
}

void VARIANT(weighted_sum)(size_t taps, const float *weights, const size_t *offsets, const float *x, float *y,
                           size_t count)
{
    for (size_t start = 0; start < count; start += PIXELS * LANES) {
        vec sums[PIXELS] = {0};
        for (size_t tap = 0; tap < taps; tap++) {
            const float *source = x + offsets[tap] + start;
            vec weight = vec_splat(weights[tap]);
            UNROLL
            for (int i = 0; i < PIXELS; i++)
                sums[i] = vec_fma(vec_load(source + i * LANES), weight, sums[i]);
        }
        UNROLL
        for (int i = 0; i < PIXELS; i++)
            vec_store(y + start + i * LANES, sums[i]);
    }
}
