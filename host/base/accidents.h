/* What tends to lie where a file was meant to be. */
#ifndef HOST_ACCIDENTS_H
#define HOST_ACCIDENTS_H

#include <pf.h>

/* Both are for a file that could not be read, and give the cause with its remedy, or NULL. Strings are
 * scratch. */

/* The file is plainly something else, so the reader's own complaint would only confuse. */
const char *impostor_in(pf_ctx *cx, pf_bytes content);
/* It bears the marks of a bad transfer. */
const char *damage_in(pf_ctx *cx, pf_bytes content);

#endif
