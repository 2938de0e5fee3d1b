// `fatweld retrofit`: gives a linked file what the wrapper would have given it.
#pragma once

#include "base/report.h"
#include "container/catalog.h"
#include "device/options.h"
#include "elf/editor.h"

typedef struct {
    const char *input;
    const char *output; // null: in place
    DeviceOptions options;
    bool is_dry_run;
} RetrofitRequest;

// Says what it did both in a note and in the report, which the arena owns.
bool retrofit_run(Arena *arena, const RetrofitRequest *request, Report *report, Diag *diag);

typedef struct {
    Editor *editor;      // finished; null if there is nothing to do
    uint64_t size;       // of the result
    const char *summary; // what it shares, or why it is left alone
} RetrofitPlan;

// Plans a retrofit without writing it. This rewrites the catalog's containers in memory, so they no
// longer describe the file.
bool retrofit_plan(Arena *arena, Catalog *catalog, const DeviceOptions *options,
                   const char *output_name, RetrofitPlan *plan, Diag *diag);
