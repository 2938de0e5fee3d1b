// Three faults that no choice of GPU cures. A fatbin's wrapper may point at something else, as
// after patchelf. Relocatable code may never have had its device link. And the host may have stubs
// for kernels that are in no container.
#include "check/registration.h"

#include "container/editable.h"

#include <string.h>

// nvcc -dc leaves a call to this, plus the unit's name, for the device link to define.
#define DEVICE_LINK_PREFIX "__cudaRegisterLinkedBinary"

// A record in OFFLOAD_ENTRIES_SECTION.
typedef struct {
    uint64_t reserved;
    uint16_t version, offload_kind;
    uint32_t flags;
    uint64_t address, name, size, data, auxiliary_address;
} OffloadEntry;

static bool is_stray_wrapper(const Linked *file, uint64_t address) {
    uint64_t word = address + offsetof(FatbinWrapper, container);
    if ((uint32_t)linked_word(file, address) != FATBIN_WRAPPER_MAGIC)
        return false;
    uint64_t target = linked_target(file, word);
    bool is_in_another_file = !target && linked_pointer(file, word).symbol;
    return !is_in_another_file && !fatbin_has_magic(linked_bytes(file, target, FATBIN_HEAD_SIZE));
}

static bool check_wrappers(CheckedFile *file) {
    const Linked *linked = &file->catalog.linked;
    size_t count = 0;
    vec_each (section, &linked->elf.sections)
        for (size_t at = 0; text_equal(section->name, FATBIN_WRAPPER_SECTION) &&
                            at + sizeof(FatbinWrapper) <= section->bytes.size;
             at += FATBIN_ALIGNMENT)
            count += is_stray_wrapper(linked, section->header.sh_addr + at);
    if (count)
        check_add_finding(
            file,
            (Finding){"stray-wrapper",
                      file->catalog.name,
                      arena_printf(file->arena,
                                   "%s in " FATBIN_WRAPPER_SECTION " would hand cudart something "
                                   "that is no fatbin, as when patchelf has moved " FATBIN_SECTION,
                                   count_text(file->arena, count, "wrapper")),
                      "link it again, with its search path and name given to the linker",
                      {0}});
    return count != 0;
}

static bool is_exported_by_any(const CheckedFiles *all, const char *name) {
    vec_each (file, all) {
        const Linked *linked = &(*file)->catalog.linked;
        uint32_t index = linked_dynamic_symbol(linked, name);
        if (index && linked->dynamic_symbols.items[index].section)
            return true;
    }
    return false;
}

static void check_device_link(CheckedFile *file, const CheckedFiles *all) {
    Arena *arena = file->arena;
    Strings missing = {0};
    vec_each (symbol, &file->catalog.linked.dynamic_symbols)
        if (text_starts_with(symbol->name, DEVICE_LINK_PREFIX) &&
            !is_exported_by_any(all, symbol->name))
            vec_push(arena, &missing, symbol->name);
    strings_sort(&missing);
    if (missing.count)
        check_add_finding(
            file,
            (Finding){"no-device-link", file->catalog.name,
                      arena_printf(arena,
                                   "%s of relocatable code never had a device link, so nothing "
                                   "defines %s",
                                   count_text(arena, missing.count, "unit"),
                                   strings_abridge(arena, &missing)),
                      "link it with nvcc, or add the object that nvcc -dlink makes of its objects",
                      missing});
}

// clang lists the kernels of each -fgpu-rdc unit, for the device link to register.
static Strings listed_kernels(Arena *arena, const Linked *file) {
    const ElfSection *section = elf_section_named(&file->elf, OFFLOAD_ENTRIES_SECTION);
    Reader reader = {.bytes = section ? section->bytes : (Bytes){0}};
    Strings names = {0};
    for (size_t at = 0; at < reader.bytes.size; at += sizeof(OffloadEntry)) {
        OffloadEntry entry;
        read_into(&reader, at, &entry, sizeof entry);
        uint64_t address = section->header.sh_addr + at;
        // A kernel is known by its stub, and a variable by its data.
        const ElfSection *home =
            linked_section_at(file, linked_target(file, address + offsetof(OffloadEntry, address)));
        if (!entry.reserved && entry.version == 1 && entry.offload_kind == OFFLOAD_CUDA && home &&
            (home->header.sh_flags & SHF_EXECINSTR))
            vec_push(
                arena, &names,
                linked_string(file, linked_target(file, address + offsetof(OffloadEntry, name))));
    }
    return names;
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

static bool search_code(const CheckedFile *file, const Container *container, const Code *code,
                        KernelSearch *search) {
    // Offload images that missed their device link can never be loaded.
    if (container_images(container) && container->is_relocatable)
        return true;
    if (code->is_opaque || (code->kind != CODE_CUBIN && code->kind != CODE_PTX)) {
        search->has_unreadable_code |= code->kind != CODE_CPU;
        return true;
    }
    SCOPED_ARENA(arena);
    Contents contents;
    if (!code_read_contents(&arena, &file->catalog, container, code, &contents, file->diag))
        return false;
    cross_off(&arena, search, &contents);
    return true;
}

static bool check_kernels(CheckedFile *file) {
    Arena *arena = file->arena;
    const Catalog *catalog = &file->catalog;
    KernelSearch search = {.missing = listed_kernels(arena, &catalog->linked)};
    if (!search.missing.count && !has_launch_stubs(&catalog->linked))
        return true;
    vec_each (container, &catalog->containers)
        vec_each (code, &(*container)->codes)
            if ((search.missing.count || !search.has_kernels) &&
                !search_code(file, *container, code, &search))
                return false;
    if (search.has_unreadable_code || (search.has_kernels && !search.missing.count))
        return true;
    strings_sort(&search.missing);
    Finding finding = {"no-kernels", catalog->name, "it has launch stubs, and no kernel for them",
                       "build it again, and let no later step remove its device code",
                       search.missing};
    if (search.missing.count) {
        finding.problem = arena_printf(arena, "it has launch stubs, and no device code, for %s",
                                       strings_abridge(arena, &search.missing));
        finding.cure = "link its -fgpu-rdc objects with clang++ --offload-link";
    }
    check_add_finding(file, finding);
    return true;
}

bool check_registration(CheckedFile *file, const CheckedFiles *all) {
    if (file->catalog.kind != CATALOG_LINKED)
        return true;
    check_device_link(file, all);
    bool has_strays = check_wrappers(file); // a stray wrapper explains any missing kernels
    return has_strays || check_kernels(file);
}
