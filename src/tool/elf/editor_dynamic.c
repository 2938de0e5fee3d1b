// Edits the loader's tables. Setting a pointer changes or adds a dynamic relocation. Importing a
// name adds a dynamic symbol, which renumbers the symbols after it, so the hash tables and the
// relocations are then rewritten to match.
#include "elf/editor_state.h"

#include <string.h>

// Both hash tables are arrays of 32-bit words, with these at the front.
enum {
    SYSV_BUCKET_COUNT = 0,
    SYSV_CHAIN_COUNT = 1,
    SYSV_HEADER_WORDS = 2,
    GNU_BUCKET_COUNT = 0,
    GNU_FIRST_HASHED = 1,
    GNU_FILTER_SIZE = 2, // in 64-bit words
    GNU_HEADER_WORDS = 4,
};

void editor_set_tag(Editor *editor, int64_t tag, uint64_t value) {
    Reader tags = {.bytes = buffer_bytes(&editor->dynamic_tags)};
    for (size_t at = 0; read_slice(&tags, at, sizeof(Elf64_Dyn)).size; at += sizeof(Elf64_Dyn))
        if (read_u64(&tags, at) == (uint64_t)tag)
            buffer_overwrite(&editor->dynamic_tags, at + offsetof(Elf64_Dyn, d_un), &value,
                             sizeof value);
}

static Elf64_Rela record_for(const Editor *editor, uint64_t address, Pointer pointer) {
    const Machine *machine = editor->file->machine;
    uint32_t type = pointer.symbol ? machine->relocations.word : machine->relocations.relative;
    return (Elf64_Rela){address, ELF64_R_INFO(pointer.symbol, type), (int64_t)pointer.offset};
}

static void replace_record(Editor *editor, const RelocatedWord *word, Elf64_Rela record) {
    editor_patch_section(editor, elf_section_at(&editor->file->elf, word->table),
                         word->record * sizeof record, &record, sizeof record);
}

void editor_set_pointer(Editor *editor, uint64_t address, Pointer pointer) {
    const RelocatedWord *word = linked_relocated_word(editor->file, address);
    Elf64_Rela record = record_for(editor, address, pointer);
    uint64_t stored = pointer.symbol ? 0 : pointer.offset;
    editor_patch(editor, address, &stored, sizeof stored);
    if (word && word->table) {
        replace_record(editor, word, record);
        editor->relocations_change_kind |= word->type != ELF64_R_TYPE(record.r_info);
    } else if (pointer.symbol || (!word && editor->file->is_position_independent)) {
        vec_push(editor->arena, &editor->new_relocations, record);
    }
}

void editor_set_resolver(Editor *editor, const RelocatedWord *word, uint64_t resolver) {
    Elf64_Rela record = {word->address, editor->file->machine->relocations.resolved,
                         (int64_t)resolver};
    replace_record(editor, word, record);
}

uint32_t editor_import(Editor *editor, const char *name, bool is_weak) {
    uint32_t number = linked_dynamic_symbol(editor->file, name);
    if (number)
        return number;
    number = (uint32_t)editor->file->dynamic_symbols.count;
    vec_each (import, &editor->imports) {
        if (text_equal(import->name, name))
            return number;
        number++;
    }
    vec_push(editor->arena, &editor->imports, (Import){name, is_weak});
    return number;
}

// The GNU hash table covers the last symbols, so imports go in before those.
typedef struct {
    uint32_t first, count, old_count;
} Insertion;

static uint32_t renumber(Insertion insertion, uint32_t symbol) {
    bool is_import = symbol >= insertion.old_count;
    if (is_import)
        return insertion.first + (symbol - insertion.old_count);
    return symbol >= insertion.first ? symbol + insertion.count : symbol;
}

static Pieces in_memory(Editor *editor, const Buffer *buffer) {
    return pieces_of(editor->arena, piece_of_memory(buffer_bytes(buffer)));
}

static Buffer with_inserted(Editor *editor, Bytes old, size_t offset, Bytes added) {
    Reader reader = {.bytes = old};
    Buffer result = {.arena = editor->arena};
    buffer_add_bytes(&result, read_slice(&reader, 0, offset));
    buffer_add_bytes(&result, added);
    buffer_add_bytes(&result, read_rest(&reader, offset));
    return result;
}

static uint32_t hash_word(Bytes table, size_t index) {
    return read_u32(&(Reader){.bytes = table}, index * sizeof(uint32_t));
}

static void renumber_hash_words(Buffer *table, size_t first, size_t end, Insertion insertion) {
    for (size_t i = first; i < end && i < table->size / sizeof(uint32_t); i++) {
        uint32_t symbol = renumber(insertion, hash_word(buffer_bytes(table), i));
        buffer_overwrite(table, i * sizeof symbol, &symbol, sizeof symbol);
    }
}

static size_t first_gnu_bucket(const ElfSection *section) {
    return GNU_HEADER_WORDS + 2 * (size_t)hash_word(section->bytes, GNU_FILTER_SIZE);
}

static bool is_empty_gnu_hash(const ElfSection *section) {
    return bytes_all_zero(read_rest(&(Reader){.bytes = section->bytes},
                                    first_gnu_bucket(section) * sizeof(uint32_t)));
}

static void update_gnu_hash(Editor *editor, const ElfSection *section, Insertion insertion) {
    Buffer table = editor_take_bytes(editor, section);
    size_t buckets = first_gnu_bucket(section);
    renumber_hash_words(&table, buckets, buckets + hash_word(section->bytes, GNU_BUCKET_COUNT),
                        insertion);
    uint32_t first_hashed = insertion.first + insertion.count;
    buffer_overwrite(&table, GNU_FIRST_HASHED * sizeof first_hashed, &first_hashed,
                     sizeof first_hashed);
    editor_patch_section(editor, section, 0, table.data, table.size);
}

// Nothing looks an undefined symbol up, so the imports join no chain.
static void update_sysv_hash(Editor *editor, const ElfSection *section, Insertion insertion) {
    Buffer zeros = {.arena = editor->arena};
    buffer_add_zeros(&zeros, insertion.count * sizeof(uint32_t));
    size_t chains = SYSV_HEADER_WORDS + (size_t)hash_word(section->bytes, SYSV_BUCKET_COUNT);
    Buffer table =
        with_inserted(editor, section->bytes, (chains + insertion.first) * sizeof(uint32_t),
                      buffer_bytes(&zeros));
    renumber_hash_words(&table, SYSV_HEADER_WORDS, SIZE_MAX, insertion);
    uint32_t count = insertion.old_count + insertion.count;
    buffer_overwrite(&table, SYSV_CHAIN_COUNT * sizeof count, &count, sizeof count);
    editor_move_table(editor, section, in_memory(editor, &table));
}

static void insert_symbols(Editor *editor, const ElfSection *symbols, const ElfSection *names,
                           Insertion insertion) {
    Buffer added = {.arena = editor->arena}, added_names = added, added_versions = added;
    vec_each (import, &editor->imports) {
        Elf64_Sym symbol = {
            .st_name =
                (uint32_t)(names->bytes.size + buffer_add_c_string(&added_names, import->name)),
            .st_info = (uint8_t)ELF64_ST_INFO(import->is_weak ? STB_WEAK : STB_GLOBAL, STT_NOTYPE)};
        buffer_add(&added, &symbol, sizeof symbol);
        buffer_add(&added_versions, &(Elf64_Versym){VER_NDX_GLOBAL}, sizeof(Elf64_Versym));
    }
    Buffer table = editor_take_bytes(editor, symbols);
    table = with_inserted(editor, buffer_bytes(&table), insertion.first * sizeof(Elf64_Sym),
                          buffer_bytes(&added));
    editor_move_table(editor, symbols, in_memory(editor, &table));

    Pieces strings = pieces_of(editor->arena, piece_of_file(editor->source, names->bytes));
    pieces_add(editor->arena, &strings, piece_of_memory(buffer_bytes(&added_names)));
    editor_move_table(editor, names, strings);
    editor_set_tag(editor, DT_STRSZ, strings.size);

    const ElfSection *versions = elf_section_of_type(&editor->file->elf, SHT_GNU_versym);
    if (!versions)
        return;
    table = with_inserted(editor, versions->bytes, insertion.first * sizeof(Elf64_Versym),
                          buffer_bytes(&added_versions));
    editor_move_table(editor, versions, in_memory(editor, &table));
}

static bool is_whole_table(const ElfSection *section, size_t least_size) {
    return !section || (linked_is_loaded(section) && section->bytes.size >= least_size);
}

static bool add_imports(Editor *editor, Insertion *insertion, Diag *diag) {
    const ElfFile *elf = &editor->file->elf;
    const ElfSection *symbols = elf_section_of_type(elf, SHT_DYNSYM),
                     *names = symbols ? elf_section_at(elf, symbols->header.sh_link) : NULL,
                     *gnu_hash = elf_section_of_type(elf, SHT_GNU_HASH),
                     *sysv_hash = elf_section_of_type(elf, SHT_HASH);
    // Where the GNU hash table covers no symbol, GNU ld gives it an arbitrary first symbol.
    if (gnu_hash && is_empty_gnu_hash(gnu_hash))
        gnu_hash = NULL;
    if (gnu_hash)
        insertion->first = hash_word(gnu_hash->bytes, GNU_FIRST_HASHED);
    if (!names || names->header.sh_type != SHT_STRTAB || !insertion->first ||
        insertion->first > insertion->old_count || !is_whole_table(symbols, 1) ||
        !is_whole_table(names, 1) ||
        !is_whole_table(gnu_hash, GNU_HEADER_WORDS * sizeof(uint32_t)) ||
        !is_whole_table(elf_section_of_type(elf, SHT_GNU_versym),
                        insertion->old_count * sizeof(Elf64_Versym)) ||
        !is_whole_table(sysv_hash,
                        sysv_hash
                            ? sizeof(uint32_t) * (SYSV_HEADER_WORDS + (size_t)insertion->old_count +
                                                  hash_word(sysv_hash->bytes, SYSV_BUCKET_COUNT))
                            : 0))
        return fail(diag, "damaged ELF file: its dynamic symbol tables disagree; rebuild it");
    insert_symbols(editor, symbols, names, *insertion);
    if (gnu_hash)
        update_gnu_hash(editor, gnu_hash, *insertion);
    if (sysv_hash)
        update_sysv_hash(editor, sysv_hash, *insertion);
    return true;
}

static void copy_records(Bytes records, Insertion insertion, uint32_t relative_type,
                         Buffer *relative, Buffer *others) {
    Reader reader = {.bytes = records};
    for (size_t at = 0; at < records.size; at += sizeof(Elf64_Rela)) {
        Elf64_Rela record;
        read_into(&reader, at, &record, sizeof record);
        uint32_t symbol = (uint32_t)ELF64_R_SYM(record.r_info),
                 type = (uint32_t)ELF64_R_TYPE(record.r_info);
        record.r_info = ELF64_R_INFO(symbol ? renumber(insertion, symbol) : 0, type);
        buffer_add(type == relative_type ? relative : others, &record, sizeof record);
    }
}

// Relative records lead the main table, and DT_RELACOUNT counts them.
static void rewrite_relocations(Editor *editor, const ElfSection *table, bool is_main,
                                Insertion insertion) {
    uint32_t relative_type = editor->file->machine->relocations.relative;
    Buffer old = editor_take_bytes(editor, table), records = {.arena = editor->arena},
           others = records;
    copy_records(buffer_bytes(&old), insertion, relative_type, &records,
                 is_main ? &others : &records);
    if (is_main) {
        copy_records((Bytes){(const uint8_t *)editor->new_relocations.items,
                             editor->new_relocations.count * sizeof(Elf64_Rela)},
                     insertion, relative_type, &records, &others);
        editor_set_tag(editor, DT_RELACOUNT, records.size / sizeof(Elf64_Rela));
        buffer_add_bytes(&records, buffer_bytes(&others));
        editor_set_tag(editor, DT_RELASZ, records.size);
    }
    if (records.size == old.size)
        editor_patch_section(editor, table, 0, records.data, records.size);
    else
        editor_move_table(editor, table, in_memory(editor, &records));
}

bool editor_finish_dynamic(Editor *editor, Diag *diag) {
    const Linked *file = editor->file;
    uint32_t old_count = (uint32_t)file->dynamic_symbols.count;
    Insertion insertion = {old_count, (uint32_t)editor->imports.count, old_count};
    if (!editor->new_relocations.count && !editor->relocations_change_kind && !insertion.count)
        return true;
    const ElfSection *main_table = linked_section_at(file, linked_tag(file, DT_RELA));
    if (!main_table || main_table->header.sh_type != SHT_RELA ||
        main_table->bytes.size != linked_tag(file, DT_RELASZ))
        return fail(diag, "it has no .rela.dyn section of the usual form, to which relocations "
                          "could be added; link it through fatweld instead");
    if (insertion.count && !add_imports(editor, &insertion, diag))
        return false;
    vec_each (table, &file->elf.sections)
        if (table->header.sh_type == SHT_RELA && linked_is_loaded(table))
            rewrite_relocations(editor, table, table == main_table, insertion);
    return true;
}
