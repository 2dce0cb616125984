/* Finds formulas by name. */
#include "common/formulas.h"

#include "cpu/reference/map.h"

#include <string.h>

// clang-format off
#define REAL(name, real) {#name, PFK_FORMULA_##name, real_##name##_of, NULL},
#define INTEGER(name, integer) {#name, PFK_FORMULA_##name, NULL, integer_##name##_of},
#define BOTH(name, real, integer) {#name, PFK_FORMULA_##name, real_##name##_of, integer_##name##_of},
static const pfk_formula TABLE[] = {FORMULAS};
// clang-format on

const pfk_formula *pfk_formula_named(const char *name)
{
    for (size_t i = 0; i < sizeof TABLE / sizeof *TABLE; i++)
        if (strcmp(TABLE[i].name, name) == 0)
            return &TABLE[i];
    return NULL;
}
