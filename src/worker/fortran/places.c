#include "worker/fortran/places.h"

#include "typeinfo/names.h"

#include <ctype.h>
#include <llvm-c/DebugInfo.h>
#include <string.h>
#include <xxhash.h>

// Of a DISubprogram, and of the blocks inside one.
enum {
    SCOPE_OPERAND = 1,
    LINKAGE_NAME_OPERAND = 3,
};

static LLVMValueRef node_operand(Worker *worker, LLVMMetadataRef node, unsigned number) {
    return LLVMGetOperand(LLVMMetadataAsValue(worker->context, node), number);
}

static const char *symbol_of_scope(Worker *worker, LLVMMetadataRef scope) {
    while (LLVMGetMetadataKind(scope) != LLVMDISubprogramMetadataKind)
        scope = LLVMValueAsMetadata(node_operand(worker, scope, SCOPE_OPERAND));
    LLVMValueRef name = node_operand(worker, scope, LINKAGE_NAME_OPERAND);
    unsigned length = 0;
    const char *text = name ? LLVMGetMDString(name, &length) : NULL;
    return text ? arena_strndup(worker->arena, text, length) : NULL;
}

// Whole, as in the messages of Fortran's runtime.
static const char *path_of(Arena *arena, LLVMMetadataRef file) {
    unsigned name_length, folder_length;
    const char *name = LLVMDIFileGetFilename(file, &name_length),
               *folder = LLVMDIFileGetDirectory(file, &folder_length);
    if (!folder_length || (name_length && *name == '/'))
        return arena_strndup(arena, name, name_length);
    return arena_printf(arena, "%.*s/%.*s", (int)folder_length, folder, (int)name_length, name);
}

Place place_of(Worker *worker, LLVMValueRef value) {
    LLVMValueRef function = LLVMIsAInstruction(value) ? ir_function_of(value) : value;
    LLVMMetadataRef location = function != value ? LLVMInstructionGetDebugLoc(value) : NULL;
    LLVMMetadataRef scope =
        location ? LLVMDILocationGetScope(location) : LLVMGetSubprogram(function);
    LLVMMetadataRef file = scope ? LLVMDIScopeGetFile(scope) : NULL;
    if (!file)
        return (Place){0};
    const char *symbol = symbol_of_scope(worker, scope);
    return (Place){procedure_name(worker->arena, symbol ? symbol : ir_name(function)),
                   path_of(worker->arena, file),
                   location ? LLVMDILocationGetLine(location) : LLVMDISubprogramGetLine(scope)};
}

// A kernel is __omp_offloading_DEVICE_FILE_PROCEDURE_lLINE.
static const char *procedure_of_kernel(Arena *arena, const char *symbol) {
    const char *rest = text_after(symbol, "__omp_offloading_");
    for (unsigned i = 0; rest && i < 2; i++)
        rest = strchr(rest, '_') ? strchr(rest, '_') + 1 : NULL;
    const char *end = NULL;
    for (const char *at = rest; at && (at = strstr(at, "_l")); at++)
        end = isdigit((unsigned char)at[2]) ? at : end;
    return end ? arena_strndup(arena, rest, (size_t)(end - rest)) : symbol;
}

// What flang outlines, and what the launcher stands in for, has a suffix.
const char *procedure_name(Arena *arena, const char *symbol) {
    const char *plain = arena_strndup(arena, symbol, strcspn(symbol, ".$"));
    return fortran_procedure_name(arena, procedure_of_kernel(arena, plain));
}

LLVMValueRef text_constant(Worker *worker, const char *text) {
    if (!text)
        return LLVMConstNull(ir_pointer_type(worker->context));
    const char *name = arena_printf(worker->arena, "__fatweld_text_%016llx",
                                    (unsigned long long)XXH3_64bits(text, strlen(text)));
    LLVMValueRef global = LLVMGetNamedGlobal(worker->module, name);
    if (global)
        return global;
    LLVMValueRef bytes = LLVMConstStringInContext2(worker->context, text, strlen(text), false);
    global = ir_add_variable(worker->module, name, bytes);
    LLVMSetGlobalConstant(global, true);
    return global;
}

LLVMValueRef call_with_place(Worker *worker, const char *name, LLVMTypeRef result,
                             const LLVMValueRef *arguments, unsigned count, Place place) {
    LLVMValueRef *passed = arena_array(worker->arena, LLVMValueRef, count + 2);
    for (unsigned i = 0; i < count; i++)
        passed[i] = arguments[i];
    passed[count] = text_constant(worker, place.file);
    passed[count + 1] = LLVMConstInt(LLVMInt32TypeInContext(worker->context), place.line, false);
    return ir_call(worker->builder, worker->module, name, result, passed, count + 2);
}
