// GNU strip builds a file anew from its sections, and gets the segments wrong where patchelf has
// added one. Here the segments are never rebuilt. They are copied as they lie, and the sections
// that no segment holds are either dropped or written again after them.
//
// patchelf and fatweld's own editor add segments after the debug sections. Such a segment moves up
// in the file by a multiple of its alignment, so the loader maps the same bytes at the same
// address.
#include "elf/strip.h"

#include <fnmatch.h>
#include <unistd.h>

// A part of the input that is copied whole.
typedef struct {
    uint64_t start, end;
    uint64_t shift; // towards the file's start
} Block;

typedef VEC(Block) Blocks;

struct Stripping {
    Arena *arena;
    const Linked *file;
    const MappedFile *source;
    uint32_t *numbers; // each section's new one; 0 if it is dropped
    Blocks blocks;
    Pieces contents;
    Elf64_Ehdr header;
};

static bool is_allocated(const ElfSection *section) {
    return section->header.sh_flags & SHF_ALLOC;
}

static bool is_dropped(const ElfFile *elf, StripRequest request, const ElfSection *section) {
    const ElfSection *symbols = elf_section_of_type(elf, SHT_SYMTAB);
    size_t index = elf_section_index(elf, section);
    if (is_allocated(section) || !index || index == elf->names_index)
        return false;
    if (section == request.other || !request.drops_symbols)
        return section == request.other;
    // What refers to the symbols is useless without them, as are the relocations of --emit-relocs.
    bool goes_with_symbols = symbols && !is_allocated(symbols) &&
                             (section == symbols || index == symbols->header.sh_link ||
                              section->header.sh_link == elf_section_index(elf, symbols));
    return goes_with_symbols ||
           fnmatch(".@(?(z)debug*|gdb_index|stab?(str))", section->name, FNM_EXTMATCH) == 0;
}

// Returns whether any is dropped.
static bool number_sections(Stripping *stripping, StripRequest request) {
    const ElfFile *elf = &stripping->file->elf;
    stripping->numbers = arena_array(stripping->arena, uint32_t, elf->sections.count);
    uint32_t next = 0;
    for (size_t i = 0; i < elf->sections.count; i++)
        if (!is_dropped(elf, request, &elf->sections.items[i]))
            stripping->numbers[i] = next++;
    return next < elf->sections.count;
}

static int compare_blocks(const void *left, const void *right) {
    return ORDER(((const Block *)left)->start, ((const Block *)right)->start);
}

static Blocks list_loaded_parts(Arena *arena, const Linked *file) {
    const Elf64_Ehdr *header = &file->elf.header;
    Blocks parts = {0};
    vec_push(arena, &parts, (Block){.end = sizeof *header});
    if (file->segments.count)
        vec_push(arena, &parts,
                 (Block){header->e_phoff,
                         .end = header->e_phoff + file->segments.count * sizeof(Elf64_Phdr)});
    vec_each (segment, &file->segments)
        if (segment->p_filesz)
            vec_push(arena, &parts,
                     (Block){segment->p_offset, .end = segment->p_offset + segment->p_filesz});
    vec_each (section, &file->elf.sections)
        if (linked_is_loaded(section))
            vec_push(arena, &parts,
                     (Block){section->header.sh_offset,
                             .end = section->header.sh_offset + section->bytes.size});
    vec_sort(&parts, compare_blocks);
    return parts;
}

static bool has_unloaded_section(const ElfFile *elf, uint64_t start, uint64_t end) {
    vec_each (section, &elf->sections)
        if (section->bytes.size && section->header.sh_offset >= start &&
            section->header.sh_offset < end)
            return true;
    return false;
}

static void find_blocks(Stripping *stripping) {
    const Linked *file = stripping->file;
    uint64_t unit = file->machine->page_size;
    vec_each (segment, &file->segments)
        unit = segment->p_type == PT_LOAD && segment->p_align > unit ? segment->p_align : unit;
    // Before Linux 5.18, a program's headers were taken to lie as far from its start in memory as
    // they do in the file.
    bool is_program = !file->is_library;
    vec_each (segment, &file->segments)
        is_program |= segment->p_type == PT_INTERP;
    uint64_t fixed_end = is_program ? file->elf.header.e_phoff : 0;
    Blocks parts = list_loaded_parts(stripping->arena, file), *blocks = &stripping->blocks;
    vec_push(stripping->arena, blocks, parts.items[0]);
    vec_each (part, &parts) {
        Block *last = vec_last(blocks);
        if (!has_unloaded_section(&file->elf, last->end, part->start)) {
            last->end = part->end > last->end ? part->end : last->end;
            continue;
        }
        part->shift =
            last->shift + (part->start > fixed_end ? (part->start - last->end) / unit * unit : 0);
        vec_push(stripping->arena, blocks, *part);
    }
}

static uint64_t new_offset(const Stripping *stripping, uint64_t offset) {
    uint64_t shift = 0;
    vec_each (block, &stripping->blocks)
        shift = block->start <= offset ? block->shift : shift;
    return offset - shift;
}

static uint32_t new_number(const Stripping *stripping, uint64_t number) {
    return number < stripping->file->elf.sections.count ? stripping->numbers[number] : 0;
}

// Returns the offset at which the piece starts.
static uint64_t append(Stripping *stripping, Piece piece, uint64_t alignment) {
    Pieces *contents = &stripping->contents;
    pieces_add(stripping->arena, contents,
               piece_of_zeros(align_up(contents->size, alignment) - contents->size));
    return pieces_add(stripping->arena, contents, piece);
}

static Elf64_Shdr place_section(Stripping *stripping, const ElfSection *section) {
    Elf64_Shdr header = section->header;
    uint64_t alignment = header.sh_addralign, page = stripping->file->machine->page_size;
    if (is_allocated(section))
        header.sh_offset = new_offset(stripping, header.sh_offset);
    else if (header.sh_type != SHT_NULL)
        header.sh_offset = append(stripping, piece_of_file(stripping->source, section->bytes),
                                  alignment && alignment <= page ? alignment : 1);
    header.sh_link = new_number(stripping, header.sh_link);
    if ((header.sh_flags & SHF_INFO_LINK) || header.sh_type == SHT_RELA)
        header.sh_info = new_number(stripping, header.sh_info);
    return header;
}

static void lay_out(Stripping *stripping) {
    const ElfFile *elf = &stripping->file->elf;
    Reader input = {.bytes = elf->bytes};
    vec_each (block, &stripping->blocks) {
        append(stripping, piece_of_zeros(block->start - block->shift - stripping->contents.size),
               1);
        append(stripping,
               piece_of_file(stripping->source,
                             read_slice(&input, block->start, block->end - block->start)),
               1);
    }
    Buffer table = {.arena = stripping->arena};
    for (size_t i = 0; i < elf->sections.count; i++) {
        if (i && !stripping->numbers[i])
            continue;
        Elf64_Shdr header = place_section(stripping, &elf->sections.items[i]);
        buffer_add(&table, &header, sizeof header);
    }
    Elf64_Ehdr *header = &stripping->header;
    header->e_phoff = new_offset(stripping, header->e_phoff);
    header->e_shoff = append(stripping, piece_of_memory(buffer_bytes(&table)), sizeof(uint64_t));
    header->e_shnum = (uint16_t)(table.size / sizeof(Elf64_Shdr));
    header->e_shstrndx = (uint16_t)new_number(stripping, elf->names_index);
}

static const char *find_obstacle(const Stripping *stripping) {
    const ElfFile *elf = &stripping->file->elf;
    uint64_t loaded_end = vec_last(&stripping->blocks)->end, end = elf_extent(elf).size;
    if (loaded_end > elf->bytes.size)
        return "its segments are cut off";
    if (elf->sections.count >= SHN_LORESERVE)
        return "it has too many sections";
    // A signature, or an archive that the program reads from its own end.
    return bytes_all_zero(
               read_rest(&(Reader){.bytes = elf->bytes}, end > loaded_end ? end : loaded_end))
               ? NULL
               : "other data follows its last section";
}

Stripping *strip_plan(Arena *arena, const Linked *file, const MappedFile *source,
                      StripRequest request, const char **obstacle) {
    *obstacle = NULL;
    Stripping *stripping = arena_new(arena, Stripping);
    *stripping = (Stripping){arena, file, source, .header = file->elf.header};
    if (!number_sections(stripping, request))
        return NULL;
    find_blocks(stripping);
    *obstacle = find_obstacle(stripping);
    if (*obstacle)
        return NULL;
    lay_out(stripping);
    return stripping->contents.size < source->bytes.size ? stripping : NULL;
}

static bool overwrite(int fd, uint64_t offset, const void *data, size_t size) {
    return piece_write(piece_of_memory((Bytes){data, size}), fd, offset);
}

// Numbers change only where an editor has put loaded sections after the dropped ones.
static bool renumber_dynamic_symbols(const Stripping *stripping, int fd) {
    const ElfFile *elf = &stripping->file->elf;
    const ElfSymbols *symbols = &stripping->file->dynamic_symbols;
    const ElfSection *table = elf_section_of_type(elf, SHT_DYNSYM);
    for (size_t i = 0; i < symbols->count && is_allocated(table); i++) {
        Elf64_Sym symbol = symbols->items[i].raw;
        uint32_t number = new_number(stripping, symbol.st_shndx);
        if (!number || number == symbol.st_shndx) // 0 would make it undefined
            continue;
        symbol.st_shndx = (uint16_t)number;
        if (!overwrite(fd, new_offset(stripping, table->header.sh_offset) + i * sizeof symbol,
                       &symbol, sizeof symbol))
            return false;
    }
    return true;
}

bool strip_write(const Stripping *stripping, int fd) {
    bool is_written = ftruncate(fd, (off_t)stripping->contents.size) == 0 &&
                      pieces_write(&stripping->contents, fd, 0) &&
                      overwrite(fd, 0, &stripping->header, sizeof stripping->header);
    uint64_t at = stripping->header.e_phoff;
    vec_each (old, &stripping->file->segments) {
        Elf64_Phdr segment = *old;
        segment.p_offset = new_offset(stripping, segment.p_offset);
        is_written = is_written && overwrite(fd, at, &segment, sizeof segment);
        at += sizeof segment;
    }
    return is_written && renumber_dynamic_symbols(stripping, fd);
}
