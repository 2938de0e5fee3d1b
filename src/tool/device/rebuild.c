// Compiles the edited PTX, and compares each kernel with the original's: registers, stack, shared
// memory and limits on the block. Another ptxas, or options that were not recorded, can change any
// of them, and a launch that fitted could then fail.
#include "device/rebuild.h"

#include "format/cubin.h"

#include <string.h>

// Every GPU since sm_70 splits a multiprocessor in four, and gives out registers by the eight.
enum {
    WARP_SIZE = 32,
    REGISTERS_OF_QUARTER = 16384,
    MAX_WARPS_OF_QUARTER = 16,
    REGISTER_STEP = 8,
    DEFAULT_STACK_LIMIT = 1024,
};

// How many warps of a kernel fit on a quarter of a multiprocessor. That limits the size of a block,
// and of the grid in a cooperative launch.
static uint64_t resident_warps(uint32_t registers) {
    uint64_t warps =
        REGISTERS_OF_QUARTER / (align_up(registers ? registers : 1, REGISTER_STEP) * WARP_SIZE);
    return warps < MAX_WARPS_OF_QUARTER ? warps : MAX_WARPS_OF_QUARTER;
}

static bool are_same(Bytes left, Bytes right) {
    return left.size == right.size && (!left.size || memcmp(left.data, right.data, left.size) == 0);
}

static bool launches_alike(const CubinKernel *old, const CubinKernel *new, Diag *diag) {
    if (resident_warps(new->registers) < resident_warps(old->registers))
        return fail(diag, "%s would take %u registers, where it took %u", old->name, new->registers,
                    old->registers);
    if (new->stack > old->stack && new->stack > DEFAULT_STACK_LIMIT)
        return fail(diag, "%s would take %u bytes of stack, where it took %u", old->name,
                    new->stack, old->stack);
    if (new->shared_memory > old->shared_memory)
        return fail(diag, "%s would take more shared memory", old->name);
    return (are_same(new->block_limit, old->block_limit) &&
            are_same(new->block_shape, old->block_shape)) ||
           fail(diag, "%s would have other limits on its blocks", old->name);
}

static bool kernels_launch_alike(Arena *arena, const Cubin *old, const Cubin *new, Diag *diag) {
    CubinKernels before = cubin_kernels(arena, old), after = cubin_kernels(arena, new);
    size_t next = 0;
    vec_each (kernel, &before) {
        while (next < after.count && !text_equal(after.items[next].name, kernel->name))
            next++;
        if (next == after.count)
            return fail(diag, "its PTX lacks the kernel %s", kernel->name);
        if (!launches_alike(kernel, &after.items[next], diag))
            return false;
    }
    return true;
}

bool rebuild_cubin(const Assembler *assembler, Bytes original, Bytes ptx, Arch arch,
                   const Strings *options, Bytes *rebuilt, Diag *diag) {
    SCOPED_ARENA(arena);
    Cubin old, new;
    Strings recorded;
    if (!cubin_read(&arena, original, &old, diag) ||
        !assemble_cubin(assembler, ptx, arch,
                        cubin_recorded_options(&arena, &old, &recorded) ? &recorded : options,
                        rebuilt, diag) ||
        !cubin_read(&arena, *rebuilt, &new, diag))
        return false;
    if (cubin_origin(*rebuilt).toolkit_major > cubin_origin(original).toolkit_major)
        return fail(diag, "this ptxas is from a later CUDA release, whose cubins need a newer "
                          "driver; put the object's own toolkit first on PATH");
    if (cubin_is_loadable(original) != cubin_is_loadable(*rebuilt))
        return fail(diag, "only one of the old cubin and the new would need a device link; put the "
                          "object's own toolkit first on PATH");
    return kernels_launch_alike(&arena, &old, &new, diag) ||
           fail(diag,
                "%s, so a launch could fail; give its limits in the source, as __launch_bounds__, "
                "and put the object's own toolkit first on PATH",
                diag->error);
}
