// The summary of an installed environment: its packages, and what was left alone, on one screen.
#pragma once

#include "package/file.h"
#include "tree/environment.h"

typedef struct PackageTotal PackageTotal;

// Starts as {.arena = arena}.
typedef struct {
    Arena *arena;
    VEC(PackageTotal *) totals;
    Map by_name;
} PackageTable;

// The package is null for a file that none lists.
void package_table_add(PackageTable *table, const InstalledPackage *package, FileOutcome file);
// The report must have its files.
void package_table_write(PackageTable *table, const char *folder, size_t record_count,
                         Report *report);
