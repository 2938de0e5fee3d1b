// Packages one file: first its device code is slimmed, and then the result is retrofitted if it
// needs that.
#pragma once

#include "base/file.h"
#include "package/package.h"

typedef struct {
    const char *input, *output;
    const char *input_name, *output_name; // for messages and reports
    bool is_in_tree;                      // of a folder or a wheel
    size_t links_to_follow; // other names of the file, which the caller will link again
    bool is_member;         // of a wheel, so no output is wanted unless it differs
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
