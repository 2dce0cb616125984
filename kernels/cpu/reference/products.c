/* The innermost loops run along the result's channels, which keeps plain C fast enough to verify whole
 * models. */
#include "cpu/reference/products.h"

#include <string.h>

static void add_multiple(double *restrict out, double factor, const double *restrict row, int64_t length)
{
    for (int64_t i = 0; i < length; i++)
        out[i] += factor * row[i];
}

void pfk_ref_matmul_row(const double *a, const double *b, double *out, int64_t depth, int64_t columns)
{
    memset(out, 0, (size_t)columns * sizeof *out);
    for (int64_t k = 0; k < depth; k++)
        add_multiple(out, a[k], b + k * columns, columns);
}

/* The input position that a tap brings to an output position, or -1 if there is none. */
static int64_t source_of(const pfk_ref_axis *axis, bool transposed, int64_t position, int64_t tap)
{
    int64_t source = position * axis->stride - axis->before + tap * axis->dilation;
    if (transposed) {
        int64_t spread = position + axis->before - tap * axis->dilation;
        source = spread % axis->stride ? -1 : spread / axis->stride;
    }
    return source >= 0 && source < axis->in ? source : -1;
}

static void add_tap(const pfk_ref_conv *conv, const double *pixel, const double *filter, double *out)
{
    if (conv->group_in == 1 && conv->group_out == 1) {
        for (int64_t channel = 0; channel < conv->groups; channel++)
            out[channel] += pixel[channel] * filter[channel];
        return;
    }
    for (int64_t group = 0; group < conv->groups; group++)
        for (int64_t channel = group * conv->group_in; channel < (group + 1) * conv->group_in; channel++)
            add_multiple(out + group * conv->group_out, pixel[channel], filter + channel * conv->group_out,
                         conv->group_out);
}

void pfk_ref_conv_row(const pfk_ref_conv *conv, int64_t row)
{
    const pfk_ref_axis *height = &conv->height, *width = &conv->width;
    int64_t in_channels = conv->groups * conv->group_in, out_channels = conv->groups * conv->group_out;
    double *out = conv->out + row * width->out * out_channels;
    memset(out, 0, (size_t)(width->out * out_channels) * sizeof *out);
    for (int64_t tap = 0; tap < height->kernel * width->kernel; tap++) {
        int64_t y = source_of(height, conv->transposed, row % height->out, tap / width->kernel);
        for (int64_t column = 0; y >= 0 && column < width->out; column++) {
            int64_t x = source_of(width, conv->transposed, column, tap % width->kernel);
            if (x >= 0)
                add_tap(conv, conv->x + ((row / height->out * height->in + y) * width->in + x) * in_channels,
                        conv->filter + tap * in_channels * conv->group_out, out + column * out_channels);
        }
    }
}
