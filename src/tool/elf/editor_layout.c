// Gives everything its offset in the new file, and writes that.
//
// The input comes first, without what is cut out of it. Then come the new segments, the section
// names and the section headers.
#include "elf/editor_state.h"

#include <unistd.h>

static int compare_holes(const void *left, const void *right) {
    return ORDER(((const Hole *)left)->offset, ((const Hole *)right)->offset);
}

// What follows a cut keeps the alignment that its sections ask for, and code also keeps its
// segment's, for the sake of huge pages.
uint64_t editor_shift_unit(const Editor *editor, uint64_t offset) {
    uint64_t unit = editor->file->machine->page_size;
    vec_each (section, &editor->file->elf.sections) {
        if (!linked_is_loaded(section) || section->header.sh_offset < offset)
            continue;
        uint64_t alignment = section->header.sh_flags & SHF_EXECINSTR
                                 ? editor_load_at(editor, section->header.sh_offset)->p_align
                                 : section->header.sh_addralign;
        unit = alignment > unit ? alignment : unit;
    }
    return unit;
}

static bool may_cut(const Editor *editor, const Hole *hole) {
    vec_each (segment, &editor->segments)
        if (segment->p_type != PT_LOAD && segment->p_offset < hole->offset + hole->size &&
            hole->offset < segment->p_offset + segment->p_filesz)
            return false;
    return hole->may_cut;
}

// Whether the hole ends where PT_INTERP or a note starts, and so needs a PAD_SECTION. That matters
// only if its program header comes before the loaded segment's.
static bool ends_at_inner_segment(const Editor *editor, const Hole *hole) {
    uint64_t end = hole->offset + hole->size;
    const Elf64_Phdr *load = editor_load_at(editor, hole->offset);
    for (const Elf64_Phdr *segment = editor->segments.items; segment < load; segment++)
        if (segment->p_type != PT_LOAD && segment->p_offset == end)
            return editor_load_at(editor, end) == load;
    return false;
}

static void end_with_pad(Editor *editor, Hole *hole) {
    const uint64_t size = 16; // which leaves the segment as well aligned as what follows
    hole->size -= size;
    uint64_t offset = hole->offset + hole->size;
    const Elf64_Phdr *load = editor_load_at(editor, offset);
    Elf64_Shdr header = {.sh_type = SHT_PROGBITS,
                         .sh_flags = SHF_ALLOC | (load->p_flags & PF_W ? SHF_WRITE : 0),
                         .sh_addr = load->p_vaddr + offset - load->p_offset,
                         .sh_offset = offset,
                         .sh_size = size,
                         .sh_addralign = 1};
    vec_push(editor->arena, &editor->sections,
             (EditedSection){PAD_SECTION, header,
                             .contents = pieces_of(editor->arena, piece_of_zeros(size))});
}

size_t editor_plan_cuts(Editor *editor) {
    size_t count = 0;
    vec_each (hole, &editor->holes) {
        uint64_t unit = editor_shift_unit(editor, hole->offset);
        if (hole->may_cut && hole->size >= unit && ends_at_inner_segment(editor, hole))
            end_with_pad(editor, hole);
        // The program headers may come to need the start of the file.
        uint64_t spared = hole->offset < unit ? unit - hole->offset : 0;
        if (may_cut(editor, hole) && hole->size > spared)
            hole->cut = (hole->size - spared) / unit * unit;
        count += hole->cut != 0;
    }
    return count;
}

static uint64_t new_offset(const Editor *editor, uint64_t offset) {
    uint64_t result = editor->prefix + offset;
    vec_each (hole, &editor->holes)
        if (offset >= hole->offset + hole->size)
            result -= hole->cut;
    vec_each (growth, &editor->growths)
        if (offset >= growth->offset)
            result += growth->added;
    return result;
}

static uint64_t flags_of_sections_in(const Editor *editor, const Elf64_Phdr *load) {
    uint64_t flags = 0;
    vec_each (section, &editor->sections)
        if (section->header.sh_addr - load->p_vaddr < load->p_memsz &&
            (section->header.sh_flags & SHF_ALLOC))
            flags |= section->header.sh_flags;
    return flags;
}

// Adds one part of a segment that was split. It stays executable only if it holds code, and is
// dropped if it holds nothing.
static void add_part(Editor *editor, ElfSegments *segments, Elf64_Phdr part) {
    uint64_t flags = flags_of_sections_in(editor, &part);
    if (!(flags & SHF_EXECINSTR))
        part.p_flags &= ~(uint32_t)PF_X;
    if (flags || part.p_offset == 0)
        vec_push(editor->arena, segments, part);
}

static void add_split_load(Editor *editor, ElfSegments *segments, Elf64_Phdr rest) {
    bool is_split = false;
    vec_each (hole, &editor->holes) {
        if (!hole->cut || hole->offset - rest.p_offset >= rest.p_filesz)
            continue;
        Elf64_Phdr before = rest;
        uint64_t skipped = hole->offset + hole->size - rest.p_offset;
        before.p_filesz = before.p_memsz =
            rest.p_offset ? hole->offset - rest.p_offset : skipped - hole->cut;
        add_part(editor, segments, before);
        rest.p_offset += skipped, rest.p_vaddr += skipped, rest.p_paddr += skipped;
        rest.p_filesz -= skipped, rest.p_memsz -= skipped;
        is_split = true;
    }
    if (is_split)
        add_part(editor, segments, rest);
    else
        vec_push(editor->arena, segments, rest);
}

static bool is_dropped_from_end(const Editor *editor, uint64_t offset, uint64_t size) {
    return offset + size <= editor->input_end &&
           editor->input_end - offset - size < sizeof(uint64_t) && !editor_load_at(editor, offset);
}

// The old section headers and their names are left out if they end the file.
static void find_input_end(Editor *editor) {
    const ElfFile *elf = &editor->file->elf;
    const Elf64_Shdr *names = &elf->sections.items[elf->names_index].header;
    editor->input_end = elf->bytes.size;
    if (is_dropped_from_end(editor, elf->header.e_shoff, elf->sections.count * sizeof(Elf64_Shdr)))
        editor->input_end = elf->header.e_shoff;
    if (is_dropped_from_end(editor, names->sh_offset, names->sh_size))
        editor->input_end = names->sh_offset;
    vec_each (section, &elf->sections)
        if (&section->header != names && section->bytes.size &&
            section->header.sh_offset + section->bytes.size > editor->input_end)
            editor->input_end = elf->bytes.size;
}

// False if the address is in no new segment.
static bool find_appended_offset(const Editor *editor, uint64_t address, uint64_t *offset) {
    vec_each (load, &editor->new_loads)
        if (address - load->p_vaddr <= load->p_memsz) {
            *offset = load->p_offset + address - load->p_vaddr;
            return true;
        }
    return false;
}

static void append_new_loads(Editor *editor) {
    editor->size = new_offset(editor, editor->input_end);
    vec_each (load, &editor->new_loads) {
        load->p_offset = editor->size + (load->p_vaddr - editor->size) % load->p_align;
        editor->size = load->p_offset + load->p_filesz;
    }
}

// Another editor may have moved the program headers to a segment of their own.
static bool held_only_headers(const Editor *editor, const Elf64_Phdr *load) {
    return load->p_offset && load == editor_load_at(editor, editor->file->elf.header.e_phoff) &&
           !flags_of_sections_in(editor, load);
}

static ElfSegments list_segments(Editor *editor) {
    const Elf64_Phdr *last_load = NULL;
    vec_each (segment, &editor->segments)
        last_load = segment->p_type == PT_LOAD ? segment : last_load;
    ElfSegments segments = {0};
    vec_each (segment, &editor->segments) {
        if (segment->p_type != PT_LOAD)
            vec_push(editor->arena, &segments, *segment);
        else if (!held_only_headers(editor, segment))
            add_split_load(editor, &segments, *segment);
        for (size_t i = 0; segment == last_load && i < editor->new_loads.count; i++)
            vec_push(editor->arena, &segments, editor->new_loads.items[i]);
    }
    vec_each (segment, &editor->new_notes)
        vec_push(editor->arena, &segments, *segment);
    return segments;
}

static void lay_out_segments(Editor *editor) {
    uint64_t start = editor_load_at(editor, 0)->p_vaddr - editor->prefix;
    editor->segments = list_segments(editor);
    vec_each (segment, &editor->segments) {
        if (segment->p_type == PT_PHDR) {
            segment->p_offset = sizeof(Elf64_Ehdr);
            segment->p_vaddr = segment->p_paddr = start + sizeof(Elf64_Ehdr);
        } else if (segment->p_type == PT_LOAD && segment->p_offset == 0 && segment->p_filesz) {
            segment->p_vaddr = segment->p_paddr = start;
            segment->p_filesz += editor->prefix, segment->p_memsz += editor->prefix;
        } else if (!find_appended_offset(editor, segment->p_vaddr, &segment->p_offset) &&
                   segment->p_type != PT_GNU_STACK) {
            segment->p_offset = new_offset(editor, segment->p_offset);
            while (segment->p_type == PT_LOAD && segment->p_align &&
                   (segment->p_vaddr - segment->p_offset) % segment->p_align)
                segment->p_align /= 2;
        }
    }
    editor_stretch_segments(editor);
    vec_each (segment, &editor->segments)
        if (segment->p_type == PT_PHDR)
            segment->p_filesz = segment->p_memsz = editor->segments.count * sizeof(Elf64_Phdr);
    editor->header.e_phoff = sizeof(Elf64_Ehdr);
    editor->header.e_phnum = (uint16_t)editor->segments.count;
}

static void lay_out_sections(Editor *editor) {
    EditedSection *names = &editor->sections.items[editor->file->elf.names_index];
    Buffer added = {.arena = editor->arena};
    for (size_t i = 1; i < editor->sections.count; i++) {
        EditedSection *section = &editor->sections.items[i];
        if (!section->original || section->name != section->original->name)
            section->header.sh_name =
                (uint32_t)(names->header.sh_size + buffer_add_c_string(&added, section->name));
        if (section->is_appended)
            find_appended_offset(editor, section->header.sh_addr, &section->header.sh_offset);
        else
            section->header.sh_offset = new_offset(editor, section->header.sh_offset);
    }
    names->contents =
        pieces_of(editor->arena, piece_of_file(editor->source, names->original->bytes));
    pieces_add(editor->arena, &names->contents, piece_of_memory(buffer_bytes(&added)));
    names->header.sh_offset = editor->size;
    names->header.sh_size = names->contents.size;

    editor->header.e_shoff = align_up(editor->size + names->contents.size, sizeof(uint64_t));
    editor->header.e_shnum = (uint16_t)editor->sections.count;
    editor->size = editor->header.e_shoff + editor->sections.count * sizeof(Elf64_Shdr);
}

void editor_lay_out(Editor *editor) {
    // The old bytes of a section that was replaced where it lies are not copied either.
    vec_each (section, &editor->sections)
        if (section->is_replaced && !section->is_appended)
            vec_push(editor->arena, &editor->holes,
                     (Hole){section->header.sh_offset,
                            .size = section->header.sh_size < section->original->bytes.size
                                        ? section->header.sh_size
                                        : section->original->bytes.size});
    vec_sort(&editor->holes, compare_holes);
    find_input_end(editor);
    append_new_loads(editor);
    lay_out_segments(editor);
    lay_out_sections(editor);
}

static bool copy_input(const Editor *editor, int fd, uint64_t start, uint64_t end) {
    Reader input = {.bytes = editor->source->bytes};
    return start >= end ||
           piece_write(piece_of_file(editor->source, read_slice(&input, start, end - start)), fd,
                       new_offset(editor, start));
}

static bool write_bytes(int fd, uint64_t offset, const void *data, size_t size) {
    return piece_write(piece_of_memory((Bytes){data, size}), fd, offset);
}

bool editor_write(const Editor *editor, int fd) {
    bool is_written = ftruncate(fd, (off_t)editor->size) == 0;
    uint64_t copied = 0;
    vec_each (hole, &editor->holes) {
        is_written = is_written && copy_input(editor, fd, copied, hole->offset);
        copied = hole->offset + hole->size > copied ? hole->offset + hole->size : copied;
    }
    is_written = is_written && copy_input(editor, fd, copied, editor->input_end);

    uint64_t at = editor->header.e_shoff;
    vec_each (section, &editor->sections) {
        is_written = is_written &&
                     pieces_write(&section->contents, fd, section->header.sh_offset) &&
                     write_bytes(fd, at, &section->header, sizeof section->header);
        at += sizeof section->header;
    }
    vec_each (patch, &editor->patches)
        is_written =
            is_written &&
            piece_write(piece_of_memory(patch->bytes), fd,
                        editor->sections.items[patch->section].header.sh_offset + patch->offset);
    return is_written && write_bytes(fd, 0, &editor->header, sizeof editor->header) &&
           write_bytes(fd, editor->header.e_phoff, editor->segments.items,
                       editor->segments.count * sizeof(Elf64_Phdr));
}
