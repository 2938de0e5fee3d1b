// Ranks a container's entries for one GPU under one run of drivers, by the tables in format/gpus.c.
// That is done for every run of drivers that the user may have, and in two orders: the manual's and
// nvlink's. Each entry that wins any of these rankings is a candidate.
#include "container/candidates.h"

#include "container/format.h"

#include <limits.h>

typedef enum {
    FIT_NONE,
    FIT_MISTAKEN, // it is taken, and does not run
    FIT_RUNS,
} Fit;

typedef enum {
    BY_MANUAL, // any cubin before any PTX, and then the nearest target
    BY_NVLINK, // the nearest target, and then a cubin before PTX
    PTX_ONLY,
} Order;

// The last driver that chooses as this one does. The choice can change with a row of
// driver_releases, and with each driver that learns a new GPU.
static CudaVersion last_alike(CudaVersion driver) {
    CudaVersion last = UINT_MAX;
    vec_each (gpu, &known_gpus)
        if (gpu->first_driver > driver && gpu->first_driver <= last)
            last = gpu->first_driver - 1;
    vec_each (release, &driver_releases)
        if (release->first_driver > driver && release->first_driver <= last)
            last = release->first_driver - 1;
    return last;
}

static CudaVersion nearest_driver(const Gpu *gpu, CudaVersion driver) {
    if (!gpu) // it is newer than the tables
        return UINT_MAX;
    if (driver < gpu->first_driver)
        return gpu->first_driver;
    return gpu_has_driver(gpu->sm, driver) || gpu->renamed_to ? driver : gpu->last_driver;
}

static void add_loaders(Arena *arena, Loaders *loaders, unsigned sm, CudaVersion driver) {
    Loader loader = {gpu_has_driver(sm, driver) ? sm : gpu_find(sm)->renamed_to, driver,
                     last_alike(driver), .release = driver_release_of(driver)};
    vec_push(arena, loaders, loader);
    loader.strangers_are_tegra = true;
    vec_push(arena, loaders, loader);
}

Loaders loaders_of(Arena *arena, unsigned sm, CudaVersion driver) {
    Loaders loaders = {0};
    add_loaders(arena, &loaders, sm, nearest_driver(gpu_find(sm), driver));
    return loaders;
}

Loaders loaders_from(Arena *arena, unsigned sm, CudaVersion oldest_driver) {
    Loaders loaders = loaders_of(arena, sm, oldest_driver);
    while (vec_last(&loaders)->last_driver != UINT_MAX) {
        CudaVersion next = vec_last(&loaders)->last_driver + 1;
        if (nearest_driver(gpu_find(sm), next) != next)
            break;
        add_loaders(arena, &loaders, sm, next);
    }
    return loaders;
}

bool code_follows_gpu_rule(const Code *code) {
    return code->target.arch.sm && code->format->chosen_by != CHOSEN_BY_UNKNOWN_RULE &&
           (code->kind == CODE_CUBIN || code->kind == CODE_PTX || code->kind == CODE_BITCODE);
}

#define is_listed(sm, array) is_among(sm, array, COUNT_OF(array))

static bool is_among(unsigned sm, const unsigned *list, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (list[i] == sm)
            return true;
    return false;
}

// Whether the GPU shares no cubins with others of its major version, as Tegra parts do not.
static bool stands_apart(const Loader *loader, unsigned sm) {
    const Gpu *gpu = gpu_find(sm);
    return gpu ? gpu->is_tegra && !is_listed(sm, loader->release->joined)
               : loader->strangers_are_tegra;
}

static Fit fit_of(const Loader *loader, const Code *code) {
    const DriverRelease *release = loader->release;
    Arch target = code->target.arch;
    if (!code_follows_gpu_rule(code) || code->is_stand_in || target.sm > loader->sm)
        return FIT_NONE;
    const Gpu *row = gpu_find(target.sm);
    unsigned new_name = row && release->knows_old_names ? row->renamed_to : 0;
    if (target.sm == loader->sm || new_name == loader->sm)
        return FIT_RUNS;
    if ((row && row->first_driver > loader->first_driver) ||
        is_listed(target.sm, release->forgotten))
        return FIT_NONE;

    bool is_cubin = code->kind == CODE_CUBIN;
    bool has_same_major = target.sm / 10 == loader->sm / 10;
    bool is_portable_ptx = !is_cubin && !target.suffix;
    bool is_same_family =
        has_same_major && !stands_apart(loader, target.sm) && !stands_apart(loader, loader->sm);
    if (is_portable_ptx || (is_same_family && target.suffix != 'a'))
        return FIT_RUNS;

    // The code does not run on this GPU, but some loaders take it all the same. libomptarget goes
    // by a cubin's number alone.
    if (code->format->chosen_by == CHOSEN_BY_POSITION)
        return is_cubin && has_same_major ? FIT_MISTAKEN : FIT_NONE;
    bool is_tried = release->tries_any_ptx || (new_name && target.suffix == 'a');
    return !is_cubin && is_tried ? FIT_MISTAKEN : FIT_NONE;
}

bool loader_runs(const Loader *loader, const Code *code) {
    return fit_of(loader, code) == FIT_RUNS;
}

bool loader_finds_code(const Loader *loader, const Container *container) {
    vec_each (code, &container->codes)
        if (loader_runs(loader, code))
            return true;
    return false;
}

// The code with the highest rank is taken, and one with rank 0 never is. A suffix does not add to
// the rank, because driver releases break such ties differently.
static uint64_t rank_of(const Loader *loader, const Container *container, const Code *code,
                        Order order) {
    bool is_cubin = code->kind == CODE_CUBIN;
    if (order == PTX_ONLY)
        return is_cubin ? 0 : code->target.arch.sm;
    if (container->format->chosen_by == CHOSEN_BY_POSITION)
        return container->codes.count - (size_t)(code - container->codes.items);
    if (order == BY_MANUAL)
        return (uint64_t)is_cubin << 32 | code->target.arch.sm;
    bool is_unlinkable = is_cubin && code->target.arch.sm == loader->release->unlinkable_cubin &&
                         code->target.arch.sm != loader->sm;
    return is_unlinkable ? 0 : (uint64_t)code->target.arch.sm << 1 | is_cubin;
}

static const Code *find_best(const Loader *loader, const Container *container, Order order,
                             Fit fit) {
    const Code *best = NULL;
    uint64_t best_rank = 0;
    vec_each (code, &container->codes) {
        uint64_t rank = rank_of(loader, container, code, order);
        if (rank > best_rank && fit_of(loader, code) == fit) {
            best = code;
            best_rank = rank;
        }
    }
    return best;
}

// Chooses the best and those that tie with it, and returns the best.
static const Code *choose_best(const Loader *loader, const Container *container, Order order,
                               bool *is_chosen) {
    const Code *best = find_best(loader, container, order, FIT_RUNS);
    for (size_t i = 0; best && i < container->codes.count; i++) {
        const Code *code = &container->codes.items[i];
        is_chosen[i] |= code->target.arch.sm == best->target.arch.sm && code->kind == best->kind &&
                        fit_of(loader, code) == FIT_RUNS;
    }
    return best;
}

static Codes list_chosen(Arena *arena, const Container *container, const bool *is_chosen,
                         const Code *first) {
    Codes codes = {0};
    if (first)
        vec_push(arena, &codes, first);
    vec_each (code, &container->codes)
        if (is_chosen[code - container->codes.items] && code != first)
            vec_push(arena, &codes, code);
    return codes;
}

// The oldest driver that can load at least one of the codes. What older drivers would choose does
// not matter, since they fail whichever they take.
static CudaVersion oldest_that_could_load(const Codes *codes) {
    CudaVersion oldest = UINT_MAX;
    vec_each (code, codes) {
        const Gpu *target = gpu_find((*code)->target.arch.sm);
        CudaVersion need = oldest_driver_for(*code, (Bytes){0}).for_code;
        need = target && target->first_driver > need ? target->first_driver : need;
        oldest = need < oldest ? need : oldest;
    }
    return oldest;
}

static void find_doubts(const Container *container, const Loaders *loaders, Candidates *found) {
    CudaVersion oldest = oldest_that_could_load(&found->codes);
    vec_each (loader, loaders) {
        if (loader->last_driver < oldest)
            continue;
        found->may_find_none |= !loader_finds_code(loader, container);
        const Code *best = find_best(loader, container, BY_NVLINK, FIT_RUNS),
                   *misfit = find_best(loader, container, BY_NVLINK, FIT_MISTAKEN);
        if (best && misfit &&
            rank_of(loader, container, misfit, BY_NVLINK) >=
                rank_of(loader, container, best, BY_NVLINK))
            found->misfit = misfit;
    }
}

Candidates candidates_find(Arena *arena, const Container *container, const Loaders *loaders) {
    SCOPED_ARENA(temporary);
    bool *is_candidate = arena_array(&temporary, bool, container->codes.count),
         *is_best_ptx = arena_array(&temporary, bool, container->codes.count);
    const Code *newest_choice = NULL;
    vec_each (loader, loaders) {
        const Code *choice = choose_best(loader, container, BY_MANUAL, is_candidate);
        choose_best(loader, container, BY_NVLINK, is_candidate);
        newest_choice = choice ? choice : newest_choice;
    }
    choose_best(vec_last(loaders), container, PTX_ONLY, is_best_ptx);
    Candidates found = {.codes = list_chosen(arena, container, is_candidate, newest_choice),
                        .best_ptx = list_chosen(arena, container, is_best_ptx, NULL)};
    if (found.codes.count)
        find_doubts(container, loaders, &found);
    return found;
}

bool candidates_contain(const Candidates *candidates, const Code *code) {
    vec_each (candidate, &candidates->codes)
        if (*candidate == code)
            return true;
    return false;
}

size_t candidates_count_cubins(const Candidates *candidates) {
    size_t count = 0;
    vec_each (code, &candidates->codes)
        count += (*code)->kind == CODE_CUBIN;
    return count;
}

bool candidates_are_native(const Candidates *candidates) {
    return candidates->codes.count && !candidates->may_find_none && !candidates->misfit &&
           candidates_count_cubins(candidates) == candidates->codes.count;
}
