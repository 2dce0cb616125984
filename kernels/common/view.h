/* Strided views of tensors. Broadcasting, transposing and slicing are changes of view, so few kernels serve
 * many ops. Reference kernels take any numeric type, and compute in double or int64. */
#ifndef PFK_VIEW_H
#define PFK_VIEW_H

#include "common/anywhere.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// clang-format off
typedef enum {
    PFK_NOT_NUMERIC, PFK_BOOL, PFK_I8, PFK_U8, PFK_I16, PFK_U16, PFK_I32, PFK_U32, PFK_I64, PFK_U64,
    PFK_F16, PFK_BF16, PFK_F32, PFK_F64
} pfk_dtype;
// clang-format on

PFK_ANYWHERE bool pfk_is_float(pfk_dtype dtype)
{
    return dtype >= PFK_F16;
}

enum { PFK_VIEW_RANK = 20 };

typedef struct { /* NOLINT(clang-analyzer-optin.performance.Padding): 8 bytes of some 350 */
    char *data;
    pfk_dtype dtype;
    int64_t item_size;
    int rank;
    int64_t dims[PFK_VIEW_RANK];
    int64_t strides[PFK_VIEW_RANK]; /* in bytes */
    bool immediate;                 /* one number in host memory, which a device's kernel takes by value */
} pfk_view;

pfk_view pfk_view_dense(void *data, pfk_dtype dtype, size_t item_size, int rank, const int64_t *dims);
pfk_view pfk_view_doubles(double *data, int rank, const int64_t *dims);
/* Axis i of the result is axis order[i]. */
pfk_view pfk_view_permute(pfk_view view, const int64_t *order);
pfk_view pfk_view_move_last(pfk_view view, int axis);
pfk_view pfk_view_narrow(pfk_view view, int axis, int64_t start, int64_t length);
/* Adds an axis along which the view repeats. */
pfk_view pfk_view_repeat(pfk_view view, int axis, int64_t times);
/* Splits an axis in two. The second has the given size. */
pfk_view pfk_view_split(pfk_view view, int axis, int64_t size);
/* Aligns the view's axes with the last of `like`'s, and repeats it along the others and those of size 1. */
pfk_view pfk_view_broadcast(pfk_view view, const pfk_view *like);
/* Merges neighbouring axes that all of the equally shaped views can step through as one. Leaves at least one.
 */
void pfk_view_merge_axes(pfk_view *views, size_t count);

int64_t pfk_view_count(const pfk_view *view);

/* A row is a run along the last axis, which a view must have. An empty view has no rows. */
typedef struct {
    char *at;
    int64_t step, length;
    pfk_dtype dtype;
} pfk_row;

int64_t pfk_view_row_count(const pfk_view *view);
pfk_row pfk_view_row(const pfk_view *view, int64_t index);

/* element.c. Stores convert as a cast does. */

double pfk_load(pfk_row row, int64_t i);
int64_t pfk_load_int(pfk_row row, int64_t i);
void pfk_store(pfk_row row, int64_t i, double number);
void pfk_store_int(pfk_row row, int64_t i, int64_t number);
/* The same for all of a row, several times as fast. */
void pfk_load_row(pfk_row row, double *numbers, int64_t step);
void pfk_store_row(pfk_row row, const double *numbers);

#endif
