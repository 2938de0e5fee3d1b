// Walks a folder with fts, sorted by name. Hard links to one file are recognised by device and
// inode.
#include "tree/folder.h"

#include "base/file.h"
#include "base/map.h"

#include <fts.h>
#include <string.h>

static int compare_names(const FTSENT **left, const FTSENT **right) {
    return strcmp((*left)->fts_name, (*right)->fts_name);
}

bool folder_read(Arena *arena, const char *path, Folder *folder) {
    *folder = (Folder){0};
    FTS *reader = fts_open((char *[]){(char *)path, NULL},
                           FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, compare_names);
    if (!reader)
        return false;
    SCOPED_ARENA(temporary);
    Map first_names = {0};
    for (const FTSENT *found; (found = fts_read(reader));) {
        vec_push(arena, folder,
                 (FolderEntry){arena_printf(arena, "%s", found->fts_path), found->fts_info,
                               found->fts_errno,
                               .mode = found->fts_info == FTS_DP ? found->fts_statp->st_mode : 0});
        if (found->fts_info != FTS_F)
            continue;
        const char *identity = file_identity(&temporary, found->fts_statp);
        size_t *first = map_get(&first_names, identity);
        if (!first) {
            first = arena_new(&temporary, size_t);
            *first = folder->count - 1;
            map_put(&temporary, &first_names, identity, first);
        }
        vec_last(folder)->first_name = *first;
        folder->items[*first].name_count++;
    }
    fts_close(reader);
    return true;
}
