// Loads a cubin as a driver does: places its sections, applies its relocations, and reads what
// each kernel needs from the .nv.info sections.
#include "module.h"

#include "machine.h"
#include "memory.h"

#include <libelf.h>

enum {
    STO_CUDA_MANAGED = 4,
    STO_CUDA_ENTRY = 0x10,

    R_CUDA_NONE = 0,
    R_CUDA_64 = 2,
    R_CUDA_G64 = 4,
    R_CUDA_ABS32_LO_32 = 56,
    R_CUDA_ABS32_HI_32 = 57,
    R_CUDA_ABS55_16_34 = 75,

    EIFMT_SIZED = 4,
    EIATTR_MAX_THREADS = 0x05,
    EIATTR_FRAME_SIZE = 0x11,
    EIATTR_MIN_STACK_SIZE = 0x12,
    EIATTR_KPARAM_INFO = 0x17,
    EIATTR_REGCOUNT = 0x2f,
    EIATTR_KPARAM_INFO_V2 = 0x45,

    BLOCK_REGISTERS = 64 << 10,
    CODE_ALIGNMENT = 1 << 20,
};

#define UNKNOWN_STACK_SIZE UINT32_MAX

typedef struct {
    const char *name;
    const Elf64_Shdr *header;
    const uint8_t *contents;
    Span placed;
} Section;

typedef struct {
    Module *module;
    VEC(Section) sections;
    const Elf64_Sym *symbols; // in the order of the module's
} Loader;

static uint64_t next_code_address = CODE_BASE;

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool read_sections(Loader *loader, Elf *elf, const Span *cubin) {
    size_t count, names;
    if (elf_getshdrnum(elf, &count) || elf_getshdrstrndx(elf, &names))
        return false;
    for (size_t i = 0; i < count; i++) {
        const Elf64_Shdr *header = elf64_getshdr(elf_getscn(elf, i));
        const char *name = header ? elf_strptr(elf, names, header->sh_name) : NULL;
        if (!name || header->sh_link >= count)
            return false;
        const uint8_t *contents =
            header->sh_type == SHT_NOBITS ? NULL : cubin->bytes + header->sh_offset;
        vec_push(&loader->module->arena, &loader->sections, (Section){name, header, contents});
    }
    return true;
}

typedef struct {
    MemoryKind kind;
    uint64_t address;
} Owned;

static void release_owned(void *memory) {
    const Owned *owned = memory;
    memory_release(owned->kind, owned->address);
}

// Memory that lasts as long as the module. With no contents, it is zero.
static Span place(Module *module, MemoryKind kind, const uint8_t *contents, uint64_t size,
                  bool is_read_only) {
    Region *region = memory_allocate(kind, module->device, size);
    if (!region)
        give_up("no memory for a module's %lu bytes", size);
    region->is_read_only = is_read_only;
    contents ? memcpy(region->bytes, contents, size) : memset(region->bytes, 0, size);
    *(Owned *)arena_own(&module->arena, sizeof(Owned), release_owned) =
        (Owned){kind, region->address};
    return (Span){region->address, size, region->bytes};
}

static void place_sections(Loader *loader) {
    Module *module = loader->module;
    uint64_t code_size = 0;
    vec_each (section, &loader->sections)
        code_size += section->header->sh_flags & SHF_EXECINSTR ? section->header->sh_size : 0;
    Span *code = &module->code;
    *code = (Span){next_code_address, 0, arena_alloc(&module->arena, code_size)};
    next_code_address += round_up(code_size + 1, CODE_ALIGNMENT);
    vec_each (section, &loader->sections) {
        uint64_t size = section->header->sh_size;
        bool is_constant = starts_with(section->name, ".nv.constant");
        if (section->header->sh_flags & SHF_EXECINSTR && section->contents) {
            section->placed = (Span){code->address + code->size, size, code->bytes + code->size};
            memcpy(section->placed.bytes, section->contents, size);
            code->size += size;
        } else if (is_constant || starts_with(section->name, ".nv.global")) {
            section->placed = place(module, MEMORY_MODULE, section->contents, size, is_constant);
        }
    }
}

static Symbol resolve(const Loader *loader, const Elf64_Sym *entry, const char *name) {
    Symbol symbol = {.name = name, .size = entry->st_size};
    if (entry->st_shndx == SHN_UNDEF || entry->st_shndx >= loader->sections.count) {
        symbol.address = service_address(name);
        return symbol;
    }
    const Span *section = &loader->sections.items[entry->st_shndx].placed;
    symbol.address = section->address + entry->st_value;
    symbol.is_function = ELF64_ST_TYPE(entry->st_info) == STT_FUNC;
    symbol.is_variable = ELF64_ST_TYPE(entry->st_info) == STT_OBJECT && section->bytes;
    if (symbol.is_variable && entry->st_other & STO_CUDA_MANAGED)
        symbol.address = place(loader->module, MEMORY_MANAGED, section->bytes + entry->st_value,
                               symbol.size, false)
                             .address;
    return symbol;
}

static void read_symbols(Loader *loader) {
    vec_each (table, &loader->sections) {
        if (table->header->sh_type != SHT_SYMTAB)
            continue;
        const char *names = (const char *)loader->sections.items[table->header->sh_link].contents;
        loader->symbols = (const Elf64_Sym *)table->contents;
        for (size_t i = 0; i < table->header->sh_size / sizeof(Elf64_Sym); i++)
            vec_push(&loader->module->arena, &loader->module->symbols,
                     resolve(loader, &loader->symbols[i], names + loader->symbols[i].st_name));
        return;
    }
}

static void write_bits(uint8_t *place, unsigned first, unsigned count, uint64_t value) {
    for (unsigned bit = first; bit < first + count; bit++, value >>= 1)
        place[bit / 8] = (uint8_t)((place[bit / 8] & ~(1U << bit % 8)) | (value & 1) << bit % 8);
}

static bool relocate(const Loader *loader, const Elf64_Rela *entry, const Span *target) {
    size_t index = ELF64_R_SYM(entry->r_info);
    unsigned type = ELF64_R_TYPE(entry->r_info);
    if (type == R_CUDA_NONE)
        return true;
    if (index >= loader->module->symbols.count || entry->r_offset >= target->size)
        return false;
    const Symbol *symbol = &loader->module->symbols.items[index];
    const Elf64_Sym *definition = &loader->symbols[index];
    if (index && !definition->st_shndx && !symbol->address &&
        ELF64_ST_BIND(definition->st_info) != STB_WEAK) {
        complain("the module uses %s, which nothing defines", symbol->name);
        return false;
    }
    loader->module->uses_heap |= symbol->address == service_address("malloc");
    uint64_t value = symbol->address + (uint64_t)entry->r_addend;
    uint8_t *place = target->bytes + entry->r_offset;
    if (type == R_CUDA_64 || type == R_CUDA_G64) {
        memcpy(place, &value, sizeof value);
    } else if (type == R_CUDA_ABS32_LO_32 || type == R_CUDA_ABS32_HI_32) {
        write_bits(place, 32, 32, type == R_CUDA_ABS32_HI_32 ? value >> 32 : value);
    } else if (type == R_CUDA_ABS55_16_34) {
        write_bits(place, 16, 8, value >> 2);
        write_bits(place, 34, 47, value >> 10);
    } else {
        give_up("relocation type %u, for %s, is not known", type, symbol->name);
    }
    return true;
}

static bool apply_relocations(const Loader *loader) {
    vec_each (table, &loader->sections) {
        const Elf64_Shdr *header = table->header;
        if ((header->sh_type != SHT_RELA && header->sh_type != SHT_REL) ||
            header->sh_info >= loader->sections.count ||
            !loader->sections.items[header->sh_info].placed.bytes)
            continue;
        if (header->sh_type == SHT_REL && header->sh_size)
            give_up("%s has relocations with no addends, which are not known", table->name);
        for (size_t i = 0; i < header->sh_size / sizeof(Elf64_Rela); i++)
            if (!relocate(loader, (const Elf64_Rela *)table->contents + i,
                          &loader->sections.items[header->sh_info].placed))
                return false;
    }
    return true;
}

static void add_parameter(Kernel *kernel, uint32_t place, uint32_t size) {
    uint32_t ordinal = place & UINT16_MAX, offset = place >> 16;
    while (kernel->parameters.count <= ordinal)
        vec_push(&kernel->module->arena, &kernel->parameters, (Parameter){0});
    kernel->parameters.items[ordinal] = (Parameter){offset, size};
    kernel->parameters_size = GREATER(kernel->parameters_size, offset + size);
}

// In the module's own section, an attribute starts with the number of its function's symbol.
static void read_attribute(Kernel *kernel, size_t symbol, unsigned kind, const uint32_t *words) {
    if (kind == EIATTR_KPARAM_INFO)
        add_parameter(kernel, words[1], words[2] >> 18);
    else if (kind == EIATTR_KPARAM_INFO_V2)
        add_parameter(kernel, words[1], words[2] & UINT16_MAX);
    else if (kind == EIATTR_MAX_THREADS)
        kernel->max_threads = LESSER(kernel->max_threads, words[0] * words[1] * words[2]);
    else if (kind == EIATTR_REGCOUNT && words[0] == symbol)
        kernel->registers = words[1];
    else if ((kind == EIATTR_FRAME_SIZE || kind == EIATTR_MIN_STACK_SIZE) && words[0] == symbol &&
             words[1] != UNKNOWN_STACK_SIZE)
        kernel->stack_size = GREATER(kernel->stack_size, words[1]);
}

// Each is a format, a kind, and two bytes that are the value or its size.
static void read_attributes(Kernel *kernel, size_t symbol, const Section *section) {
    const uint8_t *at = section->contents, *end = at + section->header->sh_size;
    while (at < end) {
        size_t size = at[0] == EIFMT_SIZED ? at[2] | (size_t)at[3] << 8 : 0;
        uint32_t words[3] = {0};
        memcpy(words, at + 4, LESSER(size, sizeof words));
        read_attribute(kernel, symbol, at[1], words);
        at += 4 + size;
    }
}

static Kernel describe_kernel(const Loader *loader, size_t index) {
    const Symbol *symbol = &loader->module->symbols.items[index];
    Kernel kernel = {loader->module,
                     symbol->name,
                     symbol->address,
                     .max_threads = MAX_BLOCK_THREADS,
                     .shared_size = RESERVED_SHARED_SIZE,
                     .shared_limit = DEFAULT_SHARED_LIMIT};
    vec_each (section, &loader->sections) {
        // A section for one function alone points to that function's code.
        uint32_t code = section->header->sh_info;
        if (code && code != loader->symbols[index].st_shndx)
            continue;
        if (starts_with(section->name, ".nv.info") && section->contents)
            read_attributes(&kernel, index, section);
        else if (starts_with(section->name, ".nv.shared.") && code)
            kernel.shared_size = GREATER(kernel.shared_size, (uint32_t)section->header->sh_size);
        else if (starts_with(section->name, ".nv.constant"))
            kernel.banks[strtoul(section->name + strlen(".nv.constant"), NULL, 10) % BANK_COUNT] =
                section->placed;
    }
    // Registers are given out in eights, and to four warps at a time.
    uint32_t fitting = BLOCK_REGISTERS / (uint32_t)round_up(GREATER(kernel.registers, 1), 8);
    kernel.max_threads = LESSER(kernel.max_threads, fitting - fitting % (4 * WARP_SIZE));
    return kernel;
}

static void end_elf(void *memory) {
    elf_end(*(Elf **)memory);
}

static Status load(Module *module, const void *image) {
    Span cubin;
    Status status = image_to_cubin(&module->arena, image, &cubin);
    if (status)
        return status;
    elf_version(EV_CURRENT);
    Elf **elf = arena_own(&module->arena, sizeof *elf, end_elf);
    *elf = elf_memory((char *)cubin.bytes, cubin.size);
    Loader loader = {module};
    if (!read_sections(&loader, *elf, &cubin))
        return CUDA_INVALID_IMAGE;
    place_sections(&loader);
    read_symbols(&loader);
    if (!loader.symbols || !apply_relocations(&loader))
        return CUDA_INVALID_IMAGE;
    for (size_t i = 0; i < module->symbols.count; i++)
        if (module->symbols.items[i].is_function && loader.symbols[i].st_other & STO_CUDA_ENTRY)
            vec_push(&module->arena, &module->kernels, describe_kernel(&loader, i));
    return CUDA_OK;
}

Status module_load(Device *device, const void *image, Module **result) {
    Module *module = calloc(1, sizeof *module);
    if (!module)
        return CUDA_OUT_OF_MEMORY;
    module->device = device;
    Status status = load(module, image);
    if (status)
        module_unload(module);
    else
        *result = module;
    return status;
}

void module_unload(Module *module) {
    arena_free(&module->arena);
    free(module);
}

Kernel *module_kernel(const Module *module, const char *name) {
    vec_each (kernel, &module->kernels)
        if (strcmp(kernel->name, name) == 0)
            return kernel;
    return NULL;
}

const Symbol *module_variable(const Module *module, const char *name) {
    vec_each (symbol, &module->symbols)
        if (symbol->is_variable && strcmp(symbol->name, name) == 0)
            return symbol;
    return NULL;
}

const Symbol *module_function_at(const Module *module, uint64_t address) {
    const Symbol *found = NULL;
    vec_each (symbol, &module->symbols)
        if (symbol->is_function && address - symbol->address < symbol->size &&
            (!found || symbol->address > found->address))
            found = symbol;
    return found;
}
