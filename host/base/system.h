/* Paths, folders and the clock. Strings are scratch. */
#ifndef HOST_SYSTEM_H
#define HOST_SYSTEM_H

#include <pf.h>

bool is_folder(const char *path);
bool is_file(const char *path);
const char *base_name(const char *path);
const char *folder_of(pf_ctx *cx, const char *path);
/* Ignores letter case. */
bool has_suffix(const char *text, const char *suffix);
bool has_word(pf_words words, const char *word);
/* The paths of a folder's entries that are not hidden, sorted. Empty if it cannot be listed. */
pf_words list_folder(pf_ctx *cx, const char *folder);

/* A new folder in TMPDIR, or else /tmp, whose name starts with `stem`. NULL on failure. */
const char *make_temporary_folder(pf_ctx *cx, const char *stem);

double now_ms(void);

#endif
