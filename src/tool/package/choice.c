// Marks the codes to keep: every candidate of every named GPU, the PTX that the user asked to keep,
// and all code that the rule does not cover. A container with nothing for those GPUs keeps its
// smallest entry.
#include "package/choice.h"

#include <limits.h>

// A copy of the container as it will be, with its new cubins in front. The rule is asked about this
// copy, since a new cubin can make other entries needless.
typedef struct {
    Container future;
    bool *keeps; // for each of its codes
} Marks;

static bool *keep_of(const Marks *marks, const Code *code) {
    return &marks->keeps[code - marks->future.codes.items];
}

static bool is_better_ptx(Arch candidate, Arch best) {
    return candidate.suffix == best.suffix ? candidate.sm > best.sm : !candidate.suffix;
}

// Keeps the newest PTX for a GPU up to this one. Plain PTX goes before a family's, as it serves
// more GPUs. False if there is none.
static bool keep_newest_ptx(const Marks *marks, unsigned up_to_sm) {
    const Code *newest = NULL;
    vec_each (code, &marks->future.codes) {
        Arch arch = code->target.arch;
        if ((code->kind != CODE_PTX && code->kind != CODE_BITCODE) || arch.suffix == 'a' ||
            arch.sm > up_to_sm || !code_follows_gpu_rule(code))
            continue;
        if (!newest || is_better_ptx(arch, newest->target.arch))
            newest = code;
    }
    if (newest)
        *keep_of(marks, newest) = true;
    return newest != NULL;
}

// Keeps the smallest entry if no other is kept, so that cudart is not handed an empty container.
static void keep_smallest(const Marks *marks) {
    const Code *smallest = NULL;
    vec_each (code, &marks->future.codes) {
        if (!code_follows_gpu_rule(code))
            continue;
        if (*keep_of(marks, code))
            return;
        smallest = !smallest || code->stored_size < smallest->stored_size ? code : smallest;
    }
    if (smallest)
        *keep_of(marks, smallest) = true;
}

// False if none of the GPUs has a candidate.
static bool keep_candidates(const Marks *marks, const NamedGpus *gpus) {
    bool serves_a_gpu = false;
    vec_each (gpu, gpus) {
        SCOPED_ARENA(arena);
        Candidates candidates = candidates_find(&arena, &marks->future, &gpu->loaders);
        serves_a_gpu |= candidates.codes.count != 0;
        vec_each (code, &candidates.codes)
            *keep_of(marks, *code) = true;
    }
    return serves_a_gpu;
}

// Returns whether the container is uncovered, in the sense of Choice.
static bool mark(const Marks *marks, const Selection *selection, bool is_emptied,
                 size_t added_count) {
    bool drops = selection->drops_unneeded || is_emptied;
    bool has_gpu_code = false;
    vec_each (code, &marks->future.codes) {
        bool is_added = code < marks->future.codes.items + added_count;
        *keep_of(marks, code) = !drops || is_added || !code_follows_gpu_rule(code);
        has_gpu_code |= code_follows_gpu_rule(code);
    }
    bool serves_a_gpu =
        !drops || keep_candidates(marks, is_emptied ? &selection->linking_gpus : &selection->gpus);
    if (selection->request->keeps_ptx)
        keep_newest_ptx(marks, UINT_MAX);
    vec_each (gpu, &selection->with_ptx)
        if (!keep_newest_ptx(marks, gpu->sm))
            keep_newest_ptx(marks, UINT_MAX);
    bool is_uncovered = has_gpu_code && !serves_a_gpu && !is_emptied;
    if (is_uncovered)
        keep_smallest(marks);
    return is_uncovered;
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
    Marks marks = {{.format = container->format}, arena_array(&temporary, bool, all.count)};
    vec_reserve(&temporary, &marks.future.codes, all.count);
    vec_each (code, &all)
        marks.future.codes.items[marks.future.codes.count++] = **code;
    Choice choice = {.is_uncovered = mark(&marks, selection,
                                          selection_empties(selection, container), added_count)};
    for (size_t i = 0; i < all.count; i++)
        if (marks.keeps[i])
            vec_push(arena, &choice.codes, all.items[i]);
    return choice;
}
