/* Tells whether two paths name the same entry of the same folder. */
#ifndef ENTRIES_H
#define ENTRIES_H

#include <stdbool.h>
#include <sys/types.h>

/* A name in a folder, whatever path leads to the folder. A symbolic or a hard link is an entry of its own. */
typedef struct {
    const char *path;
    dev_t device;
    ino_t folder;
} folder_entry;
folder_entry entry_at(const char *path);
bool is_same_entry(folder_entry a, folder_entry b);

#endif
