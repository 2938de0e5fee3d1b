// Reads ELF files with libelf, and copies what it finds into plain structures that point only into
// the file's own bytes. Each function opens a handle and ends it again. A handle fills in its
// tables lazily and without locks, so one that was kept could not be shared between threads.
//
// Three things are done by hand. libelf does not check the sizes that the header gives for table
// entries. It does not know the kinds of section that take no bytes in a cubin. And it reads
// relocations only through a handle, while an object may have thousands of tables of them.
#include "format/elf.h"

#include "base/input_limits.h"
#include "base/text.h"

#include <gelf.h>
#include <pthread.h>

bool elf_is_64bit_little_endian(Bytes bytes) {
    return bytes_start_with(bytes, ELFMAG "\2\1");
}

uint16_t elf_type(Bytes bytes) {
    return read_u16(&(Reader){.bytes = bytes}, offsetof(Elf64_Ehdr, e_type));
}

uint16_t elf_machine(Bytes bytes) {
    return read_u16(&(Reader){.bytes = bytes}, offsetof(Elf64_Ehdr, e_machine));
}

static bool damaged(Diag *diag, const char *what) {
    return fail(diag, "damaged ELF file: %s; rebuild it", what);
}

static void start_libelf(void) {
    elf_version(EV_CURRENT);
}

// Null if libelf rejects the bytes. It passes a null handle on as an error from every later call.
static Elf *open_handle(Bytes bytes) {
    static pthread_once_t libelf_start = PTHREAD_ONCE_INIT;
    pthread_once(&libelf_start, start_libelf);
    return elf_memory((char *)bytes.data, bytes.size);
}

static void end_handle(Elf **handle) {
    elf_end(*handle);
}

#define SCOPED_HANDLE(name, bytes)                                                                 \
    __attribute__((cleanup(end_handle))) Elf *name = open_handle(bytes)

// A relocatable cubin has section types of its own for variables that have no initial value.
static bool takes_no_bytes(const ElfFile *file, uint32_t type) {
    enum {
        SHT_CUDA_GLOBAL = SHT_LOPROC + 0x7,
        SHT_CUDA_LOCAL = SHT_LOPROC + 0x9,
        SHT_CUDA_SHARED = SHT_LOPROC + 0xa,
        SHT_CUDA_RESERVED_SHARED = SHT_LOPROC + 0x15,
    };
    return type == SHT_NOBITS || type == SHT_NULL ||
           (file->header.e_machine == EM_CUDA &&
            (type == SHT_CUDA_GLOBAL || type == SHT_CUDA_LOCAL || type == SHT_CUDA_SHARED ||
             type == SHT_CUDA_RESERVED_SHARED));
}

static bool read_section(Elf *elf, const ElfFile *file, size_t index, ElfSection *section) {
    Elf_Scn *found = elf_getscn(elf, index);
    if (!gelf_getshdr(found, &section->header))
        return false;
    if (takes_no_bytes(file, section->header.sh_type))
        return true;
    const Elf_Data *data = elf_rawdata(found, NULL);
    if (data)
        section->bytes = (Bytes){data->d_buf, data->d_size};
    return data != NULL;
}

static bool read_sections(Arena *arena, Elf *elf, ElfFile *file, Diag *diag) {
    size_t count;
    if (elf_getshdrnum(elf, &count) != 0 || elf_getshdrstrndx(elf, &file->names_index) != 0)
        return damaged(diag, elf_errmsg(-1));
    // libelf reports no sections where their table does not fit in the file.
    if (count == 0 && file->header.e_shoff != 0)
        return damaged(diag, "its section headers are cut off");

    uint64_t total_size = 0;
    vec_reserve(arena, &file->sections, count);
    for (size_t i = 0; i < count; i++) {
        ElfSection section = {0};
        if (!read_section(elf, file, i, &section))
            return damaged(diag, "a section lies outside the file, or ends within an entry");
        vec_push(arena, &file->sections, section);
        total_size += section.bytes.size;
    }
    return total_size / LIMIT_OVERLAP <= file->bytes.size ||
           damaged(diag, "its sections lie on top of one another");
}

// Null if there is no such string. A compressed table counts as none, since libelf would expand it
// into memory that ends with the handle.
static const char *string_at(Elf *elf, const ElfFile *file, size_t table_index, size_t offset) {
    const ElfSection *table = elf_section_at(file, table_index);
    if (!table || (table->header.sh_flags & SHF_COMPRESSED))
        return NULL;
    return elf_strptr(elf, table_index, offset);
}

static bool name_sections(Elf *elf, ElfFile *file, Diag *diag) {
    vec_each (section, &file->sections) {
        section->name = string_at(elf, file, file->names_index, section->header.sh_name);
        if (!section->name)
            return damaged(diag, "a section name lies outside its table");
    }
    return true;
}

// The size of an entry means nothing where the table is absent, and some tools leave it zero there.
static bool check_entry_sizes(const Elf64_Ehdr *header, Diag *diag) {
    if (header->e_shoff && header->e_shentsize != sizeof(Elf64_Shdr))
        return damaged(diag, "e_shentsize is not the size of a section header");
    if (header->e_phnum && header->e_phentsize != sizeof(Elf64_Phdr))
        return damaged(diag, "e_phentsize is not the size of a program header");
    return true;
}

bool elf_read(Arena *arena, Bytes bytes, ElfFile *file, Diag *diag) {
    *file = (ElfFile){.bytes = bytes};
    if (!elf_is_64bit_little_endian(bytes))
        return fail(diag, "not a 64-bit little-endian ELF file");
    SCOPED_HANDLE(elf, bytes);
    if (!gelf_getehdr(elf, &file->header))
        return damaged(diag, "its header is cut off or makes no sense");
    return check_entry_sizes(&file->header, diag) && read_sections(arena, elf, file, diag) &&
           name_sections(elf, file, diag);
}

static uint64_t later(uint64_t left, uint64_t right) {
    return left > right ? left : right;
}

Bytes elf_extent(const ElfFile *file) {
    const Elf64_Ehdr *header = &file->header;
    uint64_t end = later(header->e_shoff + file->sections.count * sizeof(Elf64_Shdr),
                         header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr));
    end = later(end, sizeof *header);
    vec_each (section, &file->sections)
        if (section->bytes.size)
            end = later(end, section->header.sh_offset + section->bytes.size);
    return (Bytes){file->bytes.data, end < file->bytes.size ? end : file->bytes.size};
}

const ElfSection *elf_section_at(const ElfFile *file, uint64_t index) {
    return index != SHN_UNDEF && index < file->sections.count ? &file->sections.items[index] : NULL;
}

const ElfSection *elf_section_named(const ElfFile *file, const char *name) {
    vec_each (section, &file->sections)
        if (text_equal(section->name, name))
            return section;
    return NULL;
}

const ElfSection *elf_section_of_type(const ElfFile *file, uint32_t type) {
    vec_each (section, &file->sections)
        if (section->header.sh_type == type)
            return section;
    return NULL;
}

size_t elf_section_index(const ElfFile *file, const ElfSection *section) {
    return (size_t)(section - file->sections.items);
}

bool elf_read_segments(Arena *arena, const ElfFile *file, ElfSegments *segments, Diag *diag) {
    *segments = (ElfSegments){0};
    SCOPED_HANDLE(elf, file->bytes);
    for (int i = 0; i < file->header.e_phnum; i++) {
        Elf64_Phdr segment;
        if (!gelf_getphdr(elf, i, &segment))
            return damaged(diag, "its program headers lie outside it");
        vec_push(arena, segments, segment);
    }
    return true;
}

// Goes by the type that is asked for and not by the section's, because a cubin for sm_100 or later
// has a second symbol table, of a type that libelf does not know. Null for a null section.
static Elf_Data *entries_of(Elf *elf, const ElfSection *section, Elf_Type type) {
    if (!section)
        return NULL;
    return elf_getdata_rawchunk(elf, (int64_t)section->header.sh_offset, section->bytes.size, type);
}

// The section that holds a symbol table's section numbers where they exceed 16 bits; or null.
static const ElfSection *large_indices_of(const ElfFile *file, const ElfSection *table) {
    vec_each (section, &file->sections)
        if (section->header.sh_type == SHT_SYMTAB_SHNDX &&
            section->header.sh_link == elf_section_index(file, table))
            return section;
    return NULL;
}

bool elf_read_symbols(Arena *arena, const ElfFile *file, const ElfSection *table,
                      ElfSymbols *symbols, Diag *diag) {
    *symbols = (ElfSymbols){0};
    if (!table)
        return true;
    SCOPED_HANDLE(elf, file->bytes);
    Elf_Data *entries = entries_of(elf, table, ELF_T_SYM);
    Elf_Data *large_indices = entries_of(elf, large_indices_of(file, table), ELF_T_WORD);
    size_t count = table->bytes.size / sizeof(Elf64_Sym);
    vec_reserve(arena, symbols, count);
    for (size_t i = 0; i < count; i++) {
        ElfSymbol symbol = {0};
        Elf32_Word large_index;
        if (gelf_getsymshndx(entries, large_indices, (int)i, &symbol.raw, &large_index))
            symbol.name = string_at(elf, file, table->header.sh_link, symbol.raw.st_name);
        if (!symbol.name || (symbol.raw.st_shndx == SHN_XINDEX && !large_indices))
            return damaged(diag, "a symbol points outside its tables");
        if (symbol.raw.st_shndx == SHN_XINDEX)
            symbol.section = elf_section_at(file, large_index);
        else if (symbol.raw.st_shndx < SHN_LORESERVE)
            symbol.section = elf_section_at(file, symbol.raw.st_shndx);
        vec_push(arena, symbols, symbol);
    }
    return true;
}

bool elf_read_all_symbols(Arena *arena, const ElfFile *file, ElfSymbols *symbols, Diag *diag) {
    const ElfSection *table = elf_section_of_type(file, SHT_SYMTAB);
    return elf_read_symbols(arena, file, table ? table : elf_section_of_type(file, SHT_DYNSYM),
                            symbols, diag);
}

ElfTags elf_read_tags(Arena *arena, const ElfFile *file) {
    SCOPED_HANDLE(elf, file->bytes);
    Elf_Data *entries = entries_of(elf, elf_section_of_type(file, SHT_DYNAMIC), ELF_T_DYN);
    ElfTags tags = {0};
    Elf64_Dyn tag;
    while (gelf_getdyn(entries, (int)tags.count, &tag) && tag.d_tag != DT_NULL)
        vec_push(arena, &tags, tag);
    return tags;
}

static void read_notes_in(Arena *arena, Elf_Scn *found, const ElfSection *section,
                          ElfNotes *notes) {
    Elf_Data *data = elf_getdata(found, NULL);
    Reader reader = {.bytes = section->bytes};
    Elf64_Nhdr header;
    size_t next = 0, name_at, contents_at;
    while ((next = gelf_getnote(data, next, &header, &name_at, &contents_at)) != 0)
        vec_push(arena, notes,
                 (ElfNote){.section = section,
                           .type = header.n_type,
                           .name = read_slice(&reader, name_at, header.n_namesz),
                           .contents = read_slice(&reader, contents_at, header.n_descsz)});
}

ElfNotes elf_read_notes(Arena *arena, const ElfFile *file) {
    SCOPED_HANDLE(elf, file->bytes);
    ElfNotes notes = {0};
    vec_each (section, &file->sections)
        if (section->header.sh_type == SHT_NOTE)
            read_notes_in(arena, elf_getscn(elf, elf_section_index(file, section)), section,
                          &notes);
    return notes;
}

bool elf_read_relocations(Arena *arena, const ElfSection *table, size_t symbol_count,
                          ElfRelocations *relocations, Diag *diag) {
    *relocations = (ElfRelocations){0};
    size_t record_size = table->header.sh_type == SHT_REL ? sizeof(Elf64_Rel) : sizeof(Elf64_Rela);
    Reader records = {.bytes = table->bytes};
    for (size_t at = 0; at < table->bytes.size; at += record_size) {
        Elf64_Rela raw = {0};
        read_into(&records, at, &raw, record_size);
        if (records.overrun)
            return damaged(diag, "a relocation is cut off");
        if (ELF64_R_SYM(raw.r_info) >= symbol_count)
            return damaged(diag, "a relocation names a symbol that does not exist");
        vec_push(arena, relocations,
                 (ElfRelocation){.offset = raw.r_offset,
                                 .type = (uint32_t)ELF64_R_TYPE(raw.r_info),
                                 .symbol = (uint32_t)ELF64_R_SYM(raw.r_info),
                                 .addend = raw.r_addend,
                                 .record_offset = table->header.sh_offset + at});
    }
    return true;
}
