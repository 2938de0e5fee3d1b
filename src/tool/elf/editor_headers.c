// Makes room for more program headers, straight after the ELF header. The sections that lie there
// move to a new segment, if only the loader needs to find them. Otherwise a file with fixed
// addresses can start at a lower address.
#include "elf/editor_state.h"

enum {
    SPARE_HEADERS = 4,     // patchelf 0.14 damages some files that have no room for its own
    MOST_NEW_HEADERS = 12, // counting the spare ones
    LOWEST_ADDRESS = 0x10000,
};

Elf64_Phdr *editor_load_at(const Editor *editor, uint64_t offset) {
    vec_each (segment, &editor->segments)
        if (segment->p_type == PT_LOAD && offset - segment->p_offset < segment->p_filesz)
            return segment;
    return NULL;
}

static uint64_t end_of_headers(size_t count) {
    return sizeof(Elf64_Ehdr) + count * sizeof(Elf64_Phdr);
}

bool editor_is_in_the_way(const Editor *editor, const ElfSection *section) {
    return editor->file->is_position_independent &&
           section->header.sh_offset <
               end_of_headers(editor->file->segments.count + MOST_NEW_HEADERS);
}

static bool lies_before(const EditedSection *section, uint64_t end) {
    return section->original && section->original->bytes.size && !section->is_appended &&
           section->header.sh_offset < end;
}

// A section can move if only program headers and dynamic tags give its address.
static bool is_movable(const Editor *editor, const ElfSection *section) {
    if (!linked_is_loaded(section) ||
        editor_load_at(editor, section->header.sh_offset) != editor_load_at(editor, 0))
        return false;
    switch (section->header.sh_type) {
    case SHT_RELA: // a static program's own code names its table
        return editor->file->dynamic != NULL;
    case SHT_NOTE:
    case SHT_HASH:
    case SHT_GNU_HASH:
    case SHT_DYNSYM:
    case SHT_STRTAB:
    case SHT_GNU_versym:
    case SHT_GNU_verdef:
    case SHT_GNU_verneed:
    case SHT_RELR:
        return true;
    default:
        return text_equal(section->name, ".interp");
    }
}

static bool describes_sections(const Elf64_Phdr *segment) {
    return segment->p_type == PT_NOTE || segment->p_type == PT_INTERP ||
           segment->p_type == PT_GNU_PROPERTY;
}

// Extends the range that must be vacated, because a segment of notes can only move whole.
static uint64_t end_of_eviction(const Editor *editor, uint64_t end) {
    vec_each (segment, &editor->segments)
        if (describes_sections(segment) && segment->p_offset < end &&
            segment->p_offset + segment->p_filesz > end)
            end = segment->p_offset + segment->p_filesz;
    return end;
}

static const EditedSection *find_obstacle(const Editor *editor, uint64_t end, bool may_move) {
    vec_each (section, &editor->sections)
        if (lies_before(section, end) && !(may_move && is_movable(editor, section->original)))
            return section;
    return NULL;
}

static void evict(Editor *editor, const ElfSection *section) {
    editor_move_table(editor, section,
                      pieces_of(editor->arena, piece_of_file(editor->source, section->bytes)));
    const Elf64_Shdr *moved = &editor_section(editor, section)->header;
    for (size_t i = 0; i < editor->segments.count; i++) {
        Elf64_Phdr *segment = &editor->segments.items[i];
        uint64_t offset = section->header.sh_offset - segment->p_offset;
        if (!describes_sections(segment) || offset >= editor->file->segments.items[i].p_filesz)
            continue;
        if (offset == 0)
            segment->p_vaddr = segment->p_paddr = moved->sh_addr;
        segment->p_filesz = segment->p_memsz = moved->sh_addr + moved->sh_size - segment->p_vaddr;
    }
}

// Moves the sections in the order of their offsets. After patchelf, that may differ from the order
// of their headers.
static void evict_all(Editor *editor, uint64_t end) {
    while (true) {
        const ElfSection *first = NULL;
        vec_each (section, &editor->sections)
            if (lies_before(section, end) &&
                (!first || section->header.sh_offset < first->header.sh_offset))
                first = section->original;
        if (!first)
            return;
        evict(editor, first);
    }
}

// With fixed addresses, the first segment can start lower instead.
static bool grow_downwards(Editor *editor, uint64_t end) {
    uint64_t alignment = editor->file->machine->page_size;
    vec_each (segment, &editor->segments)
        if (segment->p_type == PT_LOAD && segment->p_align > alignment)
            alignment = segment->p_align;
    if (editor->file->is_position_independent ||
        editor_load_at(editor, 0)->p_vaddr < LOWEST_ADDRESS + align_up(end, alignment))
        return false;
    editor->prefix = align_up(end, alignment);
    return true;
}

bool editor_make_room_for_headers(Editor *editor, Diag *diag) {
    size_t count = editor->segments.count + editor->new_loads.count + editor->new_notes.count +
                   editor_plan_cuts(editor);
    uint64_t end = end_of_headers(count);
    if (find_obstacle(editor, end, false)) {
        count++; // for the segment that takes what moves
        end = end_of_eviction(editor, end_of_headers(count + SPARE_HEADERS));
        if (find_obstacle(editor, end, true) && grow_downwards(editor, end))
            return true;
        if (find_obstacle(editor, end, true))
            end = end_of_eviction(editor, end_of_headers(count));
    }
    const EditedSection *obstacle = find_obstacle(editor, end, true);
    if (obstacle)
        return fail(diag,
                    "there is no room for more program headers, as %s follows them and cannot "
                    "move; link it again, through fatweld or with -z separate-code",
                    obstacle->name);
    evict_all(editor, end);
    Elf64_Phdr *first = editor_load_at(editor, 0);
    if (first->p_filesz < end)
        first->p_filesz = first->p_memsz = end;
    return true;
}
