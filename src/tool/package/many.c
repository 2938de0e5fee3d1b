// Each job has an arena and a report of its own, so threads share nothing. The reports are joined
// afterwards in the tree's order, which makes the output the same from run to run.
#include "package/many.h"

#include "base/scratch.h"
#include "base/threads.h"

#include <malloc.h>

static void release(void *job) {
    arena_free(&((TreeJob *)job)->arena);
}

TreeJob *tree_job_new(Arena *arena, FileJob job) {
    TreeJob *made = arena_own(arena, sizeof *made, release);
    made->job = job;
    made->report = report_new(&made->arena, "package");
    json_add_array(made->report.json, "files");
    return made;
}

typedef struct {
    const TreeJobs *jobs;
    TreeWork *work;
    const void *context;
} Run;

static bool run_job(const void *context, size_t index, Diag *diag) {
    const Run *run = context;
    TreeJob *job = run->jobs->items[index];
    if (!run->work(run->context, index, job, diag))
        job->refusal = arena_printf(&job->arena, "%s", diag->error);
    // glibc would keep a large library's tables for this thread, beside those of the other threads.
    const uint64_t large = 32 << 20;
    if (job->outcome.size_before > large)
        malloc_trim(0);
    return scratch_may_go_on(diag);
}

bool tree_jobs_run(const PackageRequest *request, const TreeJobs *jobs, TreeWork *work,
                   const void *context, Diag *diag) {
    // With --smallest, files take turns, since one file's entries already keep every core busy.
    return threads_run_all(&(Tasks){run_job, &(Run){jobs, work, context}, jobs->count,
                                    request->is_smallest ? 1 : THREADS_FEW, request->input},
                           diag);
}

static json_t *array_in(Report *report, const char *key) {
    json_t *array = json_object_get(report->json, key);
    return array ? array : json_add_array(report->json, key);
}

void tree_report_refusal(const char *refusal, Report *report) {
    report_line(report, "refused: %s", refusal);
    json_array_append_new(array_in(report, "refused"), json_of_text(refusal));
    report->finding_count++;
}

void tree_job_report(const TreeJob *job, Report *report) {
    static const char *const lists[] = {"files", "refused", "wheels"};
    if (job->refusal) {
        tree_report_refusal(job->refusal, report);
        return;
    }
    buffer_add_bytes(&report->text, buffer_bytes(&job->report.text));
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (json_object_get(job->report.json, lists[i]))
            json_array_extend(array_in(report, lists[i]),
                              json_object_get(job->report.json, lists[i]));
    report->finding_count += job->report.finding_count;
}
