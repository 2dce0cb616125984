/* The executable. The command itself lives in the library, beside the host that it drives. */
#include <pf_host.h>
#include <signal.h>

int main(int argc, char **argv)
{
    signal(SIGXFSZ, SIG_IGN); /* so that a limit on file size is reported, on standard output too */
    return pf_host_main(argc, argv);
}
