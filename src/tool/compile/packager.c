#include "compile/packager.h"

#include "base/file.h"
#include "base/replacement.h"
#include "compile/step.h"
#include "elf/object.h"
#include "format/offload.h"

#define IMAGE_OPTION "--image=file="

bool packager_is_step(const Strings *step) {
    return *step_joined_value(step, IMAGE_OPTION) && !strings_contain(step, "-fc1");
}

// The option goes on with PATH,triple=TRIPLE,arch=ARCH,kind=openmp, and the path may have commas.
static const KeptCode *add_image(Arena *arena, const char *option, const Map *codes, Buffer *out) {
    const char *settings = strstr(option, ",triple=");
    const KeptCode *code =
        settings ? map_get(codes, arena_strndup(arena, option, (size_t)(settings - option))) : NULL;
    if (!code)
        return NULL;
    OffloadImage image = {OFFLOAD_IMAGE_BITCODE, OFFLOAD_OPENMP, .image = code->bitcode};
    Strings parts = strings_split(arena, settings, ",");
    vec_each (part, &parts) {
        if (text_after(*part, "triple="))
            vec_push(arena, &image.properties,
                     (OffloadProperty){"triple", text_after(*part, "triple=")});
        if (text_after(*part, "arch="))
            vec_push(arena, &image.properties,
                     (OffloadProperty){"arch", text_after(*part, "arch=")});
    }
    vec_push(arena, &image.properties,
             (OffloadProperty){FACTS_PROPERTY, facts_write(arena, &code->facts)});
    offload_write(out, &image);
    return code;
}

bool packager_run(Arena *arena, const Strings *step, const Map *codes, bool *has_entries,
                  Diag *diag) {
    Buffer binaries = {.arena = arena};
    *has_entries = false;
    vec_each (arg, step) {
        const char *option = text_after(*arg, IMAGE_OPTION);
        const KeptCode *code = option ? add_image(arena, option, codes, &binaries) : NULL;
        if (option && !code)
            return fail(diag, "flang packages device code that no step of its own made: %s", *arg);
        *has_entries |= code && code->facts.has_entries;
    }
    return replace_file(step_output(step), buffer_bytes(&binaries), diag);
}

static void add_guard(Object *object) {
    size_t section = object_add_section(object, ".data.rel.ro", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE,
                                        sizeof(void *));
    buffer_add_zeros(object_section_contents(object, section), sizeof(void *));
    object_retain_section(object, section);
    object_add_relocation(object, section, 0, object_machine(object)->relocations.word,
                          object_add_symbol(object, (ObjectSymbol){.name = LINK_GUARD_SYMBOL}), 0);
}

bool packager_finish_object(const char *path, bool has_entries, Diag *diag) {
    SCOPED_ARENA(arena);
    Bytes bytes;
    ElfFile elf;
    if (!file_is_regular(path))
        return true;
    if (!file_read(&arena, path, &bytes, diag))
        return false;
    if (!elf_is_64bit_little_endian(bytes) || elf_type(bytes) != ET_REL ||
        !machine_find(elf_machine(bytes)))
        return true;
    if (!elf_read(&arena, bytes, &elf, diag))
        return fail_in(diag, path);
    const ElfSection *section = elf_section_named(&elf, OFFLOAD_SECTION);
    if (!section)
        return true;
    Object *object = object_from(&arena, &elf);
    object_rename_section(object, elf_section_index(&elf, section), OFFLOAD_KEPT_SECTION);
    object_section_header(object, elf_section_index(&elf, section))->sh_type = SHT_PROGBITS;
    if (has_entries)
        add_guard(object);
    return replace_file(path, object_write(&arena, object), diag);
}
