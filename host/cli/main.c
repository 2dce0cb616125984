/* The executable. The command itself lives in the library, beside the host that it drives. */
#include <pf_host.h>

int main(int argc, char **argv)
{
    return pf_host_main(argc, argv);
}
