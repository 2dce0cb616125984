/* Our side of stream.py: runs a model on images of the sizes on stdin, all cut from the start of one array.
 * Usage: stream MODEL PIXELS.npy THREADS LAST_OUTPUT.npy. Prints each run's milliseconds and the peak KiB so
 * far. */
#include <pf_host.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

/* getrusage would count the parent's memory too. */
static long peak_kib(void)
{
    char line[256];
    long peak = 0;
    FILE *status = fopen("/proc/self/status", "re");
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", 6) == 0)
            peak = strtol(line + 6, NULL, 10);
    if (status)
        fclose(status);
    return peak;
}

int main(int argc, char **argv)
{
    pf_ctx *cx = argc == 5 ? pf_host_open(NULL, 0) : NULL;
    if (!cx)
        return PF_EXIT_USAGE;
    pf_tensor pixels = {0}, output = {0};
    pf_graph model = pf_load(cx, argv[1], NULL);
    pf_session session =
        pf_session_open(cx, &(pf_run_options){.threads = (unsigned)strtoul(argv[3], NULL, 10)});
    pf_close(cx, model);
    pf_read_npy(cx, argv[2], &pixels);
    for (char line[64], *rest; !pf_check(cx) && fgets(line, sizeof line, stdin);) {
        int64_t height = strtol(line, &rest, 10), width = strtol(rest, NULL, 10);
        pf_tensor image = {pf_tensor_type(PF_F32, 4, (int64_t[]){1, 3, height, width}), pixels.data};
        if (pf_byte_count(&image.type) > pf_byte_count(&pixels.type))
            pf_fail(cx, "there are too few pixels");
        double start = now_ms();
        pf_session_run(cx, session, &image, 1, &output, 1);
        double taken = now_ms() - start;
        printf("@ %f %ld\n", taken, peak_kib());
    }
    pf_begin_files(cx);
    pf_write_npy(cx, argv[4], &output);
    int status = pf_end_files(cx) ? PF_EXIT_FAILED : PF_EXIT_DONE;
    if (status)
        fprintf(stderr, "%s\n", pf_host_error(cx));
    pf_host_close(cx);
    return status;
}
