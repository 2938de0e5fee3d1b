// An AMD target is a processor and, optionally, settings of xnack and sramecc. A GPU that is named
// without a setting may run in either, so the container is tried in each mode that the name allows.
#include "container/amd_gpus.h"

#include <fnmatch.h>
#include <string.h>

// Code for one of these runs on each processor that its pattern matches.
static const struct {
    const char *name, *processors;
} generic_targets[] = {
    {"gfx9-generic", "gfx90[02469c]"},   {"gfx9-4-generic", "gfx9@(4[0-2]|50)"},
    {"gfx10-1-generic", "gfx101[0-3]"},  {"gfx10-3-generic", "gfx103[0-6]"},
    {"gfx11-generic", "gfx11[05][0-3]"}, {"gfx12-generic", "gfx120[01]"},
};

static const char *const modes[][2] = {{":xnack+", ":sramecc+"},
                                       {":xnack+", ":sramecc-"},
                                       {":xnack-", ":sramecc+"},
                                       {":xnack-", ":sramecc-"}};

// A name that leaves a feature out suits both of its settings.
static bool suits_mode(const char *name, const char *const mode[2]) {
    return (!strstr(name, ":xnack") || strstr(name, mode[0])) &&
           (!strstr(name, ":sramecc") || strstr(name, mode[1]));
}

static bool suits_processor(const char *target, const char *gpu) {
    SCOPED_ARENA(arena);
    target = arena_strndup(&arena, target, strcspn(target, ":"));
    gpu = arena_strndup(&arena, gpu, strcspn(gpu, ":"));
    for (size_t i = 0; i < COUNT_OF(generic_targets); i++)
        if (text_equal(target, generic_targets[i].name))
            return fnmatch(generic_targets[i].processors, gpu, FNM_EXTMATCH) == 0;
    return text_equal(target, gpu);
}

static bool runs_in_mode(const Container *container, const char *gpu, const char *const mode[2]) {
    vec_each (code, &container->codes)
        if (code->target.vendor == VENDOR_AMD && !code->is_unknown &&
            suits_processor(code->target.name, gpu) && suits_mode(code->target.name, mode))
            return true;
    return false;
}

AmdFit amd_gpu_fit(const Container *container, const char *gpu) {
    size_t possible = 0, served = 0;
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        possible += suits_mode(gpu, modes[i]);
        served += suits_mode(gpu, modes[i]) && runs_in_mode(container, gpu, modes[i]);
    }
    return !served ? AMD_HAS_NO_CODE : served < possible ? AMD_DEPENDS_ON_MODE : AMD_RUNS;
}
