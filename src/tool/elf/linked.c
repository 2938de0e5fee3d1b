// Reads a linked file's segments, dynamic symbols and dynamic relocations. The relocations, packed
// or not, become one list of words that is sorted by address. With that, a pointer in the file can
// be followed as the loader would fill it in.
#include "elf/linked.h"

#include "base/text.h"
#include "format/fatbin.h"
#include "format/offload.h"

enum {
    WORD_SIZE = sizeof(uint64_t),
};

// Addresses and sizes must be below this, so that their sums cannot overflow. No machine has a
// larger address space.
#define ADDRESS_LIMIT ((uint64_t)1 << 57)

static int compare_addresses(const void *left, const void *right) {
    return ORDER(*(const uint64_t *)left, *(const uint64_t *)right);
}

void addresses_sort(Addresses *addresses) {
    vec_sort(addresses, compare_addresses);
}

bool addresses_contain(const Addresses *sorted, uint64_t address) {
    return sorted->count &&
           bsearch(&address, sorted->items, sorted->count, sizeof address, compare_addresses);
}

bool linked_has_magic(Bytes bytes) {
    uint16_t type = elf_type(bytes);
    return elf_is_64bit_little_endian(bytes) && (type == ET_EXEC || type == ET_DYN) &&
           elf_machine(bytes) != EM_CUDA;
}

static bool read_segments(Arena *arena, Linked *file, Diag *diag) {
    const Elf64_Ehdr *header = &file->elf.header;
    if (!elf_read_segments(arena, &file->elf, &file->segments, diag))
        return false;
    bool has_interpreter = false;
    vec_each (segment, &file->segments) {
        if ((segment->p_vaddr | segment->p_memsz | segment->p_offset | segment->p_filesz |
             segment->p_align) >= ADDRESS_LIMIT)
            return fail(diag, "damaged ELF file: its program headers make no sense; rebuild it");
        has_interpreter |= segment->p_type == PT_INTERP;
    }
    file->is_position_independent = header->e_type == ET_DYN;
    bool is_executable = header->e_type == ET_EXEC || (linked_tag(file, DT_FLAGS_1) & DF_1_PIE);
    file->is_library = !is_executable;
    file->is_static = is_executable && !has_interpreter;
    return true;
}

static void add_packed_word(Arena *arena, Linked *file, uint64_t address) {
    vec_push(arena, &file->words,
             (RelocatedWord){address,
                             {.offset = linked_word(file, address)},
                             .type = (uint16_t)file->machine->relocations.relative});
}

// An even record is an address. An odd one has a bit for each of the next 63 words.
static void read_packed_words(Arena *arena, Linked *file, const ElfSection *table) {
    Reader records = {.bytes = table->bytes};
    uint64_t next = 0;
    // A file cannot have more relocated words than words, though its bits could claim so.
    for (size_t at = 0;
         at < table->bytes.size && file->words.count < file->elf.bytes.size / WORD_SIZE;
         at += WORD_SIZE) {
        uint64_t record = read_u64(&records, at);
        if (record % 2 == 0) {
            add_packed_word(arena, file, record);
            next = record + WORD_SIZE;
            continue;
        }
        for (unsigned bit = 1; bit < 64; bit++, next += WORD_SIZE)
            if ((record >> bit) & 1)
                add_packed_word(arena, file, next);
    }
}

// A large library has hundreds of thousands of relocations, so they are read a batch at a time.
static bool read_words(Arena *arena, Linked *file, const ElfSection *table, Diag *diag) {
    const size_t batch_size = 4096 * sizeof(Elf64_Rela);
    size_t symbol_count = file->dynamic_symbols.count ? file->dynamic_symbols.count : 1;
    for (size_t at = 0; at < table->bytes.size; at += batch_size) {
        SCOPED_ARENA(temporary);
        size_t rest = table->bytes.size - at;
        ElfSection batch = {
            .header.sh_offset = at,
            .bytes = {table->bytes.data + at, rest < batch_size ? rest : batch_size}};
        ElfRelocations records;
        if (!elf_read_relocations(&temporary, &batch, symbol_count, &records, diag))
            return false;
        vec_each (record, &records)
            if (machine_stores_address(file->machine, record->type))
                vec_push(arena, &file->words,
                         (RelocatedWord){record->offset,
                                         {record->symbol, (uint64_t)record->addend},
                                         (uint16_t)record->type,
                                         (uint16_t)elf_section_index(&file->elf, table),
                                         (uint32_t)(record->record_offset / sizeof(Elf64_Rela))});
    }
    return true;
}

static int compare_words(const void *left, const void *right) {
    return ORDER(((const RelocatedWord *)left)->address, ((const RelocatedWord *)right)->address);
}

bool linked_read(Arena *arena, Bytes bytes, Linked *file, Diag *diag) {
    *file = (Linked){0};
    if (!linked_has_magic(bytes))
        return fail(diag, "not a 64-bit executable or shared library");
    const ElfFile *elf = &file->elf;
    if (!elf_read(arena, bytes, &file->elf, diag))
        return false;
    file->machine = machine_find(elf->header.e_machine);
    if (!file->machine)
        return fail(diag, "it is for ELF machine %u, and fatweld knows only x86-64 and AArch64",
                    elf->header.e_machine);
    if (!elf->sections.count)
        return fail(diag, "it has no section headers, so its device code cannot be found; use a "
                          "copy from before they were removed");
    file->dynamic = elf_section_of_type(elf, SHT_DYNAMIC);
    file->tags = elf_read_tags(arena, elf);
    if (!read_segments(arena, file, diag) ||
        !elf_read_symbols(arena, elf, elf_section_of_type(elf, SHT_DYNSYM), &file->dynamic_symbols,
                          diag) ||
        !elf_read_symbols(arena, elf, elf_section_of_type(elf, SHT_SYMTAB), &file->symbols, diag))
        return false;
    for (size_t i = file->dynamic_symbols.count; i-- > 1;) // so that the first of a name stays
        map_put(arena, &file->dynamic_by_name, file->dynamic_symbols.items[i].name,
                &file->dynamic_symbols.items[i]);
    vec_each (table, &elf->sections) {
        if (!linked_is_loaded(table))
            continue;
        if (table->header.sh_type == SHT_RELR)
            read_packed_words(arena, file, table);
        else if (table->header.sh_type == SHT_RELA && !read_words(arena, file, table, diag))
            return false;
    }
    vec_sort(&file->words, compare_words);
    return true;
}

uint64_t linked_tag(const Linked *file, int64_t tag) {
    vec_each (entry, &file->tags)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

bool linked_is_loaded(const ElfSection *section) {
    return (section->header.sh_flags & SHF_ALLOC) && section->bytes.size;
}

const ElfSection *linked_section_at(const Linked *file, uint64_t address) {
    vec_each (section, &file->elf.sections)
        if (linked_is_loaded(section) && address - section->header.sh_addr < section->bytes.size)
            return section;
    return NULL;
}

static Reader reader_from(const Linked *file, uint64_t address) {
    const ElfSection *section = linked_section_at(file, address);
    if (!section)
        return (Reader){0};
    return (Reader){
        .bytes = read_rest(&(Reader){.bytes = section->bytes}, address - section->header.sh_addr)};
}

Bytes linked_bytes(const Linked *file, uint64_t address, uint64_t size) {
    Reader reader = reader_from(file, address);
    return read_slice(&reader, 0, size);
}

uint64_t linked_word(const Linked *file, uint64_t address) {
    Reader reader = reader_from(file, address);
    return read_u64(&reader, 0);
}

const char *linked_string(const Linked *file, uint64_t address) {
    Reader reader = reader_from(file, address);
    return read_string(&reader, 0);
}

uint64_t linked_address_of(const ElfSection *section, const uint8_t *place) {
    return section->header.sh_addr + (uint64_t)(place - section->bytes.data);
}

const RelocatedWord *linked_relocated_word(const Linked *file, uint64_t address) {
    RelocatedWord key = {.address = address};
    return file->words.count
               ? bsearch(&key, file->words.items, file->words.count, sizeof key, compare_words)
               : NULL;
}

Pointer linked_pointer(const Linked *file, uint64_t address) {
    const RelocatedWord *word = linked_relocated_word(file, address);
    return word ? word->pointer
                : (Pointer){.offset =
                                file->is_position_independent ? 0 : linked_word(file, address)};
}

static uint64_t resolve(const Linked *file, Pointer pointer) {
    if (!pointer.symbol)
        return pointer.offset;
    const ElfSymbol *symbol = &file->dynamic_symbols.items[pointer.symbol];
    return symbol->section ? symbol->raw.st_value + pointer.offset : 0;
}

uint64_t linked_target(const Linked *file, uint64_t address) {
    return resolve(file, linked_pointer(file, address));
}

bool linked_holds_data(const ElfSection *section) {
    return linked_is_loaded(section) && section->header.sh_type == SHT_PROGBITS &&
           !(section->header.sh_flags & SHF_EXECINSTR) && !linked_is_device_section(section) &&
           !text_starts_with(section->name, ".eh_frame") &&
           !text_equal(section->name, SUPERSEDED_SECTION);
}

Addresses linked_pointers_into(Arena *arena, const Linked *file, uint64_t start, uint64_t size) {
    Addresses found = {0};
    vec_each (word, &file->words)
        if (resolve(file, word->pointer) - start < size)
            vec_push(arena, &found, word->address);
    vec_each (section, &file->elf.sections) {
        if (file->is_position_independent || !linked_holds_data(section))
            continue;
        Reader words = {.bytes = section->bytes};
        uint64_t base = section->header.sh_addr;
        for (uint64_t at = -base % WORD_SIZE; at < section->bytes.size; at += WORD_SIZE)
            if (read_u64(&words, at) - start < size && !linked_relocated_word(file, base + at))
                vec_push(arena, &found, base + at);
    }
    return found;
}

void linked_walk_code(const Linked *file, const MappedFile *source, CodeVisitor *visit,
                      void *context) {
    const size_t piece_size = 4 << 20;
    vec_each (section, &file->elf.sections) {
        Bytes code = section->header.sh_flags & SHF_EXECINSTR ? section->bytes : (Bytes){0};
        for (size_t at = 0; at < code.size; at += piece_size) {
            Bytes piece = {code.data + at,
                           code.size - at < piece_size ? code.size - at : piece_size};
            visit(context, section, at, at + piece.size);
            file_forget(source, piece);
        }
    }
}

const ElfSymbol *linked_definition(const Linked *file, const char *name) {
    const ElfSymbols *tables[] = {&file->dynamic_symbols, &file->symbols};
    const ElfSymbol *found = NULL;
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        vec_each (symbol, tables[i])
            if (symbol->section && (!found || !linked_is_loaded(found->section)) &&
                text_equal(symbol->name, name))
                found = symbol;
    return found;
}

uint32_t linked_dynamic_symbol(const Linked *file, const char *name) {
    const ElfSymbol *symbol = map_get(&file->dynamic_by_name, name);
    return symbol ? (uint32_t)(symbol - file->dynamic_symbols.items) : 0;
}

bool linked_is_device_section(const ElfSection *section) {
    return fatbin_is_section(section->name) || offload_is_section(section->name);
}
