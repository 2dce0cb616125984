/* The innermost loops run along the result's channels, which keeps plain C fast enough to verify whole
 * models. */
#include "cpu/reference/conv_matmul.h"

#include <math.h>
#include <string.h>

/* Wider vectors change no result, since nothing is fused or reordered. */
#ifdef __x86_64__
#define WIDE_WHERE_POSSIBLE __attribute__((target_clones("avx2", "default")))
#else
#define WIDE_WHERE_POSSIBLE
#endif

/* out += a b. Four rows of b are added at a time, in their order, to spare loads and stores. */
WIDE_WHERE_POSSIBLE static void add_product(double *restrict out, const double *restrict a,
                                            const double *restrict b, int64_t depth, int64_t columns)
{
    int64_t k = 0;
    for (; k + 4 <= depth; k += 4, b += 4 * columns)
        for (int64_t i = 0; i < columns; i++)
            out[i] = out[i] + a[k] * b[i] + a[k + 1] * b[columns + i] + a[k + 2] * b[2 * columns + i] +
                     a[k + 3] * b[3 * columns + i];
    for (; k < depth; k++, b += columns)
        for (int64_t i = 0; i < columns; i++)
            out[i] += a[k] * b[i];
}

void pfk_ref_matmul_row(const double *a, const double *b, double *out, int64_t depth, int64_t columns)
{
    memset(out, 0, (size_t)columns * sizeof *out);
    add_product(out, a, b, depth, columns);
}

void pfk_ref_int_matmul_row(const int64_t *a, const int64_t *b, int64_t *out, int64_t depth, int64_t columns)
{
    memset(out, 0, (size_t)columns * sizeof *out);
    for (int64_t k = 0; k < depth; k++)
        for (int64_t i = 0; i < columns; i++)
            out[i] = (int64_t)((uint64_t)out[i] + (uint64_t)a[k] * (uint64_t)b[k * columns + i]);
}

static double dot(const double *a, const double *b, int64_t length)
{
    double total;
    pfk_ref_matmul_row(a, b, &total, length, 1);
    return total;
}

static void make_unit(double *vector, int64_t length, double epsilon)
{
    double norm = sqrt(dot(vector, vector, length)) + epsilon;
    for (int64_t i = 0; i < length; i++)
        vector[i] /= norm;
}

double pfk_ref_largest_singular_value(const double *matrix, int64_t rows, int64_t columns, double *u,
                                      double *v, int64_t iterations, double epsilon)
{
    for (int64_t i = 0; i < iterations; i++) {
        pfk_ref_matmul_row(u, matrix, v, rows, columns);
        make_unit(v, columns, epsilon);
        for (int64_t row = 0; row < rows; row++)
            u[row] = dot(matrix + row * columns, v, columns);
        make_unit(u, rows, epsilon);
    }
    double value = 0;
    for (int64_t row = 0; row < rows; row++)
        value += u[row] * dot(matrix + row * columns, v, columns);
    return value;
}

/* The input position that a tap brings to an output position, or -1 if there is none. */
static int64_t source_of(const pfk_slide *axis, bool transposed, int64_t position, int64_t tap)
{
    if (!transposed)
        return pfk_slide_source(axis, position, tap);
    int64_t spread = position + axis->before - tap * axis->dilation;
    return spread < 0 || spread % axis->stride || spread / axis->stride >= axis->in ? -1
                                                                                    : spread / axis->stride;
}

static void add_tap(const pfk_ref_conv *conv, const double *pixel, const double *filter, double *out)
{
    if (conv->group_in == 1 && conv->group_out == 1) {
        for (int64_t channel = 0; channel < conv->groups; channel++)
            out[channel] += pixel[channel] * filter[channel];
        return;
    }
    for (int64_t group = 0; group < conv->groups; group++)
        add_product(out + group * conv->group_out, pixel + group * conv->group_in,
                    filter + group * conv->group_in * conv->group_out, conv->group_in, conv->group_out);
}

void pfk_ref_conv_row(const pfk_ref_conv *conv, int64_t row)
{
    const pfk_slide *depth = &conv->depth, *height = &conv->height, *width = &conv->width;
    int64_t in_channels = conv->groups * conv->group_in, out_channels = conv->groups * conv->group_out;
    double *out = conv->out + row * width->out * out_channels;
    memset(out, 0, (size_t)(width->out * out_channels) * sizeof *out);
    if (!in_channels) /* an empty filter may still have any number of taps */
        return;
    int64_t slice = row / height->out, image = slice / depth->out;
    for (int64_t tap = 0; tap < depth->kernel * height->kernel * width->kernel; tap++) {
        int64_t z =
            source_of(depth, conv->transposed, slice % depth->out, tap / width->kernel / height->kernel);
        int64_t y =
            source_of(height, conv->transposed, row % height->out, tap / width->kernel % height->kernel);
        int64_t first_pixel = ((image * depth->in + z) * height->in + y) * width->in;
        for (int64_t column = 0; z >= 0 && y >= 0 && column < width->out; column++) {
            int64_t x = source_of(width, conv->transposed, column, tap % width->kernel);
            if (x >= 0)
                add_tap(conv, conv->x + (first_pixel + x) * in_channels,
                        conv->filter + tap * in_channels * conv->group_out, out + column * out_channels);
        }
    }
}
