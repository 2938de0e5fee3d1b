// Packages the files of a folder or a wheel on several threads. One that is refused stops no other.
#pragma once

#include "package/file.h"

typedef struct {
    FileJob job;
    Arena arena; // owns the report and the refusal
    Report report;
    FileOutcome outcome;
    const char *refusal; // or null
} TreeJob;

typedef VEC(TreeJob *) TreeJobs;

// The job lasts as long as the arena.
TreeJob *tree_job_new(Arena *arena, FileJob job);

// Does one job. If it fails, its error becomes that job's refusal.
typedef bool TreeWork(const void *context, size_t index, TreeJob *job, Diag *diag);

// Runs every job. It fails only if the user interrupts it.
bool tree_jobs_run(const PackageRequest *request, const TreeJobs *jobs, TreeWork *work,
                   const void *context, Diag *diag);

// Adds what the job reported, or its refusal, to the whole report.
void tree_job_report(const TreeJob *job, Report *report);
void tree_report_refusal(const char *refusal, Report *report);

// These two are in folder.c and wheel.c.
bool package_folder(const PackageRequest *request, Report *report, Diag *diag);
bool package_wheel(const PackageRequest *request, const FileJob *job, Report *report,
                   FileOutcome *outcome, Diag *diag);
