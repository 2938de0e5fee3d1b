// An entry can need a newer driver for two reasons: its code (the PTX version, or the toolkit that
// made a cubin) and its storage (zstd, or concatenation). They are kept apart, because packaging
// can cure the second.
#include "container/oldest_driver.h"

#include "container/format.h"
#include "format/cubin.h"
#include "format/gpu_products.h"
#include "format/gpus.h"

enum {
    FIRST_BLACKWELL = 100,
    // Cubins took this ELF ABI for Blackwell in CUDA 12.8, and for every GPU in CUDA 13.
    NEW_CUBIN_ABI = 8,
};

// A driver's own number, such as 535.104.05, starts with three digits, and no CUDA version does.
bool cuda_version_parse(const char *text, CudaVersion *version, Diag *diag) {
    SCOPED_ARENA(arena);
    Strings parts = strings_split(&arena, text + (*text == 'r' || *text == 'R'), ". ");
    unsigned numbers[3] = {0};
    bool is_valid = parts.count && parts.count <= COUNT_OF(numbers);
    for (size_t i = 0; is_valid && i < parts.count; i++)
        is_valid = text_to_unsigned(parts.items[i], &numbers[i]);
    bool is_branch = numbers[0] >= CUDA_MAJOR;
    if (is_branch)
        *version = driver_branch_cuda_version(numbers[0]);
    else
        *version = numbers[0] && numbers[1] < CUDA_MAJOR ? numbers[0] * CUDA_MAJOR + numbers[1] : 0;
    if (is_valid && is_branch && driver_branch_is_later_than_known(numbers[0]))
        note(diag,
             "driver %s is later than fatweld knows, so it is taken to support CUDA %s; if "
             "nvidia-smi shows a later CUDA version, give that",
             text, cuda_version_name(&arena, *version));
    if (is_valid && *version)
        return true;
    return fail(diag,
                "--driver takes the CUDA version that nvidia-smi shows, such as 12.2, not '%s'%s",
                text, is_valid && is_branch ? ", which is no driver that fatweld knows" : "");
}

const char *cuda_version_name(Arena *arena, CudaVersion version) {
    return arena_printf(arena, "%u.%u", version / CUDA_MAJOR, version % CUDA_MAJOR);
}

// From PTX 7.0 in CUDA 11.0 on, the two versions have advanced together. The exception is CUDA
// 12.6, which brought no new PTX, so that PTX 8.6 belongs to CUDA 12.7.
static CudaVersion first_release_with_ptx(unsigned major, unsigned minor) {
    if (major < 7)
        return major == 6 && minor >= 3 ? 10 * CUDA_MAJOR + minor - 3 : 9 * CUDA_MAJOR;
    return (major + 4) * CUDA_MAJOR + minor + (major == 8 && minor >= 6);
}

// A cubin runs on every driver of its toolkit's major release.
static CudaVersion need_of_cubin(const Code *code, Bytes decoded) {
    CudaVersion by_abi = code->minor < NEW_CUBIN_ABI              ? 0
                         : code->target.arch.sm < FIRST_BLACKWELL ? 1300
                                                                  : 1208;
    CudaVersion by_toolkit = cubin_origin(decoded).toolkit_major * CUDA_MAJOR;
    return by_abi > by_toolkit ? by_abi : by_toolkit;
}

DriverNeed oldest_driver_for(const Code *code, Bytes decoded) {
    DriverNeed need = {0};
    if (code->target.vendor != VENDOR_NVIDIA)
        return need;
    if (code->codec == CODEC_ZSTD && code->format != &zstd_cubin_format) // its program expands that
        need.for_codec = CUDA_WITH_ZSTD;
    if (code->is_concatenated)
        need.for_codec = CUDA_WITH_CONCATENATION;
    if (code->kind == CODE_CUBIN)
        need.for_code = need_of_cubin(code, decoded);
    else if (code->kind == CODE_PTX && code->major)
        need.for_code = first_release_with_ptx(code->major, code->minor);
    return need;
}

CudaVersion driver_need_total(DriverNeed need) {
    return need.for_code > need.for_codec ? need.for_code : need.for_codec;
}

const char *driver_need_storage_name(DriverNeed need) {
    return need.for_codec == CUDA_WITH_CONCATENATION ? "concatenation" : "zstd";
}

CudaVersion oldest_driver_on_own_gpu(const Code *code, Bytes decoded) {
    const Gpu *gpu = gpu_find(code->target.arch.sm);
    CudaVersion need = driver_need_total(oldest_driver_for(code, decoded));
    return gpu && gpu->first_driver > need ? gpu->first_driver : need;
}
