// Tells a target's vendor from its name, and puts targets in the order that reports list them.
#include "container/target.h"

#include "base/text.h"

#include <string.h>

Target target_of_arch(Arena *arena, Arch arch) {
    return (Target){VENDOR_NVIDIA, arch_name(arena, arch), arch};
}

Target target_named(const char *name) {
    Arch arch;
    if (arch_parse(name, &arch))
        return (Target){VENDOR_NVIDIA, name, arch};
    bool is_amd = text_starts_with(name, "gfx") || text_starts_with(name, "amdgcn");
    return (Target){is_amd ? VENDOR_AMD : VENDOR_NONE, .name = name};
}

int target_compare(const Target *left, const Target *right) {
    return left->arch.sm != right->arch.sm ? ORDER(left->arch.sm, right->arch.sm)
                                           : strcmp(left->name, right->name);
}

const char *vendor_name(Vendor vendor) {
    static const char *const names[] = {[VENDOR_NVIDIA] = "NVIDIA", [VENDOR_AMD] = "AMD"};
    return names[vendor];
}
