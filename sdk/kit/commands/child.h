/* Runs commands in child processes, so that a crash or a hang can be reported. */
#ifndef PF_KIT_CHILD_H
#define PF_KIT_CHILD_H

#include <pf.h>

#define CHILD_INTERRUPTED "interrupted" /* the error when this process is told to stop */

typedef struct {
    int status;              /* its exit status, or -1 if it was killed */
    const char *description; /* such as "exited with 1: " and the last line that it printed. Scratch. */
} child_outcome;

/* Runs a program if `external`, and otherwise a command of Passforge with this host's plugins. All that it
 * prints goes to the file `log`. After `seconds` it is killed, with its children. No session may be open. */
child_outcome run_child(pf_ctx *cx, pf_words args, bool external, const char *log, long seconds);

/* A new folder in TMPDIR. NULL on failure. */
const char *make_work_folder(pf_ctx *cx);
/* The same, with a name that starts with `stem`. */
const char *make_named_work_folder(pf_ctx *cx, const char *stem);
void remove_work_folder(const char *folder);

#endif
