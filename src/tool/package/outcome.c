// Applies the rule in container/candidates.h to the input and to the written result, and compares
// the two. That catches a fault in choosing or writing entries, though not one in the rule itself.
#include "package/outcome.h"

// How many containers have code for the loader. Those that --drop-relocatable empties do not count.
static size_t count_served(const Selection *selection, const Catalog *catalog,
                           const Loader *loader) {
    size_t count = 0;
    vec_each (container, &catalog->containers)
        count += selection_covers(catalog, *container) &&
                 !selection_empties(selection, *container) && loader_finds_code(loader, *container);
    return count;
}

static bool has_code_for(const Catalog *catalog, const NamedGpu *gpu) {
    vec_each (loader, &gpu->loaders)
        vec_each (container, &catalog->containers)
            if (selection_covers(catalog, *container) && loader_finds_code(loader, *container))
                return true;
    return false;
}

// Whether the file has code for the GPU anywhere, also where packaging does not reach.
static bool has_any_code_for(const Selection *selection, const NamedGpu *gpu) {
    vec_each (loader, &gpu->loaders)
        vec_each (container, &selection->whole->containers)
            if (loader_finds_code(loader, *container) &&
                !container_is_blank(selection->whole, *container))
                return true;
    return false;
}

static Archs targets_of(Arena *arena, const Catalog *catalog) {
    Archs targets = {0};
    vec_each (container, &catalog->containers) {
        if (!selection_covers(catalog, *container) || container_is_blank(catalog, *container))
            continue;
        vec_each (code, &(*container)->codes)
            if (code_follows_gpu_rule(code) && !code->is_stand_in)
                archs_add(arena, &targets, code->target.arch);
    }
    return targets;
}

const char *outcome_find_no_code(Arena *arena, const Selection *selection) {
    Strings named = {0}, has = {0};
    vec_each (gpu, &selection->gpus) {
        if (has_any_code_for(selection, gpu))
            return NULL;
        vec_push(arena, &named, arch_name(arena, gpu->arch));
    }
    Archs targets = named.count ? targets_of(arena, selection->catalog) : (Archs){0};
    vec_each (target, &targets)
        vec_push(arena, &has, arch_name(arena, *target));
    if (!named.count || !has.count)
        return NULL;
    return arena_printf(arena,
                        "it has no code at all for %s, only for %s; name a GPU that it serves, or "
                        "build it for yours",
                        strings_join(arena, &named, " or "), strings_join(arena, &has, ", "));
}

static bool has_native_code(const Catalog *catalog, const NamedGpu *gpu) {
    vec_each (container, &catalog->containers) {
        SCOPED_ARENA(arena);
        Candidates candidates = candidates_find(&arena, *container, &gpu->loaders);
        if (candidates_count_cubins(&candidates) &&
            (candidates_are_native(&candidates) || !candidates.best_ptx.count))
            return true;
        vec_each (code, &candidates.codes)
            if ((*code)->kind == CODE_CUBIN && (*code)->target.arch.sm == gpu->arch.sm)
                return true;
    }
    return false;
}

const char *outcome_find_nothing_added(Arena *arena, const Selection *selection,
                                       const Catalog *result) {
    vec_each (gpu, &selection->gpus)
        if (gpu->is_added && has_code_for(result, gpu) && !has_native_code(result, gpu))
            return arena_printf(arena,
                                "none of its code could be compiled for %s; see the warning for "
                                "what to do",
                                arch_name(arena, gpu->arch));
    return NULL;
}

static void warn_about_driver(const Selection *selection, const Tally *tally, const Catalog *result,
                              Diag *diag) {
    CudaVersion driver = selection->request->driver;
    CudaVersion most = selection->gpus.count ? 0 : tally->zstd_left_for;
    vec_each (container, &result->containers)
        vec_each (gpu, &selection->gpus) {
            SCOPED_ARENA(arena);
            Codes codes = candidates_find(&arena, *container, &gpu->loaders).codes;
            CudaVersion need =
                codes.count ? driver_need_total(oldest_driver_for(codes.items[0], (Bytes){0})) : 0;
            most = need > most ? need : most;
        }
    SCOPED_ARENA(arena);
    if (driver && most > driver)
        warn(diag,
             "%s: its code still needs driver %s; fatweld check with the same --gpu and --driver "
             "says why",
             result->name, cuda_version_name(&arena, most));
}

static void warn_about_doubts(const Catalog *result, const NamedGpu *gpu, Diag *diag) {
    size_t count = 0;
    vec_each (container, &result->containers) {
        SCOPED_ARENA(arena);
        Candidates candidates = candidates_find(&arena, *container, &gpu->loaders);
        count += !(*container)->is_relocatable && (candidates.may_find_none || candidates.misfit);
    }
    SCOPED_ARENA(arena);
    if (count)
        warn(diag,
             "%s: not every driver may find code for %s in %s, before or after packaging; fatweld "
             "check --gpu says what to do",
             result->name, arch_name(&arena, gpu->arch), count_text(&arena, count, "container"));
}

// choice.c keeps all that a named GPU might load, so the refusal here should never happen. It
// guards the user's file against a fault in fatweld itself.
bool outcome_check(const Selection *selection, const Tally *tally, const Catalog *result,
                   Diag *diag) {
    SCOPED_ARENA(arena);
    const Catalog *input = selection->catalog;
    vec_each (gpu, &selection->gpus) {
        const char *name = arch_name(&arena, gpu->arch);
        vec_each (loader, &gpu->loaders)
            if (count_served(selection, result, loader) < count_served(selection, input, loader))
                return fail(diag, "%s: left as it was, because %s would have lost code that it has",
                            input->name, name);
        if (!has_any_code_for(selection, gpu) && targets_of(&arena, input).count)
            warn(diag, "%s: it has no code at all for %s; build it for that GPU", input->name,
                 name);
        warn_about_doubts(result, gpu, diag);
    }
    warn_about_driver(selection, tally, result, diag);
    return true;
}

// For each name such as "sm_90 cubin", the newest driver that any code of that name needs.
static Map needs_by_name(Arena *arena, const Catalog *catalog) {
    Map needs = {0};
    vec_each (container, &catalog->containers)
        vec_each (code, &(*container)->codes) {
            const char *name = code_name(arena, code);
            if (!map_get(&needs, name))
                map_put(arena, &needs, name, arena_new(arena, CudaVersion));
            CudaVersion *most = map_get(&needs, name);
            CudaVersion need = oldest_driver_on_own_gpu(code, (Bytes){0});
            if (need > *most && !(*container)->is_relocatable)
                *most = need;
        }
    return needs;
}

CudaVersion outcome_find_raised_driver(const Catalog *input, const Catalog *result, Diag *diag) {
    SCOPED_ARENA(arena);
    Map before = needs_by_name(&arena, input);
    Strings targets = {0};
    DriverNeed most = {0};
    vec_each (container, &result->containers)
        vec_each (code, &(*container)->codes) {
            const CudaVersion *old = map_get(&before, code_name(&arena, code));
            DriverNeed need = oldest_driver_for(code, (Bytes){0});
            if ((*container)->is_relocatable || need.for_codec <= (old ? *old : need.for_code))
                continue;
            strings_add_new(&arena, &targets, code->target.name);
            most = need.for_codec > most.for_codec ? need : most;
        }
    if (targets.count)
        note(diag, "%s: its code for %s now needs driver %s or later, for %s", result->name,
             strings_join(&arena, &targets, ", "), cuda_version_name(&arena, most.for_codec),
             driver_need_storage_name(most));
    return most.for_codec;
}
