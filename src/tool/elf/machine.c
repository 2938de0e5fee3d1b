// The table of host CPUs that fatweld knows, and where the runtime for each is installed.
#include "elf/machine.h"

#include "base/file.h"
#include "base/process.h"

static const Machine machines[] = {
    {.id = EM_X86_64,
     .name = "x86_64",
     .emulation = "elf_x86_64",
     .page_size = 4096,
     .large_section_flag = 0x10000000,
     .protection_property = GNU_PROPERTY_X86_FEATURE_1_AND,
     .relocations = {R_X86_64_64, R_X86_64_PC32, R_X86_64_RELATIVE, R_X86_64_GLOB_DAT,
                     R_X86_64_JUMP_SLOT, R_X86_64_IRELATIVE}},
    {.id = EM_AARCH64,
     .name = "aarch64",
     .emulation = "aarch64linux",
     .page_size = 65536,
     .protection_property = GNU_PROPERTY_AARCH64_FEATURE_1_AND,
     .relocations = {R_AARCH64_ABS64, R_AARCH64_PREL32, R_AARCH64_RELATIVE, R_AARCH64_GLOB_DAT,
                     R_AARCH64_JUMP_SLOT, R_AARCH64_IRELATIVE}},
};

const Machine *machine_find(uint16_t id) {
    for (size_t i = 0; i < COUNT_OF(machines); i++)
        if (machines[i].id == id)
            return &machines[i];
    return NULL;
}

const Machine *machine_of_emulation(const char *emulation) {
    for (size_t i = 0; i < COUNT_OF(machines); i++)
        if (text_equal(machines[i].emulation, emulation))
            return &machines[i];
    return NULL;
}

const Machine *machine_of_this_program(void) {
    extern const Elf64_Ehdr __ehdr_start;
    return machine_find(__ehdr_start.e_machine);
}

bool machine_stores_address(const Machine *machine, uint32_t type) {
    return type == machine->relocations.relative || type == machine->relocations.word ||
           type == machine->relocations.got_word || type == machine->relocations.plt_word;
}

const char *machine_runtime_file(Arena *arena, const Machine *machine, const char *name,
                                 Diag *diag) {
    const char *path =
        process_own_file(arena, arena_printf(arena, "lib/fatweld/%s/%s", machine->name, name));
    if (file_is_regular(path))
        return path;
    diag_set_error(diag,
                   "this fatweld was built without its runtime for %s; install %s-linux-gnu-gcc "
                   "and build it again",
                   machine->name, machine->name);
    return NULL;
}
