// The way into packaging: checks a request, and hands it on as a file, a wheel or a folder.
#include "base/cancel.h"
#include "package/many.h"
#include "tree/environment.h"
#include "tree/named_gpus.h"
#include "tree/wheel.h"

bool package_check_request(const PackageRequest *request, Diag *diag) {
    if (request->has_codec && request->codec == CODEC_ZSTD && request->driver &&
        request->driver < CUDA_WITH_ZSTD)
        return fail(diag, "a driver before 12.4 cannot read zstd; pass --compress lz4, or leave "
                          "the choice to fatweld");
    if (request->is_smallest && request->has_codec && request->codec == CODEC_NONE)
        return fail(diag, "--smallest compresses, and --compress none forbids that; give one");
    if (request->added_gpus.amd.count)
        return fail(diag, "--add-gpu compiles PTX, which %s cannot run; name NVIDIA GPUs",
                    request->added_gpus.amd.items[0]);
    const Strings input = {.items = (const char *[]){request->input}, .count = 1};
    return named_gpus_exist(&request->gpus.nvidia, &input, diag) &&
           named_gpus_exist(&request->added_gpus.nvidia, &input, diag);
}

// A wheel's file name carries its tags, so it is kept: an output that does not end in .whl is taken
// for a folder.
static bool place_wheel(Arena *arena, const PackageRequest *request, FileJob *job, Diag *diag) {
    const char *output = request->output;
    if (!output || (!folder_exists(output) && text_ends_with(output, ".whl")))
        return true;
    job->output = job->output_name =
        arena_printf(arena, "%s%s%s", output, text_ends_with(output, "/") ? "" : "/",
                     path_base_name(job->input));
    return request->is_dry_run || folder_make(output) ||
           fail(diag, "%s: cannot make that folder: %m", output);
}

static bool package_alone(const PackageRequest *request, Report *report, Diag *diag) {
    SCOPED_ARENA(arena);
    const char *input = request->input, *output = request->output ? request->output : input;
    FileJob job = {input, output, input, .output_name = output};
    bool is_wheel = wheel_has_magic(input);
    if (is_wheel && !place_wheel(&arena, request, &job, diag))
        return false;
    Environment environment;
    const char *installed = environment_locate(&arena, job.output, &environment, diag);
    job.is_installed = installed != NULL;
    job.output = installed ? installed : job.output;
    if (!request->is_dry_run)
        replacement_remove_leftovers(
            path_folder(&arena, installed ? installed : path_resolved(&arena, job.output)), diag);
    if (installed)
        cancel_hold_signals(&arena); // until RECORD has followed
    FileOutcome outcome;
    if (!(is_wheel ? package_wheel : package_file)(request, &job, report, &outcome, diag))
        return false;
    PackagedFile file = {installed, outcome.is_changed || request->output};
    return !installed || request->is_dry_run ||
           environment_update(&environment, &(PackagedFiles){.items = &file, .count = 1},
                              &(size_t){0}, diag);
}

bool package_run(Arena *arena, const PackageRequest *request, Report *report, Diag *diag) {
    *report = report_new(arena, "package");
    json_add_array(report->json, "files");
    bool is_done = folder_exists(request->input) ? package_folder(request, report, diag)
                                                 : package_alone(request, report, diag);
    if (request->is_dry_run)
        report_line(report, "nothing was written, as this is a dry run");
    return is_done;
}
