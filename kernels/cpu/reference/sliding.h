/* Pooling and resizing of views shaped [batch][channels][height][width], and padding of any view. */
#ifndef PFK_SLIDING_H
#define PFK_SLIDING_H

#include "cpu/reference/view.h"

typedef struct {
    int64_t in, out, kernel, stride, dilation, before;
} pfk_ref_axis;

typedef struct {
    pfk_ref_axis height, width;
    bool max;
    bool adaptive;  /* the windows share the input out evenly */
    bool exclusive; /* an average leaves the padding out of its count */
} pfk_ref_pooling;

void pfk_ref_pool(const pfk_ref_pooling *pooling, pfk_view x, pfk_view out);

typedef struct {
    float step[2]; /* input positions for each output position, down and across */
    bool linear;
    bool centred; /* linear: positions are pixels' centres. Nearest: they are rounded, not cut. */
} pfk_ref_resizing;

void pfk_ref_resize(const pfk_ref_resizing *resizing, pfk_view x, pfk_view out);

typedef enum { PFK_PAD_REFLECT, PFK_PAD_REPLICATE, PFK_PAD_CIRCULAR } pfk_pad_mode;

/* Fills the ends of an axis from the `length` slices that start at `before`. */
void pfk_ref_pad_axis(pfk_pad_mode mode, pfk_view padded, int axis, int64_t before, int64_t length);

#endif
