/* What a file's bytes say about why no format can read it. */
#ifndef CONTENT_H
#define CONTENT_H

#include <pf.h>

/* Each string is a cause with its remedy (scratch), or NULL. */
typedef struct {
    const char *wrong_kind; /* it is some other kind of file, so this replaces the reader's error */
    const char *corruption; /* it shows signs of a bad transfer, so this is added to the reader's error */
    bool is_archive;        /* that may hold the model */
} diagnosis;

diagnosis diagnose_content(pf_ctx *cx, pf_bytes content);

#endif
