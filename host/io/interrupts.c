/* Rolls back staged writes when a signal ends the process. A signal that the program handles or ignores is
 * left to it, and the handlers here exist only while something is being written. */
#include "io/staged.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

static const int SIGNALS[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGALRM, SIGXCPU, SIGXFSZ};

static staging *guarded; /* a list, of all threads' writes */
static atomic_flag locked = ATOMIC_FLAG_INIT;
static atomic_int pending;

/* A handler cannot wait for the lock, so whoever holds it calls this again afterwards. */
static void die_if_interrupted(void)
{
    enum { KILLED = 128 };
    int number = pending;
    if (!number || atomic_flag_test_and_set(&locked))
        return;
    for (const staging *stage = guarded; stage; stage = stage->next_guarded)
        roll_back(stage);
    sigset_t own;
    sigemptyset(&own);
    sigaddset(&own, number);
    signal(number, SIG_DFL);
    pthread_sigmask(SIG_UNBLOCK, &own, NULL);
    raise(number);
    _exit(KILLED + number); /* a container's first process survives that */
}

static void on_signal(int number)
{
    if (number == SIGXFSZ) /* the write now fails with EFBIG, which is reported */
        return;
    pending = number;
    die_if_interrupted();
}

static void replace_handlers(sighandler_t old, sighandler_t new)
{
    struct sigaction current, wanted = {.sa_handler = new, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < PF_COUNT(SIGNALS); i++)
        if (sigaction(SIGNALS[i], NULL, &current) == 0 && current.sa_handler == old)
            sigaction(SIGNALS[i], &wanted, NULL);
}

/* In the child of a fork: the writes in progress belong to the parent, so the child must not roll them back.
 */
static void forget_writes(void)
{
    if (guarded)
        replace_handlers(on_signal, SIG_DFL);
    guarded = NULL;
    pending = 0;
    atomic_flag_clear(&locked);
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_writes);
}

void defer_interrupts(void)
{
    while (atomic_flag_test_and_set(&locked))
        sched_yield();
}

void allow_interrupts(void)
{
    atomic_flag_clear(&locked);
    die_if_interrupted();
}

void guard_write(staging *stage)
{
    defer_interrupts();
    stage->next_guarded = guarded;
    guarded = stage;
    replace_handlers(SIG_DFL, on_signal);
    allow_interrupts();
}

void unguard_write(const staging *stage)
{
    for (staging **link = &guarded; *link; link = &(*link)->next_guarded)
        if (*link == stage) {
            *link = stage->next_guarded;
            break;
        }
    if (!guarded)
        replace_handlers(on_signal, SIG_DFL);
}
