// Copies the runtime into the file. It was linked when fatweld was built (runtime/injected.ld), so
// what is left to do is the same on every machine: moving its pointers, and finding its imports.
#include "retrofit/runtime.h"

#include "abi/injection.h"

#define SECTION_PREFIX ".fatweld."

bool runtime_open(const Edit *edit, Runtime *runtime) {
    *runtime = (Runtime){.edit = edit};
    Arena *arena = edit->arena;
    const char *path = machine_runtime_file(arena, edit->file->machine, "injected.so", edit->diag);
    Bytes bytes;
    if (!path || !file_read(arena, path, &bytes, edit->diag))
        return false;
    if (!linked_read(arena, bytes, &runtime->image, edit->diag))
        return fail_in(edit->diag, path);
    const ElfSection *code = elf_section_named(&runtime->image.elf, SECTION_PREFIX "text");
    if (!code || !linked_definition(&runtime->image, TABLE_SYMBOL))
        return fail(edit->diag, "%s is not fatweld's runtime; reinstall fatweld", path);
    runtime->base = editor_free_address(edit->editor) - code->header.sh_addr;
    return true;
}

uint64_t runtime_address(const Runtime *runtime, const char *symbol) {
    const ElfSymbol *found = linked_definition(&runtime->image, symbol);
    return found ? runtime->base + found->raw.st_value : 0;
}

// Returns the address after the table.
static uint64_t add_sections(const Runtime *runtime, const TableLayout *table) {
    uint64_t end = 0;
    vec_each (section, &runtime->image.elf.sections) {
        if (!text_starts_with(section->name, SECTION_PREFIX))
            continue;
        const Elf64_Shdr *header = &section->header;
        Pieces contents = pieces_of(runtime->edit->arena, piece_of_memory(section->bytes));
        if (text_equal(section->name, SECTION_PREFIX "table"))
            pieces_add(runtime->edit->arena, &contents,
                       piece_of_memory(buffer_bytes(&table->bytes)));
        end = contents.size +
              editor_add_section(runtime->edit->editor,
                                 (NewSection){section->name, SHT_PROGBITS, header->sh_flags,
                                              header->sh_addralign, contents,
                                              runtime->base + header->sh_addr});
    }
    return end;
}

// Finds a function that the runtime needs. A dynamic file always imports it: a function of that
// name in the file itself may be a private one, and not the C library's.
static Pointer find_import(const Runtime *runtime, const char *name, bool is_weak) {
    if (!runtime->edit->file->is_static)
        return (Pointer){.symbol = editor_import(runtime->edit->editor, name, is_weak)};
    // Global symbols come last, so the last of a name is the C library's.
    const ElfSymbol *found = NULL;
    vec_each (symbol, &runtime->edit->file->symbols)
        found = symbol->section && text_equal(symbol->name, name) ? symbol : found;
    if (found && ELF64_ST_TYPE(found->raw.st_info) != STT_GNU_IFUNC)
        return (Pointer){.offset = found->raw.st_value};
    const char *own = arena_printf(runtime->edit->arena, "fatweld_rt_own_%s", name);
    return (Pointer){.offset = runtime_address(runtime, own)};
}

static bool relocate(const Runtime *runtime) {
    vec_each (word, &runtime->image.words) {
        Pointer pointer = {.offset = runtime->base + word->pointer.offset};
        if (word->pointer.symbol) {
            const ElfSymbol *import = &runtime->image.dynamic_symbols.items[word->pointer.symbol];
            bool is_weak = ELF64_ST_BIND(import->raw.st_info) == STB_WEAK;
            pointer = find_import(runtime, import->name, is_weak);
            if (!pointer.symbol && !pointer.offset && !is_weak)
                return fail(runtime->edit->diag,
                            "it is linked statically, and has no symbol for %s, which fatweld's "
                            "runtime needs; %slink it through fatweld",
                            import->name,
                            runtime->edit->file->symbols.count
                                ? ""
                                : "use a copy that is not stripped, or ");
        }
        if (pointer.symbol || pointer.offset)
            editor_set_pointer(runtime->edit->editor, runtime->base + word->address, pointer);
    }
    return true;
}

// The first and last words of an array of functions that hold one. Each is 0 if there is none.
typedef struct {
    uint64_t first, last;
} Ends;

static Ends find_ends(const Linked *file, uint32_t section_type) {
    const ElfSection *array = elf_section_of_type(&file->elf, section_type);
    Ends ends = {0};
    for (size_t at = 0; array && at + sizeof(void *) <= array->bytes.size; at += sizeof(void *)) {
        Pointer pointer = linked_pointer(file, array->header.sh_addr + at);
        if (pointer.symbol || pointer.offset) {
            ends.last = array->header.sh_addr + at;
            ends.first = ends.first ? ends.first : ends.last;
        }
    }
    return ends;
}

static Pointer function(const Runtime *runtime, const char *name) {
    return (Pointer){.offset = runtime_address(runtime, name)};
}

// The arrays of constructors and destructors cannot grow. So the runtime takes the places of the
// first and last constructor and of a library's last destructor, and calls the originals itself.
static bool take_over_constructors(const Runtime *runtime, uint64_t injection) {
    const Linked *file = runtime->edit->file;
    Editor *editor = runtime->edit->editor;
    Ends constructors = find_ends(file, SHT_INIT_ARRAY),
         destructors = find_ends(file, SHT_FINI_ARRAY);
    if (!constructors.first || (file->is_library && !destructors.last))
        return fail(
            runtime->edit->diag,
            "it has no %s whose place fatweld's could take; link it through fatweld instead",
            constructors.first ? "destructor" : "constructor");
    Pointer last = function(runtime, "fatweld_rt_last_constructor");
    bool has_one = constructors.first == constructors.last;
    editor_set_pointer(editor, injection + offsetof(Injection, last_constructor),
                       linked_pointer(file, constructors.last));
    editor_set_pointer(editor, injection + offsetof(Injection, first_constructor),
                       has_one ? last : linked_pointer(file, constructors.first));
    if (!has_one)
        editor_set_pointer(editor, constructors.last, last);
    editor_set_pointer(editor, constructors.first,
                       function(runtime, "fatweld_rt_first_constructor"));
    if (file->is_library) {
        editor_set_pointer(editor, injection + offsetof(Injection, destructor),
                           linked_pointer(file, destructors.last));
        editor_set_pointer(editor, destructors.last, function(runtime, "fatweld_rt_destructor"));
    }
    return true;
}

bool runtime_inject(const Runtime *runtime, const TableLayout *table) {
    uint64_t constants_size =
        add_sections(runtime, table) - runtime_address(runtime, "fatweld_rt_constants");
    uint64_t injection = runtime_address(runtime, "fatweld_rt_injection");
    editor_patch(runtime->edit->editor, injection + offsetof(Injection, constants_size),
                 &constants_size, sizeof constants_size);
    editor_patch(runtime->edit->editor, injection + offsetof(Injection, own_address), &injection,
                 sizeof injection);
    return relocate(runtime) && take_over_constructors(runtime, injection);
}

void runtime_add_note(const Runtime *runtime) {
    Buffer note = {.arena = runtime->edit->arena};
    uint64_t field = table_add_note(&note);
    field += editor_add_section(
        runtime->edit->editor,
        (NewSection){TABLE_NOTE_SECTION, SHT_NOTE, 0, 4,
                     pieces_of(runtime->edit->arena, piece_of_memory(buffer_bytes(&note))), 0});
    int32_t distance = (int32_t)(runtime_address(runtime, TABLE_SYMBOL) - field);
    editor_patch(runtime->edit->editor, field, &distance, sizeof distance);
    editor_patch(runtime->edit->editor, field + sizeof distance, &field, sizeof field);
}
