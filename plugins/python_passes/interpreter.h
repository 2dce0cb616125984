/* The process's Python interpreter. Nothing links libpython, so only a Python pass needs it. */
#ifndef PYTHON_PASSES_INTERPRETER_H
#define PYTHON_PASSES_INTERPRETER_H

#include <pf.h>

/* Runs statements, having started an interpreter if the process has none. Python prints their exceptions. */
pf_status run_python(pf_ctx *cx, const char *statements);

#endif
