// The library's calls. Each copies the caller's options, turns them into its job's request, and
// runs the job. A fault found before the job starts is wrong usage; a later one is a refusal.
#include "api/handles.h"
#include "check/check.h"
#include "inspect/inspect.h"
#include "package/package.h"
#include "retrofit/retrofit.h"
#include "tree/named_gpus.h"

#include <string.h>

// The fields that every structure of options starts with.
typedef struct {
    size_t size;
    uint64_t flags;
} CommonOptions;

// The caller may have been built against an older header or a newer one. Fields that its structure
// lacks are zero, and fields that ours lacks must be zero.
static bool take_options(const void *given, void *own, size_t own_size, uint64_t known_flags,
                         Diag *diag) {
    CommonOptions common = {.size = own_size};
    memset(own, 0, own_size);
    if (!given)
        return true;
    memcpy(&common.size, given, sizeof common.size);
    if (common.size < sizeof common)
        return fail(diag, "the options' size is not set; start them as {sizeof options}");
    memcpy(&common, given, sizeof common);
    memcpy(own, given, common.size < own_size ? common.size : own_size);
    Bytes unknown = read_rest(&(Reader){.bytes = {given, common.size}}, own_size);
    return (bytes_all_zero(unknown) && !(common.flags & ~known_flags)) ||
           fail(diag, "the options ask for something that this call does not know in "
                      "libfatweld " FATWELD_VERSION);
}

static Diag *begin(fatweld_context *context, fatweld_report **report) {
    if (report)
        *report = NULL;
    return context_begin(context);
}

static bool take_files(const char *const *files, size_t count, Strings *list, Diag *diag) {
    for (size_t i = 0; i < count && files && files[i]; i++)
        vec_push(diag->arena, list, files[i]);
    return (count && list->count == count) || fail(diag, "no file is named");
}

static bool take_target(const char *gpu_list, const char *version, GpuList *gpus,
                        CudaVersion *driver, Diag *diag) {
    return (!gpu_list || gpu_list_parse(diag->arena, gpu_list, gpus, diag)) &&
           (!version || cuda_version_parse(version, driver, diag));
}

fatweld_status fatweld_inspect(fatweld_context *context, const char *const *files,
                               size_t file_count, const fatweld_inspect_options *options,
                               fatweld_report **report) {
    const uint64_t lists = FATWELD_LIST_ENTRIES | FATWELD_LIST_KERNELS | FATWELD_LIST_MANAGED |
                           FATWELD_LIST_GRID_CONSTANTS | FATWELD_LIST_MMRA;
    Diag *diag = begin(context, report);
    fatweld_inspect_options own;
    Strings paths = {0};
    if (!take_options(options, &own, sizeof own, lists, diag) ||
        !take_files(files, file_count, &paths, diag))
        return FATWELD_WRONG_USAGE;
    InspectRequest request = {.files = paths,
                              .lists_entries = own.flags & FATWELD_LIST_ENTRIES,
                              .lists_kernels = own.flags & FATWELD_LIST_KERNELS,
                              .lists_managed = own.flags & FATWELD_LIST_MANAGED,
                              .lists_grid_constants = own.flags & FATWELD_LIST_GRID_CONSTANTS,
                              .lists_mmra = own.flags & FATWELD_LIST_MMRA,
                              .width = (unsigned)own.width};
    fatweld_report *made = report_handle_new();
    bool is_done = inspect_run(&made->arena, &request, &made->report, diag);
    return context_finish(context, is_done, made, report);
}

fatweld_status fatweld_extract(fatweld_context *context, const char *file, const char *folder,
                               const fatweld_extract_options *options, fatweld_report **report) {
    Diag *diag = begin(context, report);
    fatweld_extract_options own;
    ExtractRequest request = {.file = file, .folder = folder};
    if (!take_options(options, &own, sizeof own, FATWELD_DRY_RUN, diag) ||
        !take_files((const char *[]){file, folder}, 2, &(Strings){0}, diag) ||
        (own.archs && !extract_parse_targets(diag->arena, own.archs, &request.targets, diag)) ||
        (own.kinds && !code_kinds_parse(own.kinds, &request.kinds, diag)))
        return FATWELD_WRONG_USAGE;
    request.is_dry_run = own.flags & FATWELD_DRY_RUN;
    fatweld_report *made = report_handle_new();
    bool is_done = extract_run(&made->arena, &request, &made->report, diag);
    return context_finish(context, is_done, made, report);
}

fatweld_status fatweld_diff(fatweld_context *context, const char *old_file, const char *new_file,
                            const fatweld_diff_options *options, fatweld_report **report) {
    Diag *diag = begin(context, report);
    fatweld_diff_options own;
    if (!take_options(options, &own, sizeof own, 0, diag) ||
        !take_files((const char *[]){old_file, new_file}, 2, &(Strings){0}, diag))
        return FATWELD_WRONG_USAGE;
    DiffRequest request = {old_file, new_file, (unsigned)own.width};
    fatweld_report *made = report_handle_new();
    bool is_done = diff_run(&made->arena, &request, &made->report, diag);
    return context_finish(context, is_done, made, report);
}

fatweld_status fatweld_check(fatweld_context *context, const char *const *files, size_t file_count,
                             const fatweld_check_options *options, fatweld_report **report) {
    Diag *diag = begin(context, report);
    fatweld_check_options own;
    CheckRequest request = {0};
    if (!take_options(options, &own, sizeof own, FATWELD_LOAD, diag) ||
        !take_files(files, file_count, &request.files, diag) ||
        !take_target(own.gpus, own.driver, &request.gpus, &request.driver, diag) ||
        !named_gpus_exist(&request.gpus.nvidia, &request.files, diag))
        return FATWELD_WRONG_USAGE;
    if (own.max_size && !(text_to_size(own.max_size, &request.max_size) && request.max_size)) {
        diag_set_error(diag, "--max-size takes a size such as 100MB or 2GiB, not '%s'",
                       own.max_size);
        return FATWELD_WRONG_USAGE;
    }
    request.baseline = own.baseline;
    request.asks_real_driver = own.flags & FATWELD_LOAD;
    fatweld_report *made = report_handle_new();
    bool is_done = check_run(&made->arena, &request, &made->report, diag);
    return context_finish(context, is_done, made, report);
}

fatweld_status fatweld_package(fatweld_context *context, const char *file_or_folder,
                               const fatweld_package_options *options, fatweld_report **report) {
    Diag *diag = begin(context, report);
    fatweld_package_options own;
    if (!take_options(options, &own, sizeof own,
                      FATWELD_DRY_RUN | FATWELD_KEEP_PTX | FATWELD_SMALLEST |
                          FATWELD_DROP_RELOCATABLE | FATWELD_STRIP,
                      diag))
        return FATWELD_WRONG_USAGE;
    PackageRequest request = {.input = file_or_folder,
                              .output = own.output,
                              .has_codec = own.compress,
                              .keeps_ptx = own.flags & FATWELD_KEEP_PTX,
                              .is_smallest = own.flags & FATWELD_SMALLEST,
                              .drops_relocatable = own.flags & FATWELD_DROP_RELOCATABLE,
                              .strips = own.flags & FATWELD_STRIP,
                              .is_dry_run = own.flags & FATWELD_DRY_RUN};
    if (!take_files(&file_or_folder, 1, &(Strings){0}, diag) ||
        (own.compress && !codec_parse(own.compress, &request.codec, diag)) ||
        !take_target(own.gpus, own.driver, &request.gpus, &request.driver, diag) ||
        (own.add_gpus && !gpu_list_parse(diag->arena, own.add_gpus, &request.added_gpus, diag)) ||
        !device_options_parse(diag->arena, own.device_options, &request.options, diag) ||
        !package_check_request(&request, diag))
        return FATWELD_WRONG_USAGE;
    fatweld_report *made = report_handle_new();
    bool is_done = package_run(&made->arena, &request, &made->report, diag);
    return context_finish(context, is_done, made, report);
}

fatweld_status fatweld_retrofit_with_report(fatweld_context *context, const char *file,
                                            const fatweld_retrofit_options *options,
                                            fatweld_report **report) {
    Diag *diag = begin(context, report);
    fatweld_retrofit_options own;
    if (!take_options(options, &own, sizeof own, FATWELD_DRY_RUN, diag))
        return FATWELD_WRONG_USAGE;
    RetrofitRequest request = {file, own.output, .is_dry_run = own.flags & FATWELD_DRY_RUN};
    if (!take_files(&file, 1, &(Strings){0}, diag) ||
        !device_options_parse(diag->arena, own.device_options, &request.options, diag))
        return FATWELD_WRONG_USAGE;
    fatweld_report *made = report_handle_new();
    bool is_done = retrofit_run(&made->arena, &request, &made->report, diag);
    return context_finish(context, is_done, made, report);
}

fatweld_status fatweld_retrofit(fatweld_context *context, const char *file,
                                const fatweld_retrofit_options *options) {
    return fatweld_retrofit_with_report(context, file, options, NULL);
}
