/* Says which plugin has crashed, and saves what it takes to make it crash again. Only the command does this,
 * since an embedding program's signals are its own. */
#ifndef HOST_CRASH_H
#define HOST_CRASH_H

#include <pf.h>

/* False if a host is being watched already. `command` is kept. */
bool watch_for_crashes(pf_ctx *cx, pf_words command);
void stop_watching(void);

#endif
