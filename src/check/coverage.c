// Whether each named GPU, under the named driver, finds code that it can load in each container.
#include "check/steps.h"
#include "format/contents.h"

typedef struct {
    Check *check;
    CheckedFile *file;
    const Container *container;
} Subject;

// Users know a container by its source file or by its kernels.
static const char *describe(const Subject *subject) {
    Arena *arena = subject->check->arena;
    const Container *container = subject->container;
    const char *place = container_place(arena, &subject->file->catalog, container);
    const Code *code = container->codes.items;
    const char *source = code->entry ? fatbin_entry_source(arena, code->entry) : "";
    if (*source)
        return arena_printf(arena, "%s (%s)", place, source);
    SCOPED_ARENA(temporary);
    Diag ignored = {.arena = &temporary}; // a damaged entry is reported if a GPU would load it
    Bytes bytes;
    Contents contents;
    if (!code_decode(&temporary, &subject->file->catalog, container, code, &bytes, &ignored) ||
        !contents_read(&temporary, bytes, &contents, &ignored) || !contents.kernels.count)
        return place;
    return arena_printf(arena, "%s (kernel %.80s)", place, contents.kernels.items[0].name);
}

static void add(const Subject *subject, const char *kind, const char *problem, const char *cure,
                Strings gpus) {
    check_add_finding(subject->check, subject->file,
                      (Finding){kind, describe(subject), problem, cure, gpus});
}

static void report_no_code(const Subject *subject, Strings gpus) {
    Arena *arena = subject->check->arena;
    Strings has = {0};
    vec_each (code, &subject->container->codes)
        strings_add_new(arena, &has, code_name(arena, code));
    const char *names = strings_join(arena, &gpus, ", ");
    add(subject, "no-code",
        arena_printf(arena, "no code for %s, only %s", names, strings_abridge(arena, &has)),
        arena_printf(arena, "build it for %s, or with PTX for an older GPU", names), gpus);
}

static bool check_driver(const Subject *subject, const Code *code, const char *gpu) {
    Check *check = subject->check;
    Arena *arena = check->arena;
    SCOPED_ARENA(temporary);
    Bytes bytes = {0};
    if (code->kind == CODE_CUBIN && code_is_readable(code) &&
        !code_decode(&temporary, &subject->file->catalog, subject->container, code, &bytes,
                     check->diag))
        return false;
    DriverNeed need = loading_need(code, bytes);
    const char *driver = cuda_version_name(arena, check->request->driver);
    const char *start = arena_printf(arena, "%s would load its %s", gpu, code_name(arena, code));
    Strings gpus = {0};
    vec_push(arena, &gpus, gpu);
    if (need.for_code > check->request->driver)
        add(subject, code->kind == CODE_PTX ? "ptx-too-new" : "cubin-too-new",
            arena_printf(arena, "%s, which needs driver %s, not %s", start,
                         cuda_version_name(arena, need.for_code), driver),
            code->kind == CODE_PTX &&
                    need.for_code / CUDA_MAJOR == check->request->driver / CUDA_MAJOR
                ? arena_printf(arena, "compile it with fatweld package --gpu %s --driver %s", gpu,
                               driver)
                : arena_printf(arena, "build it with CUDA %s or older, or update the driver",
                               driver),
            gpus);
    if (need.for_codec > check->request->driver)
        add(subject, "codec-too-new",
            arena_printf(arena, "%s, whose zstd compression needs driver %s, not %s", start,
                         cuda_version_name(arena, need.for_codec), driver),
            arena_printf(arena, "recompress it with fatweld package --driver %s", driver), gpus);
    return true;
}

// Where a device link left no code for a GPU, the driver links the relocatable containers' PTX.
static bool is_device_link(const Catalog *catalog, const Container *container) {
    SCOPED_ARENA(arena);
    Addresses words = linked_pointers_into(&arena, &catalog->linked, container->address, 1);
    vec_each (word, &words) {
        uint64_t start = linked_word(&catalog->linked, *word - offsetof(FatbinWrapper, container));
        if (start == (FATBIN_WRAPPER_MAGIC | (uint64_t)FATBIN_WRAPPER_OF_DEVICE_LINK << 32))
            return true;
    }
    return false;
}

static bool check_gpu(Subject subject, Arch gpu, Strings *lacking) {
    Check *check = subject.check;
    const Catalog *catalog = &subject.file->catalog;
    const char *name = arch_name(check->arena, gpu);
    const Code *code = loading_choose(subject.container, gpu.sm);
    if (code)
        return !check->request->driver || check_driver(&subject, code, name);
    bool can_link = elf_section_named(&catalog->linked.elf, FATBIN_RELOCATABLE_SECTION) &&
                    is_device_link(catalog, subject.container),
         has_input = false;
    vec_each (input, &catalog->containers) {
        if (!can_link || !(*input)->is_relocatable || !(*input)->codes.count)
            continue;
        subject.container = *input;
        code = loading_choose(*input, gpu.sm);
        can_link = has_input = code != NULL;
        if (code && check->request->driver && !check_driver(&subject, code, name))
            return false;
    }
    if (!has_input)
        vec_push(check->arena, lacking, name);
    return true;
}

static bool has_nvidia_code(const Container *container) {
    vec_each (code, &container->codes)
        if (code->arch.sm && code->kind != CODE_LTO_IR)
            return true;
    return false;
}

// With no list, those that the file was built for and the driver knows.
static Archs gpus_to_check(Check *check, const Container *container) {
    if (check->request->gpus.count)
        return check->request->gpus;
    Archs gpus = {0};
    vec_each (code, &container->codes)
        if (code->arch.sm && code->kind != CODE_LTO_IR &&
            gpu_oldest_driver(code->arch.sm) <= check->request->driver)
            archs_add(check->arena, &gpus, (Arch){.sm = code->arch.sm});
    return gpus;
}

static void check_gpus_are_known(Check *check, CheckedFile *file) {
    Arena *arena = check->arena;
    CudaVersion driver = check->request->driver;
    vec_each (gpu, &check->request->gpus) {
        if (!driver || gpu_oldest_driver(gpu->sm) <= driver)
            continue;
        Strings names = {0};
        vec_push(arena, &names, arch_name(arena, *gpu));
        check_add_finding(
            check, file,
            (Finding){"gpu-too-new", file->catalog.name,
                      arena_printf(arena, "driver %s does not know %s",
                                   cuda_version_name(arena, driver), names.items[0]),
                      arena_printf(arena, "that GPU needs driver %s",
                                   cuda_version_name(arena, gpu_oldest_driver(gpu->sm))),
                      names});
    }
}

bool check_coverage(Check *check, CheckedFile *file) {
    if (!check->request->gpus.count && !check->request->driver)
        return true;
    check_gpus_are_known(check, file);
    vec_each (entry, &file->catalog.containers) {
        Subject subject = {check, file, *entry};
        if (!has_nvidia_code(*entry) || !check_is_ever_loaded(file, *entry))
            continue;
        Archs gpus = gpus_to_check(check, *entry);
        Strings lacking = {0};
        vec_each (gpu, &gpus)
            if (!check_gpu(subject, *gpu, &lacking))
                return false;
        if (lacking.count)
            report_no_code(&subject, lacking);
    }
    return true;
}
