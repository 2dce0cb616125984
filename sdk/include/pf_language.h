/* pf_language.h: for a plugin that loads other plugins' source files, such as rule files. Since ABI 1.1.
 *
 * A plugin provides the language NAME by publishing a pf_language as PF_LANGUAGE_EXTENSION("NAME"). Any
 * manifest may then have the key NAME, whose value is a file in that language. When the host opens such a
 * plugin, it first runs the plugin's own library, if there is one, and then calls `load` on the file.
 * The rules at the top of pf.h hold here too. */
#ifndef PF_LANGUAGE_H
#define PF_LANGUAGE_H

#include "pf.h"

#define PF_LANGUAGE_EXTENSION(name) "pf.language." name "/1"

typedef struct {
    const char *path; /* lives as long as the host */
    /* For `load` to keep at the line of the pattern that it is registering, which messages then quote. */
    int line;
    /* Zeroed memory that lives as long as the host, for names and parsed code. NULL on failure. */
    void *(*allocate)(pf_ctx *cx, size_t size);
} pf_plugin_source;

typedef struct {
    uint32_t size;
    /* Registers what the file defines, with the calls that PF_PLUGIN uses and on behalf of the file's plugin.
     * A failure rejects that plugin, not the language's. pf_user_data gives the data that the extension was
     * published with, and pf_set_user_data gives each callback the code that it stands for.
     *
     * The manifest must list every name, except the lowerings of ops that the same plugin defines. A pass
     * tries the patterns of source files before those of the library. `load` may be re-entered for another
     * plugin whenever it looks up an op. */
    pf_status (*load)(pf_ctx *cx, pf_plugin_source *source);
} pf_language;

#endif
