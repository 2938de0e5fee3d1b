// Finds what kernels reach, and takes the rest of it from the device libraries.
//
// The module holds every procedure of the program, and most will be dropped. So the walk decides
// what is worked on: only a function that it reaches has its calls made direct, which may lead it
// on to others, and only a declaration that it reaches takes code from a library.
#include "worker/fortran/program.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/Comdat.h>
#include <string.h>

// Function bodies are read only when the linker asks for them.
static bool read_lazily(Worker *worker, Bytes bitcode, LLVMModuleRef *module) {
    LLVMMemoryBufferRef input = LLVMCreateMemoryBufferWithMemoryRange(
        (const char *)bitcode.data, bitcode.size, "library", false);
    return !LLVMGetBitcodeModuleInContext2(worker->context, input, module) ||
           fail(worker->diag, "LLVM %u cannot read this bitcode: %s", ir_llvm_major(),
                worker->llvm_error);
}

static void note_definition(Arena *arena, Library *library, LLVMValueRef global) {
    if (LLVMIsDeclaration(global) || ir_is_local(global))
        return;
    const char *name = ir_copy_name(arena, global);
    map_put(arena, &library->names, name, name);
}

bool libraries_open(Program *program, const DeviceUnits *files) {
    Worker *worker = program->worker;
    vec_each (file, files) {
        Library library = {.bitcode = file->code};
        LLVMModuleRef module;
        report_step(worker, "reading %s", file->name);
        if (!read_lazily(worker, file->code, &module))
            return fail_in(worker->diag, file->name);
        each_function (function, module)
            note_definition(worker->arena, &library, function);
        each_global (global, module)
            note_definition(worker->arena, &library, global);
        LLVMDisposeModule(module);
        vec_push(worker->arena, &program->libraries, library);
    }
    return true;
}

// The first that has the name, unless native code does.
static const Library *library_with(const Program *program, const char *name) {
    vec_each (library, &program->libraries)
        if (map_get(&library->names, name))
            return map_get(&program->provided, name) ? NULL : library;
    return NULL;
}

bool libraries_define(const Program *program, const char *name) {
    return library_with(program, name) != NULL;
}

typedef struct {
    Program *program;
    Arena *arena;
    Map seen;
} Walk;

static void reach(Walk *walk, LLVMValueRef value) {
    if (!value || !LLVMIsAConstant(value) || LLVMIsAConstantInt(value) ||
        map_get_pointer(&walk->seen, value))
        return;
    map_put_pointer(walk->arena, &walk->seen, value, value);
    if (LLVMIsAGlobalValue(value))
        vec_push(walk->program->worker->arena, &walk->program->reached, value);
    else
        for (unsigned i = 0; i < ir_operand_count(value); i++)
            reach(walk, LLVMGetOperand(value, i));
}

static void reach_from(Walk *walk, LLVMValueRef global) {
    if (!LLVMIsAFunction(global)) {
        reach(walk, LLVMIsAGlobalAlias(global) ? LLVMAliasGetAliasee(global)
                                               : LLVMGetInitializer(global));
        return;
    }
    if (walk->program->makes_calls_direct)
        calls_make_direct(walk->program, global);
    if (walk->program->worker->is_for_gpu)
        mathematics_lower(walk->program->worker, global);
    each_instruction (instruction, global)
        for (unsigned i = 0; i < ir_operand_count(instruction); i++)
            reach(walk, LLVMGetOperand(instruction, i));
}

static void walk_from_roots(Walk *walk) {
    Program *program = walk->program;
    LLVMModuleRef module = program->worker->module;
    program->reached.count = 0;
    vec_each (name, &program->roots)
        reach(walk, ir_find(module, *name));
    each_global (global, module)
        if (ir_is_llvm_own(global))
            reach(walk, global);
    for (size_t i = 0; i < program->reached.count; i++)
        reach_from(walk, program->reached.items[i]);
}

// The linker takes a linkonce definition only for a name that the module declares.
static void offer(const Program *program, const Library *library, LLVMValueRef global) {
    if (LLVMIsDeclaration(global) || ir_is_local(global) || ir_is_llvm_own(global))
        return;
    LLVMSetComdat(global, NULL);
    bool is_ours_to_give = library_with(program, ir_name(global)) == library;
    bool may_be_overridden = LLVMGetLinkage(global) == LLVMWeakAnyLinkage;
    LLVMSetLinkage(global, !is_ours_to_give    ? LLVMAvailableExternallyLinkage
                           : may_be_overridden ? LLVMLinkOnceAnyLinkage
                                               : LLVMLinkOnceODRLinkage);
}

// What another library or native code provides must come from there. A body that is not read yet
// cannot be dropped, so a new declaration takes its place.
static void withdraw_others(LLVMModuleRef module) {
    for (LLVMValueRef next, function = LLVMGetFirstFunction(module); function; function = next) {
        next = LLVMGetNextFunction(function);
        if (LLVMGetLinkage(function) != LLVMAvailableExternallyLinkage)
            continue;
        SCOPED_ARENA(arena);
        const char *name = ir_copy_name(&arena, function);
        ir_rename(function, "");
        LLVMSetLinkage(function, LLVMInternalLinkage);
        LLVMReplaceAllUsesWith(function,
                               LLVMAddFunction(module, name, LLVMGlobalGetValueType(function)));
    }
}

typedef struct {
    LLVMValueRef declaration;
    const char *name;
} Hidden;

typedef VEC(Hidden) HiddenList;

static HiddenList hide_unreached(const Walk *walk, const Library *library) {
    HiddenList hidden = {0};
    each_function (function, walk->program->worker->module)
        if (LLVMIsDeclaration(function) && !map_get_pointer(&walk->seen, function) &&
            map_get(&library->names, ir_name(function))) {
            vec_push(walk->arena, &hidden, (Hidden){function, ir_copy_name(walk->arena, function)});
            ir_rename(function, "");
        }
    return hidden;
}

static void reveal(LLVMModuleRef module, const HiddenList *hidden) {
    vec_each (item, hidden) {
        LLVMValueRef taken = LLVMGetNamedFunction(module, item->name);
        if (taken) {
            LLVMReplaceAllUsesWith(item->declaration, taken);
            LLVMDeleteFunction(item->declaration);
        } else {
            ir_rename(item->declaration, item->name);
        }
    }
}

static bool take_from(const Walk *walk, const Library *library) {
    Worker *worker = walk->program->worker;
    LLVMModuleRef module;
    if (!read_lazily(worker, library->bitcode, &module))
        return false;
    each_function (function, module)
        offer(walk->program, library, function);
    each_global (global, module)
        offer(walk->program, library, global);
    withdraw_others(module);
    HiddenList hidden = hide_unreached(walk, library);
    if (!link_module(worker, module))
        return false;
    reveal(worker->module, &hidden);
    return true;
}

// Native code may need what no bitcode calls.
static void declare_needs_of_native_code(Program *program) {
    Worker *worker = program->worker;
    LLVMTypeRef unknown = LLVMFunctionType(LLVMVoidTypeInContext(worker->context), NULL, 0, false);
    vec_each (name, &program->roots)
        if (!ir_find(worker->module, *name) && libraries_define(program, *name))
            LLVMAddFunction(worker->module, *name, unknown);
}

static const Library *first_needed(const Program *program) {
    const Library *first = NULL;
    vec_each (global, &program->reached) {
        const Library *library =
            LLVMIsDeclaration(*global) ? library_with(program, ir_name(*global)) : NULL;
        first = library && (!first || library < first) ? library : first;
    }
    return first;
}

bool program_complete(Program *program) {
    declare_needs_of_native_code(program);
    for (;;) {
        SCOPED_ARENA(arena);
        Walk walk = {program, .arena = &arena};
        if (program->makes_calls_direct)
            pointers_give_identities(program);
        walk_from_roots(&walk);
        const Library *library = first_needed(program);
        if (!library)
            return true;
        if (!take_from(&walk, library))
            return false;
    }
}
