/* Compares types, which may come from different graphs. */
#ifndef PF_KIT_TYPES_H
#define PF_KIT_TYPES_H

#include <pf.h>

/* Whether both could describe the same tensor: what is unknown in either matches anything. */
bool types_compatible(const pf_type *a, const pf_type *b);
/* Whether the kind, element type, dimensions, layout and device are all equal. */
bool types_identical(const pf_type *a, const pf_type *b);

static inline bool is_complex(pf_dtype dtype)
{
    return dtype == PF_C64 || dtype == PF_C128;
}

/* The dtype of a complex number's parts. Any other is unchanged. */
static inline pf_dtype real_dtype(pf_dtype dtype)
{
    return dtype == PF_C64 ? PF_F32 : dtype == PF_C128 ? PF_F64 : dtype;
}

/* The narrowest complex dtype that holds the given one. */
static inline pf_dtype complex_dtype(pf_dtype dtype)
{
    return real_dtype(dtype) == PF_F64 ? PF_C128 : PF_C64;
}

#endif
