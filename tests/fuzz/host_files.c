#include "base/words.h"
#include "check/baseline.h"
#include "check/check.h"
#include "fuzz.h"
#include "inspect/inspect.h"
#include "link/inputs.h"
#include "package/package.h"
#include "retrofit/retrofit.h"
#include "tree/wheel.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void close_file(void *fd) {
    close(*(int *)fd);
}

static const char *file_in_memory(Arena *arena, Bytes contents, int *fd) {
    *fd = *(int *)arena_own(arena, sizeof(int), close_file) = memfd_create("fuzz", 0);
    require(*fd >= 0 && write(*fd, contents.data, contents.size) == (ssize_t)contents.size);
    return arena_printf(arena, "/proc/self/fd/%d", *fd);
}

// A retrofit that reads back has its table, so a second one finds nothing to do.
static void retrofit_twice(Arena *arena, const char *path, Diag *diag) {
    DeviceOptions options = {.share = SHARE_AUTO};
    Catalog input, output;
    RetrofitPlan plan;
    if (!catalog_open(arena, path, "input", &input, diag) ||
        !retrofit_plan(arena, &input, &options, "output", &plan, diag) || !plan.editor ||
        plan.size > 1 << 26)
        return;
    int fd;
    path = file_in_memory(arena, (Bytes){0}, &fd);
    if (editor_write(plan.editor, fd) && catalog_open(arena, path, "output", &output, diag))
        require(!retrofit_plan(arena, &output, &options, "output", &plan, diag) || !plan.editor);
}

// Its seeds include objects and archives.
void fuzz_linked(Arena *arena, Bytes input, Diag *diag) {
    int fd;
    Strings files = {0};
    GpuList gpus = {0};
    Report report;
    vec_push(arena, &files, file_in_memory(arena, input, &fd));
    gpu_list_parse(arena, "sm_90,gfx90a", &gpus, diag);
    if (!inspect_run(arena, &(InspectRequest){files, .lists_entries = true}, &report, diag))
        return;
    require(*report_json_text(&report) == '{');
    check_run(arena, &(CheckRequest){files, gpus, .driver = 1202}, &report, diag);
    retrofit_twice(arena, files.items[0], diag);
    package_run(arena,
                &(PackageRequest){files.items[0], .gpus = gpus, .strips = true, .is_dry_run = true},
                &report, diag);
    PackageRequest growing = {files.items[0], .has_codec = true, .codec = CODEC_NONE,
                              .is_dry_run = true};
    package_run(arena, &growing, &report, diag);
}

// The bytes are taken as a wheel, and as a RECORD. A row that has been set is not changed again.
void fuzz_wheel(Arena *arena, Bytes input, Diag *diag) {
    int fd;
    Report report;
    PackageRequest request = {file_in_memory(arena, input, &fd), .is_dry_run = true};
    if (wheel_has_magic(request.input))
        package_run(arena, &request, &report, diag);

    record_read(arena, input);
    RecordRow change = {"a,\"b\".so", "sha256=hash", 7};
    RecordRows changes = {.items = &change, .count = 1};
    Bytes once = record_update(arena, input, &changes);
    require(bytes_contain(once, ",sha256=hash,7"));
    if (!bytes_find(input, "\"", 1)) // a quote that never closes swallows an added row
        require(record_update(arena, once, &changes).size == once.size);
}

// Words survive being written and read. No file is opened: the bytes could name any.
void fuzz_link_line(Arena *arena, Bytes input, Diag *diag) {
    Strings words = words_split(arena, input),
            again = words_split(arena, words_join(arena, words.items, words.count));
    require(words.count == again.count);
    for (size_t i = 0; i < words.count; i++) {
        require(text_equal(words.items[i], again.items[i]));
        words.items[i] += strspn(words.items[i], "@");
    }
    LinkLine line;
    if (link_line_read(arena, &words, &line, diag))
        vec_each (named, &line.inputs)
            require(named->first_arg + named->arg_count <= line.args.count);
    Script script = script_read(arena, input);
    vec_each (named, &script.inputs)
        require(named->offset + named->size <= input.size);
}

// The GPUs that a list names mean themselves when they are written out. The bytes are also taken as
// a driver's version and as a size.
void fuzz_gpu_list(Arena *arena, Bytes input, Diag *diag) {
    const char *text = bytes_to_string(arena, input);
    cuda_version_parse(text, &(CudaVersion){0}, diag);
    text_to_size(text, &(uint64_t){0});
    GpuList list = {0}, again = {0};
    if (!gpu_list_parse(arena, text, &list, diag) || !list.nvidia.count)
        return;
    Strings words = {0};
    vec_each (gpu, &list.nvidia)
        vec_push(arena, &words, arch_name(arena, *gpu));
    vec_each (gpu, &list.with_ptx)
        vec_push(arena, &words, arena_printf(arena, "%u-virtual", gpu->sm));
    require(gpu_list_parse(arena, strings_join(arena, &words, ";"), &again, diag));
    require(again.nvidia.count == list.nvidia.count && again.with_ptx.count == list.with_ptx.count);
}

// Whatever a baseline holds, each finding is either accepted or kept.
void fuzz_baseline(Arena *arena, Bytes input, Diag *diag) {
    int fd;
    Baseline baseline = {0};
    baseline_read(arena, file_in_memory(arena, input, &fd), &baseline, diag);
    const char *text = bytes_to_string(arena, input);
    CheckedFile *file = checked_file_new(arena, text, diag);
    check_add_finding(file,
                      (Finding){"no-code", text, "problem", "cure", {.items = &text, .count = 1}});
    check_add_finding(file, (Finding){"too-large", "library", text, "cure", {0}});
    baseline_apply(&baseline, file);
    require(file->findings.count + file->accepted_count == 2);
}
