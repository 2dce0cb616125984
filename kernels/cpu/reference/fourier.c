/* Cooley and Tukey's method, splitting by the least factor. A prime length takes quadratic time. */
#include "cpu/reference/fourier.h"

#include <complex.h>
#include <math.h>

typedef struct {
    const double complex *roots; /* of unity, for the whole length */
    double complex *spare;
    int64_t length;
} plan;

static int64_t least_factor(int64_t number)
{
    for (int64_t factor = 2; factor * factor <= number; factor++)
        if (number % factor == 0)
            return factor;
    return number;
}

static void transform(const plan *fft, const double complex *x, int64_t step, int64_t length,
                      double complex *out)
{
    int64_t parts = least_factor(length), each = length / parts;
    for (int64_t part = 0; part < parts; part++)
        if (each == 1)
            out[part] = x[part * step];
        else
            transform(fft, x + part * step, step * parts, each, out + part * each);
    for (int64_t k = 0; k < length; k++) {
        fft->spare[k] = out[k % each];
        for (int64_t part = 1; part < parts; part++)
            fft->spare[k] +=
                out[part * each + k % each] * fft->roots[part * k % length * (fft->length / length)];
    }
    for (int64_t k = 0; k < length; k++)
        out[k] = fft->spare[k];
}

void pfk_ref_fourier(double complex *data, int64_t before, int64_t length, int64_t after, bool forward,
                     double complex *workspace)
{
    const double turn = (forward ? -2 : 2) * acos(-1);
    double complex *roots = workspace, *line = workspace + length;
    plan fft = {roots, workspace + 2 * length, length};
    for (int64_t k = 0; k < length; k++)
        roots[k] = cexp(I * turn * (double)k / (double)length);
    for (int64_t i = 0; length && i < before * after; i++) {
        double complex *first = data + i / after * length * after + i % after;
        transform(&fft, first, after, length, line);
        for (int64_t k = 0; k < length; k++)
            first[k * after] = line[k];
    }
}
