/* Compares types, which may come from different graphs. */
#ifndef PF_KIT_TYPES_H
#define PF_KIT_TYPES_H

#include <pf.h>

/* Whether both could describe the same tensor: what is unknown in either matches anything. */
bool types_compatible(const pf_type *a, const pf_type *b);
/* Whether the kind, element type, dimensions, layout and device are all equal. */
bool types_identical(const pf_type *a, const pf_type *b);

#endif
