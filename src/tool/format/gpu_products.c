// Two tables: from product names to GPUs, and from driver branches to CUDA versions. A name is
// matched after its brand, form factor and memory size are dropped, so "NVIDIA A100-SXM4-80GB" is
// looked up as "a100".
#include "format/gpu_products.h"

#include "base/text.h"

#include <fnmatch.h>

// fnmatch patterns, for a name without its spaces and without other_words.
static const struct {
    const char *pattern, *gpus;
} products[] = {
    {"k80", "37"},
    {"maxwell|m10|m40|m60|gtx9[5-8]0", "50 52"},
    {"p100", "60"},
    {"p4|p40|gtx10[5-8]0", "61"},
    {"pascal", "60 61"},
    {"volta|v100?(s)|titanv", "70"},
    {"xavier", "72"},
    {"turing|t4?(g)|?(rtx)20[6-8]0|gtx16[3-6]0|titanrtx", "75"},
    {"a100|a800|a30", "80"},
    {"a10?(g)|a16|a40|a2|?(rtx)a[2-6][05]00|?(rtx)30[5-9]0", "86"},
    {"ampere", "80 86"},
    {"orin", "87"},
    {"ada?(lovelace)|l4|l20|l40?(s)|?(rtx)40[5-9]0?(d)|rtx[2-6][05]00ada", "89"},
    {"hopper|h100|h200|h800|h20|gh200", "90"},
    {"b100|?(g)b200", "100"},
    {"?(g)b300", "103"},
    {"blackwell", "100 103 120 121"},
    {"thor", "110"},
    {"?(rtx)50[5-9]0?(d)|rtxpro[2-6][05]00?(blackwell)", "120"},
    {"gb10|spark", "121"},
};

// Words that do not help to tell the chip: brands, and variants of one card.
static const char other_words[] =
    "@(nvidia|geforce|tesla|jetson|agx|nx|dgx|ti|super|laptop|gpu|generation|server|workstation|"
    "edition|pcie|nvl|sxm?([0-9])|hbm[0-9]?(e)|+([0-9])gb)";

static const struct {
    unsigned branch, cuda;
} drivers[] = {
    {384, 900},  {390, 901},  {396, 902},  {410, 1000}, {418, 1001}, {440, 1002}, {450, 1100},
    {455, 1101}, {460, 1102}, {465, 1103}, {470, 1104}, {495, 1105}, {510, 1106}, {515, 1107},
    {520, 1108}, {525, 1200}, {530, 1201}, {535, 1202}, {545, 1203}, {550, 1204}, {555, 1205},
    {560, 1206}, {565, 1207}, {570, 1208}, {575, 1209}, {580, 1300}, {590, 1301}, {595, 1302},
};

const char *gpu_product_find(const char *name) {
    SCOPED_ARENA(arena);
    Strings words = strings_split(&arena, name, " \t-_"), kept = {0};
    vec_each (word, &words)
        if (fnmatch(other_words, *word, FNM_EXTMATCH) != 0)
            vec_push(&arena, &kept, *word);
    const char *bare = strings_join(&arena, &kept, "");
    for (size_t i = 0; i < COUNT_OF(products); i++)
        if (fnmatch(arena_printf(&arena, "@(%s)?(ti|super)", products[i].pattern), bare,
                    FNM_EXTMATCH) == 0)
            return products[i].gpus;
    return NULL;
}

unsigned driver_branch_cuda_version(unsigned branch) {
    const unsigned usual_step = 5;
    size_t count = COUNT_OF(drivers);
    if (branch >= drivers[count - 1].branch + usual_step)
        return 0;
    while (count && drivers[count - 1].branch > branch)
        count--;
    return count ? drivers[count - 1].cuda : 0;
}
