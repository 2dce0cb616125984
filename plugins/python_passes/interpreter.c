/* Uses the interpreter that the process has, or else embeds that of $PASSFORGE_PYTHON or python3. */
#include "interpreter.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <wchar.h>

static struct {
    int (*Py_IsInitialized)(void);
    wchar_t *(*Py_DecodeLocale)(const char *text, size_t *length);
    void (*Py_SetProgramName)(const wchar_t *executable);
    void (*Py_InitializeEx)(int install_signal_handlers);
    void *(*PyEval_SaveThread)(void);
    int (*PyGILState_Ensure)(void);
    void (*PyGILState_Release)(int state);
    int (*PyRun_SimpleStringFlags)(const char *statements, void *flags);
} python;

static bool find_functions(void)
{
#define FIND(name) (*(void **)&python.name = dlsym(RTLD_DEFAULT, #name))
    return FIND(Py_IsInitialized) && FIND(Py_DecodeLocale) && FIND(Py_SetProgramName) &&
           FIND(Py_InitializeEx) && FIND(PyEval_SaveThread) && FIND(PyGILState_Ensure) &&
           FIND(PyGILState_Release) && FIND(PyRun_SimpleStringFlags);
}

static bool read_line(FILE *file, char line[PATH_MAX])
{
    if (!file || !fgets(line, PATH_MAX, file))
        return false;
    line[strcspn(line, "\n")] = '\0';
    return true;
}

static pf_status start_interpreter(pf_ctx *cx)
{
    /* -I keeps the working directory off the module path. */
    static const char ASK[] = "\"${PASSFORGE_PYTHON:-python3}\" -I -c 'import sys; from sysconfig import "
                              "get_config_var as v; print(sys.executable); print(v(\"LIBDIR\"), "
                              "v(\"INSTSONAME\"), sep=\"/\")' 2>/dev/null";
    char executable[PATH_MAX], library[PATH_MAX];
    FILE *answer = popen(ASK, "re");
    bool answered = read_line(answer, executable) && read_line(answer, library);
    if (answer)
        pclose(answer);
    if (!answered)
        return pf_fail(cx, "Python did not start; put python3 on the PATH, or name one in PASSFORGE_PYTHON");
    /* Globally, since extension modules such as NumPy's take its symbols from the process. */
    if (!dlopen(library, RTLD_NOW | RTLD_GLOBAL) || !find_functions())
        return pf_fail(
            cx,
            "%s has no shared library to embed (%s); install it, as Debian's libpython3-dev does, or "
            "name another Python in PASSFORGE_PYTHON",
            executable, dlerror());
    python.Py_SetProgramName(
        python.Py_DecodeLocale(executable, NULL)); /* which selects its virtual environment */
    python.Py_InitializeEx(0);
    python.PyEval_SaveThread();
    return PF_OK;
}

pf_status run_python(pf_ctx *cx, const char *statements)
{
    static pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;
    static bool running;
    pthread_mutex_lock(&starting);
    running = running || (find_functions() && python.Py_IsInitialized()) || start_interpreter(cx) == PF_OK;
    pthread_mutex_unlock(&starting);
    if (pf_check(cx))
        return PF_FAILED;
    int state = python.PyGILState_Ensure();
    int failed = python.PyRun_SimpleStringFlags(statements, NULL);
    python.PyGILState_Release(state);
    return failed ? pf_fail(cx, "Python could not import passforge") : pf_check(cx);
}
