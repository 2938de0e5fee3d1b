// An image depends on a shared library's unit if it has one of its procedures, or tests for one of
// its types, whose bindings it then assumes. abi/kept_code.h tells what becomes of the list.
#include "worker/fortran/program.h"

#include "device/protocol.h"

#define DIGEST_ATTRIBUTE "fatweld-library-unit"

void library_units_note(Program *program, const DeviceUnit *unit, LLVMModuleRef module) {
    Arena *arena = program->worker->arena;
    Map *of_types = &program->library_units.of_types;
    const char *digest = unit->is_from_library ? unit_digest(arena, unit->code) : "";
    // What is linkonce, such as a helper that flang writes, is the same in every unit.
    each_function (function, module)
        if (*digest && LLVMGetLinkage(function) != LLVMLinkOnceODRLinkage &&
            !LLVMIsDeclaration(function))
            ir_set_string_attribute(function, DIGEST_ATTRIBUTE, digest);
    each_global (global, module) {
        const char *name = ir_name(global);
        if (type_info_kind(name) == TYPE_INFO_DESCRIPTOR && !type_is_built_in(name) &&
            !LLVMIsDeclaration(global) && (!*digest || !map_get(of_types, name)))
            map_put(arena, of_types, ir_copy_name(arena, global), digest);
    }
}

static void report_once(Program *program, const char *digest) {
    Strings *reported = &program->library_units.reported;
    if (!digest || !*digest || strings_contain(reported, digest))
        return;
    vec_push(program->worker->arena, reported, digest);
    report(REPORT_LIBRARY_UNIT, digest);
}

void library_units_report_procedures(Program *program) {
    each_function (function, program->worker->module)
        report_once(program,
                    ir_string_attribute(program->worker->arena, function, DIGEST_ATTRIBUTE));
}

void library_units_report_identity(Program *program, const char *symbol) {
    report_once(program, map_get(&program->library_units.of_types, symbol));
}
