// Chooses the codes to keep: every candidate of every named GPU, the PTX that the user asked to
// keep, and all code that the rule does not cover. A container with nothing for those GPUs keeps
// its smallest entry.
#include "package/choice.h"

#include <limits.h>

// A copy of the container as it will be, with its new cubins in front. The rule is asked about this
// copy, since a new cubin can make other entries needless.
typedef struct {
    Container future;
    bool *keeps; // for each of its codes
} Keeping;

static bool *keep_of(const Keeping *keeping, const Code *code) {
    return &keeping->keeps[code - keeping->future.codes.items];
}

static bool is_better_ptx(Arch candidate, Arch best) {
    return candidate.suffix == best.suffix ? candidate.sm > best.sm : !candidate.suffix;
}

// Keeps the newest PTX for a GPU up to this one. Plain PTX goes before a family's, as it serves
// more GPUs. False if there is none.
static bool keep_newest_ptx(const Keeping *keeping, unsigned up_to_sm) {
    const Code *newest = NULL;
    vec_each (code, &keeping->future.codes) {
        Arch arch = code->target.arch;
        if ((code->kind != CODE_PTX && code->kind != CODE_BITCODE) || arch.suffix == 'a' ||
            arch.sm > up_to_sm || !code_follows_gpu_rule(code))
            continue;
        if (!newest || is_better_ptx(arch, newest->target.arch))
            newest = code;
    }
    if (newest)
        *keep_of(keeping, newest) = true;
    return newest != NULL;
}

// Only a cubin can give way to a stand-in: PTX with nothing in it would load on later GPUs.
static bool is_better_token(const Code *code, const Code *best, bool prefers_cubin) {
    if (prefers_cubin && code->kind != best->kind)
        return code->kind == CODE_CUBIN;
    return code->stored_size < best->stored_size;
}

// Keeps the smallest entry if no other is kept, so that cudart is not handed an empty container.
static const Code *keep_token(const Keeping *keeping, bool prefers_cubin) {
    const Code *token = NULL;
    vec_each (code, &keeping->future.codes) {
        if (!code_follows_gpu_rule(code))
            continue;
        if (*keep_of(keeping, code))
            return NULL;
        token = !token || is_better_token(code, token, prefers_cubin) ? code : token;
    }
    if (token)
        *keep_of(keeping, token) = true;
    return token;
}

// False if none of the GPUs has a candidate.
static bool keep_candidates(const Keeping *keeping, const NamedGpus *gpus) {
    bool serves_a_gpu = false;
    vec_each (gpu, gpus) {
        SCOPED_ARENA(arena);
        Candidates candidates = candidates_find(&arena, &keeping->future, &gpu->loaders);
        serves_a_gpu |= candidates.codes.count != 0;
        vec_each (code, &candidates.codes)
            *keep_of(keeping, *code) = true;
    }
    return serves_a_gpu;
}

static bool is_left_code(const Keeping *keeping, const Loader *loader) {
    vec_each (code, &keeping->future.codes)
        if (*keep_of(keeping, code) && loader_runs(loader, code))
            return true;
    return false;
}

static void keep_for_bystanders(const Keeping *keeping, const NamedGpus *gpus) {
    vec_each (gpu, gpus)
        vec_each (loader, &gpu->loaders) {
            NamedGpu alone = {.loaders = {.items = loader, .count = 1}};
            if (!is_left_code(keeping, loader))
                keep_candidates(keeping, &(NamedGpus){.items = &alone, .count = 1});
        }
}

// Returns whether the container is uncovered, in the sense of Choice.
static bool choose(const Keeping *keeping, const Selection *selection, bool is_emptied,
                   size_t added_count) {
    bool drops = selection->drops_unneeded || is_emptied;
    bool has_gpu_code = false;
    vec_each (code, &keeping->future.codes) {
        bool is_added = code < keeping->future.codes.items + added_count;
        *keep_of(keeping, code) = !drops || is_added || !code_follows_gpu_rule(code);
        has_gpu_code |= code_follows_gpu_rule(code);
    }
    bool serves_a_gpu = !drops || keep_candidates(keeping, is_emptied ? &selection->linking_gpus
                                                                      : &selection->gpus);
    if (selection->request->keeps_ptx)
        keep_newest_ptx(keeping, UINT_MAX);
    vec_each (gpu, &selection->with_ptx)
        if (!keep_newest_ptx(keeping, gpu->sm))
            keep_newest_ptx(keeping, UINT_MAX);
    if (!is_emptied)
        keep_for_bystanders(keeping, &selection->bystanders);
    return has_gpu_code && !serves_a_gpu && !is_emptied;
}

Choice choice_make(Arena *arena, const Selection *selection, const Container *container,
                   const Container *added) {
    SCOPED_ARENA(temporary);
    Codes all = {0};
    for (size_t i = 0; added && i < added->codes.count; i++)
        vec_push(&temporary, &all, &added->codes.items[i]);
    size_t added_count = all.count;
    vec_each (code, &container->codes)
        vec_push(&temporary, &all, code);
    if (!all.count)
        return (Choice){0};
    Keeping keeping = {{.format = container->format}, arena_array(&temporary, bool, all.count)};
    vec_reserve(&temporary, &keeping.future.codes, all.count);
    vec_each (code, &all)
        keeping.future.codes.items[keeping.future.codes.count++] = **code;
    Choice choice = {.is_uncovered = choose(&keeping, selection,
                                            selection_empties(selection, container), added_count)};
    const Code *token =
        choice.is_uncovered ? keep_token(&keeping, selection->request->strips) : NULL;
    choice.token = token ? all.items[token - keeping.future.codes.items] : NULL;
    for (size_t i = 0; i < all.count; i++)
        if (keeping.keeps[i])
            vec_push(arena, &choice.codes, all.items[i]);
    return choice;
}
