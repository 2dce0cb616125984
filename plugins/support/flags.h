/* Parses a command's words by a table of flags, which is also its help. pf_report.h has the printing.
 *
 * These declarations are on their way into pf.h, unchanged. */
#ifndef SUPPORT_FLAGS_H
#define SUPPORT_FLAGS_H

#include <pf.h>

enum { PF_EXIT_DONE, PF_EXIT_FAILED, PF_EXIT_USAGE, PF_EXIT_INCONCLUSIVE };

typedef struct {
    const char **at;
    size_t len;
} pf_words;

typedef enum {
    PF_FLAG_SWITCH,      /* sets a bool */
    PF_FLAG_TEXT,        /* a const char * */
    PF_FLAG_TEXTS,       /* may be repeated; adds to a pf_words */
    PF_FLAG_NAMED_TEXTS, /* the same, and each must be NAME=VALUE */
    PF_FLAG_POSITIVE,    /* a long, from 1 */
    PF_FLAG_WHOLE,       /* a long, from 0 */
    PF_FLAG_REAL         /* a finite double */
} pf_flag_kind;

typedef struct {
    const char *name;     /* such as "--output", for which -o stands too */
    const char *argument; /* for the help, such as "DIR"; NULL for a switch */
    pf_flag_kind kind;
    void *into; /* left as it is if the flag is not given */
    const char *help;
} pf_flag;

typedef struct {
    const char *operands; /* such as "MODEL -o DIR" */
    const char *summary, *details;
    const pf_flag *flags;
    size_t flag_count;
} pf_usage;

/* Stores each flag, and gives the other words, which are scratch. On --help it prints the help, and skips. */
pf_status pf_parse_flags(pf_ctx *cx, const pf_usage *usage, int argc, char **argv, pf_words *operands);

#endif
