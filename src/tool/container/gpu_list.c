// Splits a list at commas, semicolons and line ends. Each item is tried as a product's name, and
// then word by word as an NVIDIA number, an AMD processor or one of CMake's words.
#include "container/gpu_list.h"

#include "container/candidates.h"
#include "format/gpu_products.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

static const char *without_ending(Arena *arena, const char *word, const char *ending) {
    return text_ends_with(word, ending) ? arena_strndup(arena, word, strlen(word) - strlen(ending))
                                        : NULL;
}

// What a way of naming a GPU says about its PTX.
typedef enum {
    PTX_NOT_MEANT,
    PTX_IMPLIED, // by the tool that the form comes from, though the user may not think of it
    PTX_NAMED,
} PtxWish;

static void add_gpu(Arena *arena, Arch arch, PtxWish wish, GpuList *list) {
    archs_add(arena, &list->nvidia, (Arch){.sm = arch.sm});
    if (wish != PTX_NOT_MEANT)
        archs_add(arena, &list->with_ptx, (Arch){.sm = arch.sm});
    if (wish == PTX_NAMED)
        archs_add(arena, &list->needing_ptx, arch);
}

// PyTorch writes 9.0 and 9.0+PTX. CMake writes 90-real and 90-virtual, and means both by 90. To
// nvcc, compute_90 is PTX.
static bool add_number(Arena *arena, const char *word, GpuList *list) {
    const char *with_ptx = without_ending(arena, word, "+ptx");
    if (!with_ptx)
        with_ptx = without_ending(arena, word, "-virtual");
    const char *number = with_ptx ? with_ptx : without_ending(arena, word, "-real");
    Arch arch;
    if (!arch_parse(number ? number : word, &arch))
        return false;
    bool implies_ptx = !number && !text_starts_with(word, "sm") && !strchr(word, '.');
    add_gpu(arena, arch, with_ptx ? PTX_NAMED : implies_ptx ? PTX_IMPLIED : PTX_NOT_MEANT, list);
    return true;
}

// To PyTorch, a generation's name asks for the PTX of its last GPU.
static bool add_product(Arena *arena, const char *name, GpuList *list) {
    // "50 60" is two GPUs, though its digits are those of a card.
    Arch arch;
    const char *start = name + strspn(name, " \t");
    if (arch_parse(arena_strndup(arena, start, strcspn(start, " \t")), &arch))
        return false;
    const char *with_ptx = without_ending(arena, name, "+ptx");
    const GpuProduct *product = gpu_product_find(with_ptx ? with_ptx : name);
    if (!product)
        return false;
    PtxWish wish = with_ptx ? PTX_NAMED : product->is_generation ? PTX_IMPLIED : PTX_NOT_MEANT;
    for (size_t i = COUNT_OF(product->gpus); i-- > 0;) {
        if (!product->gpus[i])
            continue;
        add_gpu(arena, (Arch){.sm = product->gpus[i]}, wish, list);
        wish = PTX_NOT_MEANT;
    }
    return true;
}

static bool add_word(Arena *arena, const char *word, GpuList *list) {
    static const char amd_gpu[] = "gfx?([1-9])[0-9][0-9a-f][0-9a-f]*(:@(xnack|sramecc)[-+])";
    if (text_equal(word, "all"))
        list->has_all = true;
    else if (text_equal(word, "all-major"))
        list->has_all_major = true;
    else if (fnmatch(amd_gpu, word, FNM_EXTMATCH) == 0)
        strings_add_new(arena, &list->amd, word);
    else
        return add_number(arena, word, list) || add_product(arena, word, list);
    return true;
}

// Spaces separate GPUs too, unless the words together name a product, as in "RTX 4090".
static bool add_item(Arena *arena, const char *item, GpuList *list, Diag *diag) {
    char *lower = arena_printf(arena, "%s", item);
    for (char *letter = lower; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    Strings words = strings_split(arena, lower, " \t"), typed = strings_split(arena, item, " \t");
    const char *whole = strings_join(arena, &words, " ");
    static const char *const headings[] = {"name", "compute_cap"}; // of nvidia-smi --format=csv
    if (text_is_one_of(whole, headings) || add_product(arena, whole, list))
        return true;
    for (size_t i = 0; i < words.count; i++) {
        const char *word = words.items[i];
        if (i + 1 < words.count &&
            add_product(arena, arena_printf(arena, "%s %s", word, words.items[i + 1]), list))
            i++;
        else if (text_equal(word, "native"))
            return fail(diag, "'native' means the GPU of the machine that builds; name the GPUs "
                              "that users have, such as sm_80,sm_90");
        else if (!add_word(arena, word, list))
            return fail(diag, "'%s' is not a GPU; write a list such as sm_80,sm_90",
                        typed.items[i]);
    }
    return true;
}

bool gpu_list_names_nvidia(const GpuList *list) {
    return list->nvidia.count || list->has_all || list->has_all_major;
}

bool gpu_list_parse(Arena *arena, const char *text, GpuList *list, Diag *diag) {
    Strings items = strings_split(arena, text, ",;\r\n");
    vec_each (item, &items)
        if (!add_item(arena, *item, list, diag))
            return false;
    return gpu_list_names_nvidia(list) || list->amd.count ||
           fail(diag, "the list of GPUs is empty; write one such as sm_80,sm_90");
}

GpuList gpu_list_for(Arena *arena, const GpuList *list, const Containers *containers) {
    GpuList expanded = {.needing_ptx = list->needing_ptx, .amd = list->amd};
    vec_each (gpu, &list->nvidia)
        archs_add(arena, &expanded.nvidia, *gpu);
    vec_each (gpu, &list->with_ptx)
        archs_add(arena, &expanded.with_ptx, *gpu);
    if (!list->has_all && !list->has_all_major)
        return expanded;
    Archs targets = {0};
    vec_each (container, containers)
        vec_each (code, &(*container)->codes)
            if (code_follows_gpu_rule(code))
                archs_add(arena, &targets, (Arch){.sm = code->target.arch.sm});
    // `all` means every GPU that the file was built for, and `all-major` the first of each major
    // version. Both also ask for PTX for the newest major version.
    const Arch *major = NULL;
    vec_each (target, &targets) {
        bool is_major = !major || major->sm / 10 != target->sm / 10;
        major = is_major ? target : major;
        if (is_major || list->has_all)
            archs_add(arena, &expanded.nvidia, *target);
    }
    if (major)
        archs_add(arena, &expanded.with_ptx, *major);
    return expanded;
}
