/* pf_host.h: opens a host inside another program. Link libpassforge; all else is done through pf.h. */
#ifndef PF_HOST_H
#define PF_HOST_H

#include "pf.h"

/* Finds plugins in the given folders, then in PASSFORGE_PLUGIN_PATH, then beside the library. NULL when out
 * of memory. Hosts share nothing, so each thread may have its own. */
PF_EXPORT pf_ctx *pf_host_open(const char *const *plugin_folders, size_t count);
PF_EXPORT void pf_host_close(pf_ctx *cx);

/* The error's message, or NULL. It lives until the error is cleared. */
PF_EXPORT const char *pf_host_error(pf_ctx *cx);
/* Forgets the error, and frees the scratch memory that the caller was given. */
PF_EXPORT void pf_host_reset(pf_ctx *cx);

/* The `passforge` command. Returns its exit status. */
PF_EXPORT int pf_host_main(int argc, char **argv);

#endif
