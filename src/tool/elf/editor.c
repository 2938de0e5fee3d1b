// Records edits to a linked file: sections that are added, replaced or moved, and patches to their
// bytes. Nothing is written here. When the editing ends, editor_dynamic.c rebuilds the loader's
// tables, editor_headers.c makes room for program headers, and editor_layout.c gives each part its
// place in the new file.
#include "elf/editor_state.h"

// Whether a segment maps the section where its header says. All later steps rely on that.
static bool is_mapped_as_described(const Editor *editor, const ElfSection *section) {
    const Elf64_Shdr *header = &section->header;
    const Elf64_Phdr *load = editor_load_at(editor, header->sh_offset);
    return load && header->sh_addr - load->p_vaddr == header->sh_offset - load->p_offset &&
           header->sh_offset + header->sh_size <= load->p_offset + load->p_filesz &&
           header->sh_addralign <= (load->p_align > 1 ? load->p_align : 1);
}

static bool check_layout(const Editor *editor, Diag *diag) {
    uint64_t mapped_end = 0;
    vec_each (segment, &editor->segments) {
        if (segment->p_type != PT_LOAD)
            continue;
        if (segment->p_vaddr < mapped_end || segment->p_filesz > segment->p_memsz ||
            (segment->p_filesz &&
             segment->p_offset + segment->p_filesz > editor->source->bytes.size))
            return fail(diag, "damaged ELF file: its segments overlap or are cut off; rebuild it");
        mapped_end = segment->p_vaddr + segment->p_memsz;
    }
    if (!editor_load_at(editor, 0))
        return fail(diag, "no segment maps its ELF header, so its program headers cannot grow");
    vec_each (section, &editor->file->elf.sections)
        if (linked_is_loaded(section) && !is_mapped_as_described(editor, section))
            return fail(diag, "damaged ELF file: no segment holds section %s; rebuild it",
                        section->name);
    const ElfSection *names = elf_section_at(&editor->file->elf, editor->file->elf.names_index);
    return (names && !linked_is_loaded(names) && editor->sections.count < SHN_LORESERVE / 2) ||
           fail(diag, "its section names are not in the usual form, so no section can be added");
}

Editor *editor_new(Arena *arena, const Linked *file, const MappedFile *source, Diag *diag) {
    Editor *editor = arena_new(arena, Editor);
    *editor = (Editor){arena, file, source, file->elf.header, .dynamic_tags = {.arena = arena}};
    vec_each (section, &file->elf.sections)
        vec_push(arena, &editor->sections,
                 (EditedSection){section->name, section->header, .original = section});
    vec_each (segment, &file->segments)
        vec_push(arena, &editor->segments, *segment);
    if (file->dynamic)
        buffer_add_bytes(&editor->dynamic_tags, file->dynamic->bytes);
    return check_layout(editor, diag) ? editor : NULL;
}

EditedSection *editor_section(Editor *editor, const ElfSection *section) {
    return &editor->sections.items[elf_section_index(&editor->file->elf, section)];
}

uint64_t editor_free_address(const Editor *editor) {
    const Linked *file = editor->file;
    uint64_t end = 0, largest_symbol = 0;
    vec_each (segment, editor->new_loads.count ? &editor->new_loads : &file->segments)
        if (segment->p_type == PT_LOAD)
            end = segment->p_vaddr + segment->p_memsz;
    vec_each (growth, &editor->growths)
        end = growth->end > end ? growth->end : end;
    // eu-elflint takes a relocation to cover as many bytes as its symbol has, and complains if
    // those reach a read-only segment. So a gap of that size follows writable data.
    vec_each (symbol, &file->dynamic_symbols)
        if (symbol->raw.st_size > largest_symbol && symbol->raw.st_size < end)
            largest_symbol = symbol->raw.st_size;
    bool follows_data = !editor->new_loads.count || (vec_last(&editor->new_loads)->p_flags & PF_W);
    return align_up(end + (follows_data ? largest_symbol + 1 : 0), file->machine->page_size);
}

static uint32_t segment_flags(uint64_t section_flags) {
    return PF_R | (section_flags & SHF_WRITE ? PF_W : 0) |
           (section_flags & SHF_EXECINSTR ? PF_X : 0);
}

static bool continues_last_segment(const Editor *editor, uint64_t section_flags) {
    return editor->new_loads.count &&
           vec_last(&editor->new_loads)->p_flags == segment_flags(section_flags);
}

// Puts a section in the last new segment, or starts another for it. An address that it already has
// is kept.
static void place(Editor *editor, Elf64_Shdr *header) {
    if (!continues_last_segment(editor, header->sh_flags)) {
        uint64_t start = header->sh_addr ? header->sh_addr : editor_free_address(editor);
        vec_push(editor->arena, &editor->new_loads,
                 (Elf64_Phdr){.p_type = PT_LOAD,
                              .p_flags = segment_flags(header->sh_flags),
                              .p_vaddr = start,
                              .p_paddr = start,
                              .p_align = editor->file->machine->page_size});
    }
    Elf64_Phdr *load = vec_last(&editor->new_loads);
    if (!header->sh_addr)
        header->sh_addr = align_up(load->p_vaddr + load->p_memsz,
                                   header->sh_addralign ? header->sh_addralign : 1);
    load->p_filesz = load->p_memsz = header->sh_addr + header->sh_size - load->p_vaddr;
}

uint64_t editor_add_section(Editor *editor, NewSection section) {
    Elf64_Shdr header = {.sh_type = section.type,
                         .sh_flags = section.flags | SHF_ALLOC,
                         .sh_addr = section.address,
                         .sh_size = section.contents.size,
                         .sh_addralign = section.alignment};
    place(editor, &header);
    vec_push(
        editor->arena, &editor->sections,
        (EditedSection){section.name, header, .contents = section.contents, .is_appended = true});
    if (section.type == SHT_NOTE)
        vec_push(editor->arena, &editor->new_notes,
                 (Elf64_Phdr){PT_NOTE, PF_R, 0, header.sh_addr, header.sh_addr, header.sh_size,
                              header.sh_size, header.sh_addralign});
    return header.sh_addr;
}

static void vacate(Editor *editor, const ElfSection *section, uint64_t start, uint64_t end) {
    vec_push(editor->arena, &editor->holes,
             (Hole){section->header.sh_offset + start, end - start,
                    .may_cut = linked_is_device_section(section)});
}

uint64_t editor_move_section(Editor *editor, const ElfSection *section, Pieces contents) {
    if (!continues_last_segment(editor, section->header.sh_flags))
        editor_add_section(editor, (NewSection){PAD_SECTION, SHT_PROGBITS,
                                                section->header.sh_flags & SHF_WRITE, 1,
                                                pieces_of(editor->arena, piece_of_zeros(1)), 0});
    EditedSection *edited = editor_section(editor, section);
    if (!edited->is_replaced)
        vacate(editor, section, 0, section->bytes.size);
    edited->contents = contents;
    edited->is_replaced = edited->is_appended = true;
    edited->header.sh_addr = 0;
    edited->header.sh_size = contents.size;
    place(editor, &edited->header);
    return edited->header.sh_addr;
}

void editor_move_table(Editor *editor, const ElfSection *section, Pieces contents) {
    static const int64_t tags[] = {DT_HASH,   DT_GNU_HASH, DT_STRTAB, DT_SYMTAB, DT_VERSYM,
                                   DT_VERDEF, DT_VERNEED,  DT_RELA,   DT_JMPREL, DT_RELR};
    Move move = {section->header.sh_addr, section->bytes.size,
                 editor_move_section(editor, section, contents), contents.size};
    for (size_t i = 0; i < COUNT_OF(tags); i++)
        if (linked_tag(editor->file, tags[i]) == move.old_address)
            editor_set_tag(editor, tags[i], move.address);
    editor_move_symbols(editor, section, &(Moves){.items = &move, .count = 1});
}

uint64_t editor_shrink_section(Editor *editor, const ElfSection *section, uint64_t skipped,
                               Pieces contents) {
    EditedSection *edited = editor_section(editor, section);
    if (skipped)
        vacate(editor, section, 0, skipped);
    vacate(editor, section, skipped + contents.size, section->bytes.size);
    edited->contents = contents;
    edited->is_replaced = true;
    edited->header.sh_addr += skipped, edited->header.sh_offset += skipped;
    edited->header.sh_size = contents.size;
    return edited->header.sh_addr;
}

uint64_t editor_replace_section(Editor *editor, const ElfSection *section, Pieces contents) {
    return contents.size > section->bytes.size || editor_is_in_the_way(editor, section)
               ? editor_move_section(editor, section, contents)
               : editor_shrink_section(editor, section, 0, contents);
}

uint64_t editor_supersede_section(Editor *editor, const ElfSection *section, Pieces contents) {
    editor_section(editor, section)->name = SUPERSEDED_SECTION;
    const Elf64_Shdr *header = &section->header;
    return editor_add_section(editor, (NewSection){section->name, header->sh_type, header->sh_flags,
                                                   header->sh_addralign, contents, 0});
}

static int compare_with_move(const void *key, const void *item) {
    uint64_t address = *(const uint64_t *)key;
    const Move *move = item;
    return address < move->old_address ? -1 : address - move->old_address >= move->old_size;
}

const Move *moves_find(const Moves *moves, uint64_t old_address) {
    return moves->count
               ? bsearch(&old_address, moves->items, moves->count, sizeof(Move), compare_with_move)
               : NULL;
}

static void move_symbols_of(Editor *editor, uint32_t table_type, const ElfSymbols *symbols,
                            const ElfSection *section, const Moves *moves) {
    const Elf64_Shdr *header = &editor_section(editor, section)->header;
    for (size_t i = 0; i < symbols->count; i++) {
        if (symbols->items[i].section != section)
            continue;
        Elf64_Sym symbol = symbols->items[i].raw;
        const Move *move = moves_find(moves, symbol.st_value);
        uint64_t offset = move ? symbol.st_value - move->old_address : 0;
        if (move && offset < move->size) {
            uint64_t room = move->size - offset;
            bool fills_it = symbol.st_size == move->old_size || symbol.st_size > room;
            symbol.st_value = move->address + offset;
            symbol.st_size = fills_it ? room : symbol.st_size;
        } else {
            bool is_end = symbol.st_value == section->header.sh_addr + section->bytes.size;
            symbol.st_value = header->sh_addr + (is_end ? header->sh_size : 0);
            symbol.st_size = 0;
        }
        editor_patch_section(editor, elf_section_of_type(&editor->file->elf, table_type),
                             i * sizeof symbol, &symbol, sizeof symbol);
    }
}

void editor_move_symbols(Editor *editor, const ElfSection *section, const Moves *moves) {
    move_symbols_of(editor, SHT_SYMTAB, &editor->file->symbols, section, moves);
    // Imports renumber the dynamic symbols before the loader's tables move. No dynamic symbol lies
    // in such a table, so they need not follow it.
    if (!editor->imports.count || linked_is_device_section(section))
        move_symbols_of(editor, SHT_DYNSYM, &editor->file->dynamic_symbols, section, moves);
}

static void add_patch(Editor *editor, size_t section, uint64_t offset, const void *data,
                      size_t size) {
    Bytes copy = {(const uint8_t *)arena_strndup(editor->arena, data, size), size};
    vec_push(editor->arena, &editor->patches, (Patch){section, offset, copy});
}

void editor_patch_section(Editor *editor, const ElfSection *section, uint64_t offset,
                          const void *data, size_t size) {
    add_patch(editor, elf_section_index(&editor->file->elf, section), offset, data, size);
}

void editor_patch(Editor *editor, uint64_t address, const void *data, size_t size) {
    for (size_t i = 0; i < editor->sections.count; i++) {
        const Elf64_Shdr *header = &editor->sections.items[i].header;
        uint64_t offset = address - header->sh_addr;
        if ((header->sh_flags & SHF_ALLOC) && header->sh_type != SHT_NOBITS &&
            offset < header->sh_size && size <= header->sh_size - offset) {
            add_patch(editor, i, offset, data, size);
            return;
        }
    }
    editor->has_stray_patch = true;
}

Buffer editor_take_bytes(Editor *editor, const ElfSection *section) {
    Buffer bytes = {.arena = editor->arena};
    buffer_add_bytes(&bytes, section->bytes);
    size_t kept = 0;
    vec_each (patch, &editor->patches)
        if (patch->section == elf_section_index(&editor->file->elf, section))
            buffer_overwrite(&bytes, patch->offset, patch->bytes.data, patch->bytes.size);
        else
            editor->patches.items[kept++] = *patch;
    editor->patches.count = kept;
    return bytes;
}

bool editor_finish(Editor *editor, uint64_t *size, Diag *diag) {
    if (editor->has_stray_patch)
        return fail(diag,
                    "damaged ELF file: one of its tables lies outside its sections; rebuild it");
    if (!editor_finish_dynamic(editor, diag) || !editor_make_room_for_headers(editor, diag))
        return false;
    if (editor->file->dynamic)
        editor_patch_section(editor, editor->file->dynamic, 0, editor->dynamic_tags.data,
                             editor->dynamic_tags.size);
    editor_lay_out(editor);
    *size = editor->size;
    return true;
}
