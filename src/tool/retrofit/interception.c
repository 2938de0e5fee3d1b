// Puts the runtime between a file and functions that it calls: in the words through which it calls
// a shared library, or in each direct call to a static one.
//
// Slots are registered on the handle that a fatbin's owner gets from cudart, so a call that was
// missed would leave its slots empty. Polymorphic maps are mended on their way to libomptarget.
#include "retrofit/interception.h"

#include "container/fatbin_wrappers.h"
#include "elf/host_calls.h"

static uint64_t stand_in(const Interceptions *interceptions, const char *prefix, const char *name) {
    return runtime_address(interceptions->runtime,
                           arena_printf(interceptions->edit->arena, "%s%s", prefix, name));
}

static bool plan_interception(Interceptions *interceptions, Interception *interception) {
    const Linked *file = interceptions->edit->file;
    const ElfSymbol *definition = linked_definition(file, interception->name);
    uint32_t symbol = linked_dynamic_symbol(file, interception->name);
    // An import with a value has had its address taken in a file without PIC. The whole process
    // then knows the function by this file's PLT entry, so the runtime could not reach the real
    // one.
    if (!definition && symbol && file->dynamic_symbols.items[symbol].raw.st_value)
        return false;
    vec_each (word, &file->words)
        if (symbol ? word->pointer.symbol == symbol
                   : definition && !word->pointer.symbol &&
                         word->pointer.offset == definition->raw.st_value)
            vec_push(interceptions->edit->arena, &interception->words, word->address);
    if (definition)
        interception->calls =
            host_calls_find(interceptions->edit->arena, file, &interceptions->edit->catalog->file,
                            definition->raw.st_value);
    vec_each (call, &interception->calls)
        if (!host_call_can_aim(file, *call, stand_in(interceptions, "__wrap_", interception->name)))
            return false;
    return true;
}

static bool has_slot_functions(const Linked *file) {
    static const char *const needed[] = {"__cudaRegisterManagedVar", "__cudaInitModule"};
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (linked_definition(file, weld_registrations[0]) && !linked_definition(file, needed[i]))
            return false;
    return true;
}

bool interception_is_possible(Interceptions *interceptions) {
    const Linked *file = interceptions->edit->file;
    size_t call_count = 0;
    bool goes_through_words = false;
    for (size_t i = 0; i < COUNT_OF(weld_registrations); i++) {
        Interception interception = {.name = weld_registrations[i]};
        if (!plan_interception(interceptions, &interception))
            return false;
        call_count += interception.calls.count;
        goes_through_words |= interception.words.count != 0;
        if (interception.calls.count || interception.words.count)
            vec_push(interceptions->edit->arena, &interceptions->list, interception);
    }
    const ElfSection *section = elf_section_named(&file->elf, FATBIN_SECTION);
    size_t owner_count =
        section ? fatbin_wrappers_find(interceptions->edit->arena, file, section).count : 0;
    return (goes_through_words || (call_count && call_count >= owner_count)) &&
           has_slot_functions(file);
}

void interception_plan_maps(Interceptions *interceptions, Weld *weld) {
    for (size_t i = 0; i < WELD_MAP_FUNCTION_COUNT; i++) {
        Interception interception = {.name = weld_map_functions[i]};
        if (linked_definition(interceptions->edit->file, interception.name) ||
            !plan_interception(interceptions, &interception)) {
            warn(interceptions->edit->diag,
                 "%s: a polymorphic object will reach the device with only its declared type's "
                 "components, as the file defines %s or takes its address; link it through fatweld",
                 interceptions->edit->catalog->name, interception.name);
            return;
        }
        vec_push(interceptions->edit->arena, &interceptions->list, interception);
    }
    weld_maps(weld);
}

void interception_apply(const Interceptions *interceptions, const Strings *wanted) {
    vec_each (interception, &interceptions->list) {
        if (!strings_contain(wanted, interception->name))
            continue;
        uint64_t ours = stand_in(interceptions, "__wrap_", interception->name);
        vec_each (call, &interception->calls)
            host_call_aim(interceptions->edit->editor, interceptions->edit->file, *call, ours);
        vec_each (address, &interception->words) {
            const RelocatedWord *word = linked_relocated_word(interceptions->edit->file, *address);
            if (word->type == interceptions->edit->file->machine->relocations.plt_word)
                editor_set_resolver(
                    interceptions->edit->editor, word,
                    stand_in(interceptions, "fatweld_rt_resolve_", interception->name));
            else
                editor_set_pointer(interceptions->edit->editor, *address,
                                   (Pointer){.offset = ours});
        }
    }
}
