// The installed Python packages that a file or a folder belongs to, known by their RECORDs.
#pragma once

#include "base/map.h"
#include "tree/folder.h"
#include "tree/record.h"

typedef struct {
    const char *name; // such as torch
    const char *record_path;
    struct timespec recorded_at;
} InstalledPackage;

// A row of a package's RECORD.
typedef struct Listing {
    const InstalledPackage *package;
    RecordRow row;
    const struct Listing *next; // of the same file, in another package
} Listing;

typedef struct {
    const char *given_root, *real_root;
    VEC(InstalledPackage *) packages;
    Map listings; // by real path
} Environment;

// Reads the RECORDs in the folder's list, which may be null, and those of the environments that the
// folder lies in. One that cannot be read gets a warning.
Environment environment_read(Arena *arena, const char *path, const Folder *folder, Diag *diag);

// The path starts as the folder's did, and passes through no link after that. Null if no package
// lists it.
const Listing *environment_find(const Environment *environment, const char *path);

// Follows links from a file's path only as far as one that a package lists, and returns that one.
// Null if there is none.
const char *environment_locate(Arena *arena, const char *path, Environment *environment,
                               Diag *diag);

typedef struct {
    const char *path;
    bool is_changed;
} PackagedFile;

typedef VEC(PackagedFile) PackagedFiles;

// Makes the files' rows true, even once the job is cancelled. That includes a row that an earlier
// run did not live to correct. Counts the RECORDs that it rewrites.
bool environment_update(const Environment *environment, const PackagedFiles *files, size_t *count,
                        Diag *diag);
