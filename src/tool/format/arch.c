// Parses and compares the names of NVIDIA architectures. The facts about each GPU come from the
// table in gpus.c.
#include "format/arch.h"

#include "base/text.h"
#include "format/gpus.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

static const char *skip_prefix(const char *text) {
    static const char *const prefixes[] = {"sm_", "sm", "compute_"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (strncasecmp(text, prefixes[i], strlen(prefixes[i])) == 0)
            return text + strlen(prefixes[i]);
    return text;
}

bool arch_parse(const char *text, Arch *arch) {
    *arch = (Arch){0};
    for (text = skip_prefix(text); arch->sm < 1000; text++) {
        if (isdigit((unsigned char)*text))
            arch->sm = arch->sm * 10 + (unsigned)(*text - '0');
        else if (*text != '.' || strspn(text + 1, "0123456789") != 1)
            break;
    }
    char suffix = (char)tolower((unsigned char)*text);
    if (suffix == 'a' || suffix == 'f') {
        arch->suffix = suffix;
        text++;
    }
    return !*text && arch->sm >= 20 && arch->sm < 1000;
}

const char *arch_name(Arena *arena, Arch arch) {
    return arena_printf(arena, "sm_%u%.1s", arch.sm, &arch.suffix);
}

bool arch_equal(Arch left, Arch right) {
    return left.sm == right.sm && left.suffix == right.suffix;
}

static bool is_tegra(Arch arch) {
    const Gpu *gpu = gpu_find(arch.sm);
    return gpu && gpu->is_tegra;
}

static bool is_one_family(Arch left, Arch right) {
    return left.sm == right.sm ||
           (left.sm / 10 == right.sm / 10 && !is_tegra(left) && !is_tegra(right));
}

bool arch_compiles_for(Arch source, Arch target) {
    if (source.suffix == 'a')
        return arch_equal(source, target);
    if (source.suffix == 'f' && (!target.suffix || !is_one_family(source, target)))
        return false;
    return source.sm <= target.sm;
}

bool arch_is_known(Arch arch) {
    const Gpu *gpu = gpu_find(arch.sm);
    if (!gpu || !gpu->has_llvm_target)
        return false;
    // The suffix `a` came with sm_90, and `f` with sm_100.
    return !arch.suffix || arch.sm >= (arch.suffix == 'a' ? 90U : 100U);
}

unsigned arch_oldest_ptx(Arch arch) {
    const Gpu *gpu = gpu_find(arch.sm);
    // PTX 8.0 brought the suffix `a`, and 8.8 `f`.
    unsigned for_suffix = arch.suffix == 'f' ? 88 : arch.suffix == 'a' ? 80 : 0;
    return gpu && gpu->oldest_ptx > for_suffix ? gpu->oldest_ptx : for_suffix;
}

static int compare_archs(const void *left, const void *right) {
    const Arch *a = left, *b = right;
    return a->sm != b->sm ? ORDER(a->sm, b->sm) : ORDER(a->suffix, b->suffix);
}

void archs_add(Arena *arena, Archs *archs, Arch arch) {
    vec_each (known, archs)
        if (arch_equal(*known, arch))
            return;
    vec_push(arena, archs, arch);
    vec_sort(archs, compare_archs);
}

bool archs_parse(Arena *arena, const char *list, Archs *archs, Diag *diag) {
    Strings names = strings_split(arena, list, ",; \t\r\n");
    vec_each (name, &names) {
        Arch arch;
        if (!arch_parse(*name, &arch))
            return fail(diag, "'%s' is not a GPU; write a list such as sm_80,sm_90", *name);
        archs_add(arena, archs, arch);
    }
    return names.count || fail(diag, "the list of GPUs is empty; write one such as sm_80,sm_90");
}
