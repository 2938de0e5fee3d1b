// Walks a folder with fts, sorted by name. Hard links to one file are recognised by device and
// inode.
#include "tree/folder.h"

#include "base/file.h"
#include "base/map.h"
#include "base/replacement.h"

#include <fts.h>
#include <string.h>

static int compare_names(const FTSENT **left, const FTSENT **right) {
    return strcmp((*left)->fts_name, (*right)->fts_name);
}

// A link to another link in the folder stays inside, wherever that one leads.
static bool leads_outside(const char *link, const char *folder) {
    SCOPED_ARENA(arena);
    const char *target = path_of_link_target(&arena, link);
    return target && !path_lies_in(path_folder(&arena, target), folder) &&
           !path_lies_in(target, folder);
}

static FolderEntry entry_of(Arena *arena, const FTSENT *found, const char *folder) {
    FolderEntry entry = {arena_printf(arena, "%s", found->fts_path), found->fts_info,
                         .error = found->fts_errno};
    if (entry.kind == FTS_NS || entry.kind == FTS_ERR)
        return entry;
    const struct stat *status = found->fts_statp;
    entry.mode = status->st_mode;
    entry.size = entry.kind == FTS_F ? (uint64_t)status->st_size : 0;
    entry.dates[0] = status->st_atim, entry.dates[1] = status->st_mtim;
    entry.leads_outside = entry.kind == FTS_SL && leads_outside(entry.path, folder);
    return entry;
}

bool folder_read(Arena *arena, const char *path, Folder *folder) {
    *folder = (Folder){0};
    FTS *reader = fts_open((char *[]){(char *)path, NULL},
                           FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, compare_names);
    if (!reader)
        return false;
    SCOPED_ARENA(temporary);
    Map first_names = {0};
    for (FTSENT *found; (found = fts_read(reader));) {
        if (found->fts_info == FTS_D && found->fts_level &&
            replacement_owns_folder(found->fts_path)) {
            fts_set(reader, found, FTS_SKIP);
            fts_read(reader); // which gives the folder once more
            continue;
        }
        vec_push(arena, folder, entry_of(arena, found, path));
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
