// Asks the rule in container/candidates.h what each GPU would take from each container, and turns
// the answer into findings. A GPU may find no code, code that the named driver cannot load, or code
// that only some drivers would take. Where the answer rests on code that fatweld cannot judge, the
// finding says "unsure".
//
// Two kinds of container may lack a GPU's code with no finding: one that defines nothing, and one
// that the program chooses itself, if there is other code to choose. The second kind is counted.
#include "check/coverage.h"

#include "check/advice.h"
#include "check/drivers.h"
#include "container/fatbin_wrappers.h"
#include "format/fatbin.h"

// One GPU's findings about one container.
typedef struct {
    Subject subject;
    Arch gpu;
    const char *gpu_name;
    Candidates candidates;
} Verdict;

typedef VEC(Verdict) Verdicts;

// The GPUs for which a container has nothing, only what fatweld cannot judge, or not the PTX that
// the user asks for.
typedef struct {
    Strings lacking, unjudged;
    Strings without_ptx;
} Gaps;

static void add(const Verdict *verdict, const char *kind, const char *problem, const char *cure) {
    const Subject *subject = &verdict->subject;
    Strings gpus = {0};
    vec_push(subject->file->arena, &gpus, verdict->gpu_name);
    check_add_finding(
        subject->file,
        (Finding){kind, check_describe(subject->file, subject->container), problem, cure, gpus});
}

static Strings list_codes(Arena *arena, const Container *container) {
    Strings names = {0};
    vec_each (code, &container->codes)
        strings_add_new(arena, &names, code_name(arena, code));
    return names;
}

static void report_no_ptx(const Subject *subject, Strings gpus) {
    Arena *arena = subject->file->arena;
    Strings has = list_codes(arena, subject->container);
    const char *names = strings_join(arena, &gpus, ", ");
    check_add_finding(
        subject->file,
        (Finding){
            "no-ptx", check_describe(subject->file, subject->container),
            arena_printf(arena, "no PTX for %s and later GPUs, only %s", names,
                         strings_abridge(arena, &has)),
            arena_printf(arena, "build it with PTX for %s, or name that GPU without PTX", names),
            gpus});
}

static void report_no_code(const Subject *subject, Strings gpus) {
    Arena *arena = subject->file->arena;
    Strings has = list_codes(arena, subject->container);
    const char *names = strings_join(arena, &gpus, ", ");
    check_add_finding(
        subject->file,
        (Finding){"no-code", check_describe(subject->file, subject->container),
                  arena_printf(arena, "no code for %s, %s%s", names,
                               has.count ? "only " : "or for any other GPU",
                               strings_abridge(arena, &has)),
                  arena_printf(arena, "build it for %s, or with PTX for an older GPU", names),
                  gpus});
}

static void report_doubt(const Verdict *verdict, const char *because) {
    add(verdict, "unsure",
        arena_printf(verdict->subject.file->arena, "unsure whether it runs on %s: %s",
                     verdict->gpu_name, because),
        advice_for_doubt(&verdict->subject, &verdict->candidates, verdict->gpu));
}

static void report_too_new(const Verdict *verdict, const Code *code, DriverNeed need) {
    const Subject *subject = &verdict->subject;
    Arena *arena = subject->file->arena;
    CudaVersion driver = subject->driver;
    const char *start =
        arena_printf(arena, "%s would load its %s", verdict->gpu_name, code_name(arena, code));
    // Code that is too new has to be replaced, and that cure also covers its compression.
    const char *cure = NULL;
    if (need.for_code > driver) {
        cure = advice_for_new_code(subject, &verdict->candidates, code, verdict->gpu);
        add(verdict, code->kind == CODE_PTX ? "ptx-too-new" : "cubin-too-new",
            arena_printf(arena, "%s, which needs driver %s, not %s", start,
                         cuda_version_name(arena, need.for_code), cuda_version_name(arena, driver)),
            cure);
    }
    if (need.for_codec > driver)
        add(verdict, "codec-too-new",
            arena_printf(arena, "%s, whose %s needs driver %s, not %s", start,
                         code->is_concatenated ? "concatenation" : "zstd compression",
                         cuda_version_name(arena, need.for_codec),
                         cuda_version_name(arena, driver)),
            cure ? cure : advice_for_new_codec(subject, code));
}

static bool find_need(const Subject *subject, const Code *code, DriverNeed *need) {
    SCOPED_ARENA(arena);
    Bytes bytes = {0};
    if (code->kind == CODE_CUBIN && !code->is_opaque &&
        !code_decode(&arena, &subject->file->catalog, subject->container, code, &bytes,
                     subject->file->diag))
        return false;
    *need = oldest_driver_for(code, bytes);
    return true;
}

// Reports the first candidate that the named driver cannot load. That is a fault if it is the
// likeliest choice or only its compression is too new, and otherwise a doubt.
static bool check_driver(const Verdict *verdict) {
    CheckedFile *file = verdict->subject.file;
    Arena *arena = file->arena;
    const Codes *codes = &verdict->candidates.codes;
    vec_each (code, codes) {
        DriverNeed need;
        if (!find_need(&verdict->subject, *code, &need))
            return false;
        if (driver_need_total(need) <= verdict->subject.driver)
            continue;
        if (code == codes->items || need.for_code <= verdict->subject.driver)
            report_too_new(verdict, *code, need);
        else
            report_doubt(verdict, arena_printf(arena, "it may take its %s, which needs driver %s",
                                               code_name(arena, *code),
                                               cuda_version_name(arena, need.for_code)));
        break;
    }
    return true;
}

static bool judge_candidates(const Verdict *verdict) {
    CheckedFile *file = verdict->subject.file;
    const Candidates *candidates = &verdict->candidates;
    if (candidates->may_find_none)
        report_doubt(verdict, arena_printf(file->arena, "not every driver may take its %s",
                                           code_name(file->arena, candidates->codes.items[0])));
    else if (candidates->misfit)
        report_doubt(verdict, arena_printf(file->arena, "it may take its %s, and then fail",
                                           code_name(file->arena, candidates->misfit)));
    return !verdict->subject.driver || check_driver(verdict);
}

static bool has_link_inputs(const Catalog *catalog, const Container *container) {
    return elf_section_named(&catalog->linked.elf, FATBIN_RELOCATABLE_SECTION) &&
           fatbin_is_from_device_link(catalog, container);
}

// Where a device link left no code for a GPU, the driver links the relocatable containers' PTX.
// This gives a verdict for each of those; none unless all have code for the GPU.
static Verdicts ask_link_inputs(Arena *arena, Verdict verdict, const Loaders *loaders) {
    const Catalog *catalog = &verdict.subject.file->catalog;
    Verdicts verdicts = {0};
    if (!has_link_inputs(catalog, verdict.subject.container))
        return verdicts;
    vec_each (input, &catalog->containers) {
        if (!(*input)->is_relocatable || !(*input)->codes.count)
            continue;
        verdict.subject.container = *input;
        verdict.candidates = candidates_find(arena, *input, loaders);
        if (!verdict.candidates.codes.count)
            return (Verdicts){0};
        vec_push(arena, &verdicts, verdict);
    }
    return verdicts;
}

// Whether the container has code, such as LTO IR, that might serve a GPU which finds no cubin or
// PTX. Tile IR is compiled for any GPU, whatever its target.
static bool has_unjudged_code(const Container *container, Arch gpu) {
    vec_each (code, &container->codes)
        if (code->target.vendor == VENDOR_NVIDIA && !code_follows_gpu_rule(code) &&
            (code->target.arch.sm <= gpu.sm || code->kind == CODE_TILE_IR))
            return true;
    return false;
}

static Loaders loaders_for(Arena *arena, Arch gpu, CudaVersion driver) {
    return driver ? loaders_of(arena, gpu.sm, driver) : loaders_from(arena, gpu.sm, 0);
}

static bool check_gpu(const Subject *subject, Arch gpu, Gaps *gaps) {
    SCOPED_ARENA(arena);
    CheckedFile *file = subject->file;
    Loaders loaders = loaders_for(&arena, gpu, subject->driver);
    Verdict verdict = {*subject, gpu, arch_name(file->arena, gpu),
                       candidates_find(&arena, subject->container, &loaders)};
    Verdicts verdicts = {0};
    if (!verdict.candidates.codes.count || verdict.candidates.may_find_none)
        verdicts = ask_link_inputs(&arena, verdict, &loaders);
    if (verdict.candidates.codes.count && !verdicts.count)
        vec_push(&arena, &verdicts, verdict);
    if (!verdicts.count) {
        Strings *gap =
            has_unjudged_code(subject->container, gpu) ? &gaps->unjudged : &gaps->lacking;
        strings_add_new(file->arena, gap, verdict.gpu_name);
    }
    vec_each (each, &verdicts)
        if (!judge_candidates(each))
            return false;
    return true;
}

static const char *unjudged_title(const CheckedFile *file) {
    vec_each (container, &file->catalog.containers)
        vec_each (code, &(*container)->codes)
            if (code->target.vendor == VENDOR_NVIDIA && !code_follows_gpu_rule(code))
                return code_unshareable_title(code) ? code_unshareable_title(code)
                                                    : "LTO IR or an unknown kind of entry";
    return "an unknown kind of entry";
}

// One finding lists all the containers that cannot be judged, since a library may hold thousands.
static void report_unjudged(CheckedFile *file, const Strings *numbers, Strings gpus) {
    Arena *arena = file->arena;
    const char *names = gpus.count ? strings_join(arena, &gpus, ", ") : "its GPUs";
    check_add_finding(
        file,
        (Finding){"unsure", file->catalog.name,
                  arena_printf(arena,
                               "unsure whether it runs on %s: that rests on %s, which fatweld "
                               "cannot judge, in %s: %s",
                               names, unjudged_title(file),
                               count_text(arena, numbers->count, "container"),
                               strings_abridge(arena, numbers)),
                  arena_printf(arena, "build it with plain cubins for %s, or try it there", names),
                  gpus});
}

static bool has_only_unjudged_code(const Container *container) {
    vec_each (code, &container->codes)
        if (code_follows_gpu_rule(code))
            return false;
    return container->codes.count != 0;
}

// PTX for one chip counts only if the user named that chip, as in 9.0a+PTX.
static bool has_own_ptx(const Container *container, Arch gpu) {
    vec_each (code, &container->codes)
        if (code->kind != CODE_CUBIN && code_follows_gpu_rule(code) &&
            arch_compiles_for(code->target.arch, gpu))
            return true;
    return false;
}

// A device link makes no PTX. The driver links that of its inputs.
static bool has_ptx(const Catalog *catalog, const Container *container, Arch gpu) {
    if (has_own_ptx(container, gpu))
        return true;
    if (!has_link_inputs(catalog, container))
        return false;
    bool has_input = false;
    vec_each (input, &catalog->containers) {
        if ((*input)->is_relocatable && !has_own_ptx(*input, gpu))
            return false;
        has_input |= (*input)->is_relocatable;
    }
    return has_input;
}

static void find_missing_ptx(const Subject *subject, const Archs *gpus, Gaps *gaps) {
    Arena *arena = subject->file->arena;
    vec_each (gpu, gpus) {
        const char *name = arch_name(arena, (Arch){.sm = gpu->sm});
        if (!strings_contain(&gaps->lacking, name) && !strings_contain(&gaps->unjudged, name) &&
            !has_ptx(&subject->file->catalog, subject->container, *gpu))
            strings_add_new(arena, &gaps->without_ptx, name);
    }
}

// The GPUs for which the program has other code to choose, and those for which that has PTX.
typedef struct {
    Strings with_code, with_ptx;
} Served;

static Served find_served(const CheckedFile *file, const GpuList *gpus, CudaVersion driver) {
    Served served = {0};
    bool is_own = file->alternatives == &file->catalog.containers;
    vec_each (gpu, &gpus->nvidia) {
        Loaders loaders = loaders_for(file->arena, *gpu, driver);
        vec_each (other, file->alternatives)
            if (loader_finds_code(vec_last(&loaders), *other) &&
                !(is_own && container_is_blank(&file->catalog, *other))) {
                vec_push(file->arena, &served.with_code, arch_name(file->arena, *gpu));
                break;
            }
    }
    vec_each (gpu, &gpus->needing_ptx)
        vec_each (other, file->alternatives)
            if (has_own_ptx(*other, *gpu)) {
                vec_push(file->arena, &served.with_ptx,
                         arch_name(file->arena, (Arch){.sm = gpu->sm}));
                break;
            }
    return served;
}

// Returns whether any was taken out.
static bool take_out(Strings *gpus, const Strings *served) {
    size_t before = gpus->count, kept = 0;
    vec_each (name, gpus)
        if (!strings_contain(served, *name))
            gpus->items[kept++] = *name;
    gpus->count = kept;
    return kept < before;
}

static void excuse(const Subject *subject, const Served *served, Gaps *gaps) {
    CheckedFile *file = subject->file;
    if (check_is_chosen_by_program(file, subject->container)) {
        bool is_excused = take_out(&gaps->lacking, &served->with_code);
        is_excused |= take_out(&gaps->unjudged, &served->with_code);
        is_excused |= take_out(&gaps->without_ptx, &served->with_ptx);
        file->unchosen_count += is_excused;
    }
    // An empty result of a device link stands for its inputs, which the driver is left to link.
    if ((gaps->lacking.count || gaps->without_ptx.count) &&
        container_is_blank(&file->catalog, subject->container) &&
        !has_link_inputs(&file->catalog, subject->container))
        *gaps = (Gaps){0};
}

bool check_coverage(CheckedFile *file, const GpuList *list, CudaVersion driver) {
    const Archs *named = &list->nvidia;
    if (!named->count && !driver)
        return true;
    if (named->count)
        drivers_check_gpus(file, named, driver);
    else
        drivers_check_targets(file, driver);
    Served served = find_served(file, list, driver);
    Strings unjudged_numbers = {0}, unjudged_gpus = {0};
    vec_each (container, &file->catalog.containers) {
        Subject subject = {file, *container, driver};
        if (!container_has_vendor(*container, VENDOR_NVIDIA) ||
            !check_is_ever_loaded(file, *container))
            continue;
        Archs gpus = named->count ? *named : drivers_list_gpus(file->arena, *container, driver);
        Gaps gaps = {0};
        vec_each (gpu, &gpus)
            if (!check_gpu(&subject, *gpu, &gaps))
                return false;
        find_missing_ptx(&subject, &list->needing_ptx, &gaps);
        excuse(&subject, &served, &gaps);
        if (gaps.lacking.count)
            report_no_code(&subject, gaps.lacking);
        if (gaps.without_ptx.count)
            report_no_ptx(&subject, gaps.without_ptx);
        vec_each (name, &gaps.unjudged)
            strings_add_new(file->arena, &unjudged_gpus, *name);
        if (gaps.unjudged.count || (!gpus.count && has_only_unjudged_code(*container)))
            vec_push(file->arena, &unjudged_numbers,
                     arena_printf(file->arena, "%zu", (*container)->number));
    }
    if (unjudged_numbers.count)
        report_unjudged(file, &unjudged_numbers, unjudged_gpus);
    return true;
}
