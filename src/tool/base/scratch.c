// Makes the folder with mkdtemp, and removes it when its arena is freed. Files keep the base name
// that the caller asks for, since linkers and their scripts go by names. Repeats of a name
// therefore go into numbered folders.
#include "base/scratch.h"

#include "base/cancel.h"
#include "base/map.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

struct Scratch {
    Arena *arena;
    const char *folder;
    Map uses; // of each base name
    unsigned folders_made;
};

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    (void)remove(path);
    return 0;
}

static void release(void *memory) {
    Scratch *scratch = memory;
    if (scratch->folder)
        nftw(scratch->folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

Scratch *scratch_create_in(Arena *arena, const char *parent, Diag *diag) {
    char *pattern = arena_printf(arena, "%s/fatweld-XXXXXX", parent);
    cancel_hold_signals(arena); // first, because an arena releases the newest thing first
    Scratch *scratch = arena_own(arena, sizeof *scratch, release);
    scratch->arena = arena;
    scratch->folder = mkdtemp(pattern);
    if (scratch->folder)
        return scratch;
    int cause = errno;
    diag_set_error(diag, "%s: cannot make a temporary folder there: %m; set TMPDIR", parent);
    errno = cause;
    return NULL;
}

Scratch *scratch_create(Arena *arena, Diag *diag) {
    const char *parent = getenv("TMPDIR");
    return scratch_create_in(arena, parent && *parent ? parent : P_tmpdir, diag);
}

bool scratch_may_go_on(Diag *diag) {
    return !cancel_signal(diag) || fail(diag, "interrupted");
}

const char *scratch_folder(const Scratch *scratch) {
    return scratch->folder;
}

// A name's first use goes into the first folder, its second into the second, and so on.
const char *scratch_path(Scratch *scratch, const char *base_name) {
    unsigned *uses = map_get(&scratch->uses, base_name);
    if (!uses) {
        uses = arena_new(scratch->arena, unsigned);
        map_put(scratch->arena, &scratch->uses, arena_printf(scratch->arena, "%s", base_name),
                uses);
    }
    char *folder = arena_printf(scratch->arena, "%s/%u", scratch->folder, *uses);
    if ((*uses)++ == scratch->folders_made) {
        (void)mkdir(folder, 0700); // a failure shows when the file is written
        scratch->folders_made++;
    }
    return arena_printf(scratch->arena, "%s/%s", folder, base_name);
}
