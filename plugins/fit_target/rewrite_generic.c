/* Rewrites that remove one trait from any op that has it. */
#include "rewrites.h"

const generic_rewrite GENERIC_REWRITES[] = {
    {0},
};
