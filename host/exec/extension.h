/* The host's implementation of pf_exec.h. */
#ifndef HOST_EXEC_EXTENSION_H
#define HOST_EXEC_EXTENSION_H

#include <pf_exec.h>

extern const pf_exec EXEC_EXTENSION;

#endif
