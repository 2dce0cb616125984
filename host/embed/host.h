/* The function table that every context points at. */
#ifndef HOST_HOST_H
#define HOST_HOST_H

#include <pf.h>

/* It changes only while the library is being loaded. The command's dispatcher fills in `run_command`. */
extern struct pf_api host_api;

#endif
