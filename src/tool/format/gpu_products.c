// From product names to GPUs, and from driver branches to CUDA versions. A name is matched after
// its brand, form factor, memory size and virtual GPU's profile are dropped, so
// "NVIDIA A100-SXM4-80GB" is looked up as "a100". Where a series says which chip it has, the
// pattern takes any model of it.
#include "format/gpu_products.h"

#include "base/text.h"

#include <fnmatch.h>

// The names are fnmatch patterns, without spaces and without other_words.
static const GpuProduct products[] = {
    {"maxwell", {50, 52}, .is_generation = true},
    {"pascal", {60, 61}, .is_generation = true},
    {"volta", {70}, .is_generation = true},
    {"turing", {75}, .is_generation = true},
    {"ampere", {80, 86}, .is_generation = true},
    {"ada?(lovelace)", {89}, .is_generation = true},
    {"hopper", {90}, .is_generation = true},
    {"blackwell", {100, 103, 120, 121}, .is_generation = true},

    {"k80", {37}, false},
    {"m10|m40|m60|gtx9[5-8]0|quadrom+([0-9])", {50, 52}, false},
    {"p100|quadrogp100", {60}, false},
    {"p4|p40|gtx10[5-8]0|quadrop+([0-9])", {61}, false},
    {"v100?([sdx])|titanv|quadrogv100", {70}, false},
    {"xavier", {72}, false},
    {"t4?(g)|?(quadro)t[1-6][0-9]0?(0)|quadrortx[3-8]000|?(rtx)20[6-8]0|gtx16[3-6]0|titanrtx",
     {75},
     false},
    {"a[18]00?([dx])|a30?(x)", {80}, false},
    {"a10?([gm])|a16|a40|a2|a[2-6][05]00|rtxa+([0-9])|rtx2050|?(rtx)30[5-9]0", {86}, false},
    {"orin?(nano)", {87}, false},
    {"l[24]?(0)?(s)|?(rtx)40[5-9]0?(d)|rtx+([0-9])ada", {89}, false},
    {"h[128]00|h20|gh200", {90}, false},
    {"b100|?(g)b200", {100}, false},
    {"?(g)b300", {103}, false},
    {"thor", {110}, false},
    {"?(rtx)50[5-9]0?(d)?(v2)|rtxpro[2-6][05]00|rtxpro+([0-9])?(d)blackwell", {120}, false},
    {"gb10|spark", {121}, false},
};

// Words that do not help to tell the chip: brands, variants of one card, and the number that
// `nvidia-smi -L` puts first.
static const char other_words[] =
    "@(nvidia|geforce|tesla|grid|jetson|agx|nx|dgx|ti|super|laptop|gpu|generation|server|"
    "workstation|edition|pcie|nvl|sff|sxm?([0-9])|hbm[0-9]?(e)|+([0-9])g?(b)|+([0-9]):)";

// What may end a name: a virtual GPU's profile or a kind of memory, a partition, or a remark.
static const char *const remarks[] = {"-+([0-9])[abceq]", "-+([0-9])-+([0-9])c",
                                      " mig +([0-9])g.+([0-9])gb", " with max-q design",
                                      " \\(*([!(])\\)"};

static const struct {
    unsigned branch, cuda;
} drivers[] = {
    {384, 900},  {390, 901},  {396, 902},  {410, 1000}, {418, 1001}, {440, 1002},
    {450, 1100}, {455, 1101}, {460, 1102}, {465, 1103}, {470, 1104}, {495, 1105},
    {510, 1106}, {515, 1107}, {520, 1108}, {525, 1200}, {530, 1201}, {535, 1202},
    {545, 1203}, {550, 1204}, {555, 1205}, {560, 1206}, {565, 1207}, {570, 1208},
    {575, 1209}, {580, 1300}, {590, 1301}, {595, 1302}, {610, 1303},
};

static const char *without_remarks(Arena *arena, const char *name) {
    char *rest = arena_printf(arena, "%s", name);
    for (size_t at = 0; rest[at];) {
        bool is_remark = false;
        for (size_t i = 0; i < COUNT_OF(remarks); i++)
            is_remark |= fnmatch(remarks[i], rest + at, FNM_EXTMATCH) == 0;
        if (is_remark)
            rest[at] = 0;
        at = is_remark ? 0 : at + 1;
    }
    return rest;
}

static const GpuProduct *find_by_words(Arena *arena, const Strings *words) {
    const char *bare = strings_join(arena, words, "");
    for (size_t i = 0; i < COUNT_OF(products); i++)
        if (fnmatch(arena_printf(arena, "@(%s)?(ti|super)", products[i].name), bare,
                    FNM_EXTMATCH) == 0)
            return &products[i];
    return NULL;
}

// NVIDIA keeps inventing words for a card's variants. One with no digit cannot be another card.
static bool may_name_variant(Arena *arena, const char *word) {
    return !strpbrk(word, "0123456789") &&
           !find_by_words(arena, &(Strings){.items = &word, .count = 1});
}

const GpuProduct *gpu_product_find(const char *name) {
    enum {
        LONGEST_NAME = 128,
    };
    if (strlen(name) > LONGEST_NAME)
        return NULL;
    SCOPED_ARENA(arena);
    Strings words = strings_split(&arena, without_remarks(&arena, name), " \t-_"), kept = {0};
    vec_each (word, &words)
        if (fnmatch(other_words, *word, FNM_EXTMATCH) != 0)
            vec_push(&arena, &kept, *word);
    const GpuProduct *product = find_by_words(&arena, &kept);
    while (!product && kept.count && strings_contain(&words, "nvidia") &&
           may_name_variant(&arena, *vec_last(&kept))) {
        kept.count--;
        product = find_by_words(&arena, &kept);
    }
    return product;
}

unsigned driver_branch_cuda_version(unsigned branch) {
    size_t count = COUNT_OF(drivers);
    while (count && drivers[count - 1].branch > branch)
        count--;
    return count ? drivers[count - 1].cuda : 0;
}

bool driver_branch_is_later_than_known(unsigned branch) {
    const unsigned usual_step = 5;
    return branch >= drivers[COUNT_OF(drivers) - 1].branch + usual_step;
}
