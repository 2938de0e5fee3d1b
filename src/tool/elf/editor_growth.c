// Lets a section grow where it lies, into addresses that nothing has. An earlier cut leaves such a
// gap, so a file that is shrunk and grown by turns gains no segments.
#include "elf/editor_state.h"

// What comes next after a section, in memory and in the file.
typedef struct {
    uint64_t address, offset;
    const Elf64_Phdr *load; // the next one; or null
} Neighbour;

static void lower_to(uint64_t *limit, uint64_t value, uint64_t floor) {
    if (value >= floor && value < *limit)
        *limit = value;
}

static Neighbour find_neighbour(const Editor *editor, const ElfSection *section) {
    const Elf64_Ehdr *header = &editor->file->elf.header;
    uint64_t end = section->header.sh_addr + section->bytes.size,
             file_end = section->header.sh_offset + section->bytes.size;
    Neighbour next = {UINT64_MAX, .offset = editor->source->bytes.size};
    lower_to(&next.offset, header->e_shoff, file_end);
    lower_to(&next.offset, header->e_phoff, file_end);
    vec_each (other, &editor->file->elf.sections) {
        if (other->header.sh_flags & SHF_ALLOC)
            lower_to(&next.address, other->header.sh_addr, end);
        if (other->bytes.size)
            lower_to(&next.offset, other->header.sh_offset, file_end);
    }
    vec_each (segment, &editor->segments) {
        if (segment->p_filesz)
            lower_to(&next.offset, segment->p_offset, file_end);
        if (segment->p_type == PT_LOAD && segment->p_vaddr >= end && !next.load)
            next.load = segment;
    }
    lower_to(&next.address, next.load ? next.load->p_vaddr : UINT64_MAX, end);
    lower_to(&next.address, editor->new_loads.count ? editor->new_loads.items->p_vaddr : UINT64_MAX,
             end);
    return next;
}

static bool share_a_page(const Editor *editor, uint64_t end, uint64_t next_start) {
    return align_up(end, editor->file->machine->page_size) > next_start;
}

// Two segments cannot have one page between them, unless they can become one.
static bool can_join(const Elf64_Phdr *load, const Elf64_Phdr *next, uint64_t added) {
    return next->p_vaddr - (next->p_offset + added) == load->p_vaddr - load->p_offset &&
           (next->p_flags | PF_X) == (load->p_flags | PF_X) && !(next->p_flags & ~load->p_flags);
}

bool editor_grow_section(Editor *editor, const ElfSection *section, Pieces contents) {
    const Elf64_Shdr *header = &section->header;
    const Elf64_Phdr *load = editor_load_at(editor, header->sh_offset);
    Neighbour next = find_neighbour(editor, section);
    Growth growth = {header->sh_addr, header->sh_addr + contents.size,
                     .offset = header->sh_offset + section->bytes.size};
    Bytes slack = read_slice(&(Reader){.bytes = editor->source->bytes}, growth.offset,
                             next.offset - growth.offset);
    if (contents.size > section->bytes.size + slack.size)
        growth.added = align_up(contents.size - section->bytes.size - slack.size,
                                editor_shift_unit(editor, growth.offset));
    bool ends_its_load = load->p_offset + load->p_filesz <= next.offset;
    // The bytes after the section may move back to where they were before a cut, but no further.
    bool only_undoes_cut =
        !next.load || !growth.added ||
        next.address - header->sh_addr >= section->bytes.size + slack.size + growth.added;
    if (growth.end > next.address || !only_undoes_cut || !bytes_all_zero(slack) ||
        load->p_filesz != load->p_memsz || (growth.added && !ends_its_load) ||
        (ends_its_load && next.load && share_a_page(editor, growth.end, next.load->p_vaddr) &&
         !can_join(load, next.load, growth.added)))
        return false;
    EditedSection *edited = editor_section(editor, section);
    edited->contents = contents;
    edited->is_replaced = true;
    edited->header.sh_size = contents.size;
    vec_push(editor->arena, &editor->growths, growth);
    return true;
}

static void stretch(Elf64_Phdr *load, uint64_t end) {
    if (end > load->p_vaddr + load->p_memsz)
        load->p_filesz = load->p_memsz = end - load->p_vaddr;
}

void editor_stretch_segments(Editor *editor) {
    ElfSegments segments = {0};
    size_t last_load = 0;
    bool has_grown = false; // the last load
    vec_each (segment, &editor->segments) {
        if (segment->p_type != PT_LOAD) {
            vec_push(editor->arena, &segments, *segment);
            continue;
        }
        Elf64_Phdr *previous = has_grown ? &segments.items[last_load] : NULL;
        if (previous && can_join(previous, segment, 0) &&
            share_a_page(editor, previous->p_vaddr + previous->p_memsz, segment->p_vaddr)) {
            previous->p_filesz = segment->p_vaddr + segment->p_filesz - previous->p_vaddr;
            previous->p_memsz = segment->p_vaddr + segment->p_memsz - previous->p_vaddr;
        } else {
            last_load = segments.count;
            vec_push(editor->arena, &segments, *segment);
        }
        has_grown = false;
        vec_each (growth, &editor->growths)
            if (growth->address - segment->p_vaddr < segment->p_memsz) {
                stretch(&segments.items[last_load], growth->end);
                has_grown = true;
            }
    }
    editor->segments = segments;
}
