/* Paths, folders, the clock, the locale and forks. Strings are scratch. */
#ifndef HOST_SYSTEM_H
#define HOST_SYSTEM_H

#include <locale.h>
#include <pf.h>
#include <sys/types.h>

bool is_folder(const char *path);
bool is_file(const char *path);
const char *base_name(const char *path);
const char *folder_of(pf_ctx *cx, const char *path);
/* Ignores letter case. */
bool has_suffix(const char *text, const char *suffix);
bool has_word(pf_words words, const char *word);
/* The paths of a folder's entries that are not hidden, sorted. Empty if it cannot be listed. */
pf_words list_folder(pf_ctx *cx, const char *folder);

/* A name in a folder, whatever path leads to the folder. A symbolic or a hard link is an entry of its own. */
typedef struct {
    const char *path;
    dev_t device;
    ino_t folder;
} folder_entry;
folder_entry entry_at(const char *path);
bool is_same_entry(folder_entry a, folder_entry b);

/* A new folder in TMPDIR, or else /tmp, whose name starts with `stem`. NULL on failure. */
const char *make_temporary_folder(pf_ctx *cx, const char *stem);

double now_ms(void);

/* Switches this thread to the C locale. Returns the locale to give to uselocale afterwards. */
locale_t use_c_locale(void);

/* Greater in a child of fork than in its parent, and never 0. Unlike a process id, it is never reused. */
unsigned fork_depth(void);

#endif
