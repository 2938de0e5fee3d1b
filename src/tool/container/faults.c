// Three faults that no choice of GPU cures. A fatbin's wrapper may point at something else, as
// after patchelf. The host may have target regions and no image. And it may have stubs for kernels
// that are in no container.
#include "container/faults.h"

#include "base/report.h"
#include "container/editable.h"

#include <string.h>

// A record in OFFLOAD_ENTRIES_SECTION.
typedef struct {
    uint64_t reserved;
    uint16_t version, offload_kind;
    uint32_t flags;
    uint64_t address, name, size, data, auxiliary_address;
} OffloadEntry;

static bool is_stray_wrapper(const Catalog *catalog, uint64_t address) {
    const Linked *file = &catalog->linked;
    uint64_t word = address + offsetof(FatbinWrapper, container);
    if ((uint32_t)linked_word(file, address) != FATBIN_WRAPPER_MAGIC)
        return false;
    uint64_t target = linked_target(file, word);
    bool is_in_another_file = !target && linked_pointer(file, word).symbol;
    Bytes head = linked_bytes(file, target, FATBIN_HEAD_SIZE);
    bool is_fatbin = fatbin_has_magic(head);
    file_forget(&catalog->file, head); // or a look at every container would map the whole section
    return !is_in_another_file && !is_fatbin;
}

static Fault find_stray_wrappers(Arena *arena, const Catalog *catalog) {
    size_t count = 0;
    vec_each (section, &catalog->linked.elf.sections)
        for (size_t at = 0; text_equal(section->name, FATBIN_WRAPPER_SECTION) &&
                            at + sizeof(FatbinWrapper) <= section->bytes.size;
             at += FATBIN_ALIGNMENT)
            count += is_stray_wrapper(catalog, section->header.sh_addr + at);
    if (!count)
        return (Fault){0};
    return (Fault){"stray-wrapper",
                   arena_printf(arena,
                                "%s in " FATBIN_WRAPPER_SECTION " would hand cudart something "
                                "that is no fatbin, as when patchelf has moved " FATBIN_SECTION,
                                count_text(arena, count, "wrapper")),
                   "link it again, with its search path and name given to the linker",
                   {0}};
}

// The names in the entries of one language that stand for code. A CUDA kernel is known by its stub,
// and a target region by having no size.
static Strings listed_kernels(Arena *arena, const Linked *file, uint16_t offload_kind) {
    const ElfSection *section = elf_section_named(&file->elf, OFFLOAD_ENTRIES_SECTION);
    Reader reader = {.bytes = section ? section->bytes : (Bytes){0}};
    Strings names = {0};
    for (size_t at = 0; at < reader.bytes.size; at += sizeof(OffloadEntry)) {
        OffloadEntry entry;
        read_into(&reader, at, &entry, sizeof entry);
        uint64_t address = section->header.sh_addr + at;
        const ElfSection *home =
            linked_section_at(file, linked_target(file, address + offsetof(OffloadEntry, address)));
        bool is_code = home && (offload_kind == OFFLOAD_CUDA ? home->header.sh_flags & SHF_EXECINSTR
                                                             : !entry.size);
        if (!entry.reserved && entry.version == 1 && entry.offload_kind == offload_kind && is_code)
            vec_push(
                arena, &names,
                linked_string(file, linked_target(file, address + offsetof(OffloadEntry, name))));
    }
    return names;
}

static Fault find_lost_image(Arena *arena, const Catalog *catalog) {
    vec_each (container, &catalog->containers)
        if (!(*container)->is_relocatable && offload_is_section((*container)->section->name))
            return (Fault){0};
    Strings regions = listed_kernels(arena, &catalog->linked, OFFLOAD_OPENMP);
    if (!regions.count)
        return (Fault){0};
    return (Fault){"no-image",
                   arena_printf(arena, "it has %s, and no device code for OpenMP",
                                count_text(arena, regions.count, "target region")),
                   "link it with the --offload-arch or --offload-targets that it was compiled with",
                   {0}};
}

// Only a launch stub calls __cudaPopCallConfiguration, so importing it shows that there are stubs.
// A static cudart defines it even if nothing calls it, and then a symbol must be named like a stub
// too. Such a name alone proves nothing, since HIP's stubs have the same.
static bool has_launch_stubs(const Linked *file) {
    const ElfSymbols *tables[] = {&file->dynamic_symbols, &file->symbols};
    bool has_stub = false, can_pop = false;
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        vec_each (symbol, tables[i]) {
            bool pops = text_equal(symbol->name, "__cudaPopCallConfiguration");
            can_pop |= pops;
            has_stub |= symbol->section ? strstr(symbol->name, "__device_stub__") != NULL : pops;
        }
    return has_stub && can_pop;
}

typedef struct {
    Strings missing; // kernels that the host lists, and no code has shown so far
    bool has_kernels, has_unreadable_code;
} KernelSearch;

static void cross_off(Arena *arena, KernelSearch *search, const Contents *contents) {
    Map found = {0};
    vec_each (kernel, &contents->kernels)
        map_put(arena, &found, kernel->name, kernel);
    size_t kept = 0;
    vec_each (name, &search->missing)
        if (!map_get(&found, *name))
            search->missing.items[kept++] = *name;
    search->missing.count = kept;
    search->has_kernels |= contents->kernels.count != 0;
}

static bool search_code(const Catalog *catalog, const Container *container, const Code *code,
                        KernelSearch *search, Diag *diag) {
    // Offload images that missed their device link can never be loaded.
    if (container_images(container) && container->is_relocatable)
        return true;
    if (code->is_opaque || code->is_stand_in ||
        (code->kind != CODE_CUBIN && code->kind != CODE_PTX)) {
        search->has_unreadable_code |= code->kind != CODE_CPU;
        return true;
    }
    SCOPED_ARENA(arena);
    Contents contents;
    if (!code_read_contents(&arena, catalog, container, code, &contents, diag))
        return false;
    cross_off(&arena, search, &contents);
    return true;
}

static bool search_codes(const Catalog *catalog, bool takes_ptx, KernelSearch *search, Diag *diag) {
    vec_each (container, &catalog->containers)
        vec_each (code, &(*container)->codes)
            if ((code->kind == CODE_PTX) == takes_ptx &&
                (search->missing.count || !search->has_kernels) &&
                !search_code(catalog, *container, code, search, diag))
                return false;
    return true;
}

// clang lists the kernels of each -fgpu-rdc unit, for the device link to register.
static bool find_lost_kernels(Arena *arena, const Catalog *catalog, Fault *fault, Diag *diag) {
    KernelSearch search = {.missing = listed_kernels(arena, &catalog->linked, OFFLOAD_CUDA)};
    bool has_stubs = search.missing.count || has_launch_stubs(&catalog->linked);
    file_forget(&catalog->file, catalog->file.bytes); // for the names of its symbols
    if (!has_stubs)
        return true;
    // PTX is slow to read, so it comes last.
    if (!search_codes(catalog, false, &search, diag) || !search_codes(catalog, true, &search, diag))
        return false;
    if (search.has_unreadable_code || (search.has_kernels && !search.missing.count))
        return true;
    strings_sort(&search.missing);
    *fault =
        (Fault){"no-kernels", "it has launch stubs, and no kernel for them",
                "build it again, and let no later step remove its device code", search.missing};
    if (search.missing.count) {
        fault->problem = arena_printf(arena, "it has launch stubs, and no device code, for %s",
                                      strings_abridge(arena, &search.missing));
        fault->cure = "link its -fgpu-rdc objects with clang++ --offload-link";
    }
    return true;
}

bool fault_find(Arena *arena, const Catalog *catalog, Fault *fault, Diag *diag) {
    *fault = (Fault){0};
    if (catalog->kind != CATALOG_LINKED || catalog_is_debug_only(catalog))
        return true;
    *fault = find_stray_wrappers(arena, catalog);
    if (!fault->kind)
        *fault = find_lost_image(arena, catalog);
    return fault->kind || find_lost_kernels(arena, catalog, fault, diag);
}
