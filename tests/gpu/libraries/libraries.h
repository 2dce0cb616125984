/* Mocks of cuBLASLt and cuDNN: plain loops behind NVIDIA's headers, written from their manuals. They show
 * that our calls agree with our reading of those, and no more. */
#ifndef TESTS_MOCK_LIBRARIES_H
#define TESTS_MOCK_LIBRARIES_H

#include "common/element.h"
#include "gpu/stand_in/stand_in.h"

#include <stdlib.h>

/* The values of STAND_IN_LIBRARY_FAULT. */
enum { WRONG_RESULT = 1, UNREPEATABLE_RESULT, DOES_NOT_START, OTHER_VERSION };

static inline bool has_library_fault(size_t fault)
{
    return is_asked_for("STAND_IN_LIBRARY_FAULT", fault);
}

/* For a result's first element. */
static inline double with_planted_fault(double number)
{
    static unsigned calls;
    return has_library_fault(WRONG_RESULT)          ? number + 1
           : has_library_fault(UNREPEATABLE_RESULT) ? number + 1e-6 * (++calls % 2)
                                                    : number;
}

static inline double element_at(const void *data, pfk_dtype dtype, int64_t i)
{
    return load_real((const char *)data + i * (dtype == PFK_F32 ? 4 : 2), dtype);
}

/* Each algorithm asks for this much, and fills it, so that an overlap with an operand shows. */
enum { LIBRARY_WORKSPACE = 512 };

#endif
