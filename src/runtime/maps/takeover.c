// Makes one file's runtime stand in for libomptarget in the whole process.
//
// Our blocks are hidden from libomptarget, so a call that went straight there would make a second
// copy of one, or be told that it is absent. Such a call may come from C, from a library that
// fatweld never saw, or from one that is opened later. A linker's --wrap reaches none of those, and
// an exported symbol only some.
//
// So the first runtime to need it changes two things in memory: the value of each function's symbol
// in libomptarget, for the calls that the loader has yet to bind, and every word that the loader
// has already filled with that value. The tables of the other runtimes are among those words, so
// their calls come to the first one too, and files of any age share its blocks without sharing a
// data structure. That file then stays loaded.
#include "runtime/maps/basics.h"

#include <stdatomic.h>
#include <sys/mman.h>

#pragma weak dladdr1

void *fatweld_rt_real_functions[TAKEN_COUNT];

typedef struct {
    void *real, *stand_in;
    Elf64_Sym *symbol;
    uintptr_t base; // of its file
} Function;

typedef struct {
    Function functions[TAKEN_COUNT];
    bool is_ours, has_failed;
} Takeover;

// Where a retrofit's table starts, which is read-only though its segment does not say so.
extern const char fatweld_rt_constants[] __attribute__((weak, visibility("hidden")));

static bool is_in_retrofitted_table(const void *word) {
    return fatweld_rt_constants && (const char *)word >= fatweld_rt_constants &&
           word < (const void *)(&fatweld_rt_table + 1);
}

static void write_word(Takeover *takeover, uintptr_t *word, uintptr_t value) {
    Segment segment;
    void *page = (void *)fatweld_rt_page_start(word);
    if (!fatweld_rt_find_segment(word, &segment) ||
        mprotect(page, fatweld_rt_page_size(), segment.protection | PROT_WRITE) != 0) {
        takeover->has_failed = true;
        return;
    }
    __atomic_store_n(word, value, __ATOMIC_RELEASE);
    mprotect(page, fatweld_rt_page_size(),
             is_in_retrofitted_table(word) ? PROT_READ : segment.protection);
}

static void redirect_words(Takeover *takeover, uintptr_t base, const Elf64_Rela *first,
                           const Elf64_Rela *end) {
    for (const Elf64_Rela *relocation = first; relocation < end; relocation++) {
        uintptr_t *word = (uintptr_t *)(base + relocation->r_offset);
        if (!ELF64_R_SYM(relocation->r_info) || (uintptr_t)word % sizeof *word)
            continue;
        uintptr_t value = __atomic_load_n(word, __ATOMIC_RELAXED);
        for (size_t i = 0; value && i < TAKEN_COUNT; i++)
            if (value == (uintptr_t)takeover->functions[i].real)
                write_word(takeover, word, (uintptr_t)takeover->functions[i].stand_in);
    }
}

static uintptr_t dynamic_value(const Elf64_Dyn *tags, int64_t tag) {
    while (tags->d_tag != DT_NULL && tags->d_tag != tag)
        tags++;
    return tags->d_tag == tag ? tags->d_un.d_val : 0;
}

// The loader adds the base to these tags, unless they are read-only.
static const Elf64_Rela *dynamic_table(const Elf64_Dyn *tags, int64_t tag, uintptr_t base) {
    uintptr_t address = dynamic_value(tags, tag);
    return (const Elf64_Rela *)(address < base ? base + address : address);
}

static int redirect_file(struct dl_phdr_info *file, size_t size, void *takeover) {
    (void)size;
    uintptr_t base = file->dlpi_addr;
    for (const Elf64_Phdr *header = file->dlpi_phdr; header < file->dlpi_phdr + file->dlpi_phnum;
         header++) {
        if (header->p_type != PT_DYNAMIC)
            continue;
        const Elf64_Dyn *tags = (const Elf64_Dyn *)(base + header->p_vaddr);
        size_t data_count = dynamic_value(tags, DT_RELASZ) / sizeof(Elf64_Rela),
               call_count = dynamic_value(tags, DT_PLTRELSZ) / sizeof(Elf64_Rela);
        const Elf64_Rela *data = dynamic_table(tags, DT_RELA, base),
                         *calls = dynamic_table(tags, DT_JMPREL, base);
        redirect_words(takeover, base, data + dynamic_value(tags, DT_RELACOUNT), data + data_count);
        redirect_words(takeover, base, calls, calls + call_count);
    }
    return 0;
}

// This runs inside a walk of the loaded files, whose lock keeps out a runtime that tries the same.
static int take_over(struct dl_phdr_info *file, size_t size, void *data) {
    (void)file, (void)size;
    Takeover *takeover = data;
    for (size_t i = 0; i < TAKEN_COUNT; i++) {
        const Function *function = &takeover->functions[i];
        if (function->real && (!function->symbol || function->base + function->symbol->st_value !=
                                                        (uintptr_t)function->real))
            return 1; // another has been here
    }
    takeover->is_ours = true;
    for (size_t i = 0; i < TAKEN_COUNT; i++)
        fatweld_rt_real_functions[i] = takeover->functions[i].real;
    for (Function *function = takeover->functions; function < takeover->functions + TAKEN_COUNT;
         function++)
        if (function->real)
            write_word(takeover, &function->symbol->st_value,
                       (uintptr_t)function->stand_in - function->base);
    dl_iterate_phdr(redirect_file, takeover);
    return 1;
}

// The symbol is null if the name leads to a stand-in, which has none.
static Function look_up(void *scope, const char *name, void *stand_in) {
    Function function = {dlsym(scope, name), .stand_in = stand_in};
    Dl_info info;
    struct link_map *file;
    if (!function.real ||
        !dladdr1(function.real, &info, (void **)&function.symbol, RTLD_DL_SYMENT) ||
        !dladdr1(function.real, &info, (void **)&file, RTLD_DL_LINKMAP))
        return function;
    function.base = file->l_addr;
    // An executable without PIC answers with its own stub for a function whose address it takes.
    if (function.symbol && function.symbol->st_shndx == SHN_UNDEF && scope != RTLD_NEXT)
        return look_up(RTLD_NEXT, name, stand_in);
    return function;
}

#define LOOK_UP(name, ...) look_up(RTLD_DEFAULT, #name, (void *)fatweld_rt_stand_in_##name),

void fatweld_rt_serve_maps(void) {
    static atomic_bool is_served;
    if (is_served || !fatweld_rt_mends_maps || !dlsym)
        return;
    Takeover takeover = {.functions = {TAKEN_FUNCTIONS(LOOK_UP)}};
    Segment own;
    if (takeover.functions[TAKEN___tgt_target_kernel].real)
        dl_iterate_phdr(take_over, &takeover);
    if (takeover.has_failed)
        fatweld_rt_stop("cannot stand in for libomptarget, as this system forbids writing to its "
                        "symbols; set FATWELD_WHOLE_OBJECTS=0 to have flang's own maps");
    if (takeover.is_ours && fatweld_rt_find_segment(&fatweld_rt_table, &own) && *own.file)
        dlopen(own.file, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    is_served = true;
}
