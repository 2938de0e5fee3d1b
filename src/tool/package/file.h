// Packages one file: first its device code is slimmed, then the result is retrofitted if it needs
// that, and last it is stripped on request.
#pragma once

#include "base/replacement.h"
#include "package/package.h"

// A last word on a new file, before it takes the output's place.
typedef struct {
    // Sets the objection to have the file left as it is. A change is wanted if the user asked for
    // more than a smaller file.
    bool (*run)(void *context, const char *path, bool is_wanted, const char **objection,
                Diag *diag);
    void *context;
} Review;

typedef struct {
    const char *input, *output;
    const char *input_name, *output_name; // for messages and reports
    bool is_in_tree;                      // of a folder or a wheel
    size_t links_to_follow; // other names of the file, which the caller will link again
    bool is_member;         // of a wheel, which takes the new file from the review
    bool is_installed;      // a package's RECORD lists it, and its other names are a cache's
    Review review;          // or {0}
} FileJob;

typedef struct {
    uint64_t size_before, size_after;
    bool is_changed, is_linked;
    bool is_reported; // in a tree, only linked files and those with device code are reported
} FileOutcome;

bool package_file(const PackageRequest *request, const FileJob *job, Report *report,
                  FileOutcome *outcome, Diag *diag);
// Puts a copy of the job's input at its output, unless this is a dry run or the two are one file.
bool package_copy(const PackageRequest *request, const FileJob *job, Diag *diag);
// Opens the job's output. In a tree or an environment it keeps its date, and is never written
// through a link.
bool package_open_output(Arena *arena, const FileJob *job, Replacement *output, Diag *diag);
// Whether it is a file that can be read, and has any.
bool package_finds_device_code(const char *path);
