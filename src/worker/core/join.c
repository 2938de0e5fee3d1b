// Links two modules, after settling what LLVM's linker would refuse or lose.
#include "worker/core/worker.h"

#include <llvm-c/Linker.h>
#include <string.h>

#define FLAGS "llvm.module.flags"

// A module flag's operands.
enum {
    FLAG_KEY = 1,
    FLAG_VALUE = 2,
};

static const char *flag_key(Arena *arena, LLVMValueRef flag) {
    unsigned length = 0;
    const char *key = LLVMGetMDString(LLVMGetOperand(flag, FLAG_KEY), &length);
    return arena_strndup(arena, key ? key : "", length);
}

// Such module flags say how the unit would be optimised at a link, and nothing about its code.
static bool is_about_lto(const char *key) {
    static const char *const keys[] = {"EnableSplitLTOUnit", "ThinLTO", "UnifiedLTO"};
    return text_is_one_of(key, keys);
}

// Whether the flag nvvm-reflect-ftz could still matter to the module. Code asks through
// __nvvm_reflect whether to flush denormals, and clang has usually replaced those calls already.
static bool may_ask_about_flushing(LLVMModuleRef module) {
    each_function (function, module)
        if (LLVMIsDeclaration(function) && LLVMGetFirstUse(function) &&
            (strstr(ir_name(function), "reflect") || text_starts_with(ir_name(function), "__nv_")))
            return true;
    return false;
}

// LLVM refuses to link modules whose flags differ. Where a flag cannot affect the new module's
// code, it takes the value that the linked module already has.
static void adopt_moot_flags(Worker *worker, LLVMModuleRef module) {
    SCOPED_ARENA(arena);
    Values flags = ir_named_nodes(&arena, module, FLAGS);
    vec_each (flag, &flags) {
        const char *key = flag_key(&arena, *flag);
        LLVMMetadataRef known = LLVMGetModuleFlag(worker->module, key, strlen(key));
        if (known && known != LLVMGetModuleFlag(module, key, strlen(key)) &&
            (is_about_lto(key) ||
             (text_equal(key, "nvvm-reflect-ftz") && !may_ask_about_flushing(module))))
            LLVMReplaceMDNodeOperandWith(*flag, FLAG_VALUE, known);
    }
}

// Of two declarations of dynamic shared memory, the linker would keep the first one's alignment.
static void keep_strictest_alignment(Worker *worker, LLVMModuleRef module) {
    each_global (global, module) {
        LLVMValueRef known = LLVMGetNamedGlobal(worker->module, ir_name(global));
        if (known && LLVMIsDeclaration(known) && ir_address_space(known) == SHARED_SPACE &&
            LLVMGetAlignment(global) > LLVMGetAlignment(known))
            LLVMSetAlignment(known, LLVMGetAlignment(global));
    }
}

bool link_module(Worker *worker, LLVMModuleRef module) {
    LLVMSetTarget(module, LLVMGetTarget(worker->module));
    LLVMSetDataLayout(module, LLVMGetDataLayoutStr(worker->module));
    adopt_moot_flags(worker, module);
    keep_strictest_alignment(worker, module);
    return !LLVMLinkModules2(worker->module, module) ||
           fail(worker->diag, "cannot link its device code: %s", worker->llvm_error);
}

static const char *printed(Arena *arena, LLVMValueRef value) {
    char *text = LLVMPrintValueToString(value);
    const char *copy = arena_printf(arena, "%s", text);
    LLVMDisposeMessage(text);
    return copy;
}

// One unit with full debug information stops ptxas from optimising any, and one that needs a later
// PTX version raises it for all.
const char *module_settings(Worker *worker, LLVMModuleRef module) {
    Arena *arena = worker->arena;
    Strings settings = {0};
    Values flags = ir_named_nodes(arena, module, FLAGS),
           units = ir_named_nodes(arena, module, "llvm.dbg.cu");
    vec_each (flag, &flags) {
        LLVMValueRef value = LLVMGetOperand(*flag, FLAG_VALUE);
        if (value && LLVMIsAConstant(value) && !is_about_lto(flag_key(arena, *flag)))
            strings_add(arena, &settings, flag_key(arena, *flag), printed(arena, value));
    }
    vec_each (unit, &units) {
        const char *kind = strstr(printed(arena, *unit), "emissionKind: ");
        strings_add_new(arena, &settings,
                        kind ? arena_strndup(arena, kind, strcspn(kind, ",)")) : "");
    }
    each_function (function, module)
        if (!LLVMIsDeclaration(function) && ir_is_kernel(function))
            strings_add_new(arena, &settings,
                            ir_string_attribute(arena, function, "target-features"));
    return strings_join(arena, &settings, " ");
}
