// For TASK_SYMBOLS: reports what a unit defines and needs, so that a link can tell which units
// are independent of each other, and which of those can share a module.
#include "device/protocol.h"
#include "worker/core/worker.h"

enum {
    FUNCTION_WEIGHT = 40, // what an empty one costs to compile, in instructions
};

static bool is_mergeable(LLVMValueRef global) {
    LLVMLinkage linkage = LLVMGetLinkage(global);
    return linkage == LLVMLinkOnceODRLinkage || linkage == LLVMWeakODRLinkage ||
           linkage == LLVMAvailableExternallyLinkage;
}

// Whether two modules can each have a copy without anyone noticing.
static bool may_be_copied(LLVMValueRef global) {
    if (LLVMIsAFunction(global))
        return is_mergeable(global);
    return is_mergeable(global) && LLVMIsAGlobalVariable(global) &&
           !type_info_kind(ir_name(global)) &&
           (ir_address_space(global) == SHARED_SPACE ||
            (LLVMIsGlobalConstant(global) && LLVMGetUnnamedAddress(global) != LLVMNoUnnamedAddr));
}

static void report_symbol(LLVMValueRef global) {
    const char *name = ir_name(global);
    if (ir_is_llvm_own(global) || LLVMGetLinkage(global) == LLVMPrivateLinkage ||
        text_equal(name, HOST_USES_LIST))
        return;
    if (LLVMIsDeclaration(global)) {
        if (ir_is_used(global))
            report(ir_may_stay_undefined(global) ? REPORT_WANTS : REPORT_NEEDS, name);
        return;
    }
    if (!ir_is_local(global))
        report(may_be_copied(global) ? REPORT_OFFERS : REPORT_OWNS, name);
    if (LLVMIsAGlobalVariable(global))
        report(REPORT_VARIABLE, name);
    else if (LLVMIsAFunction(global) && ir_is_kernel(global))
        report(REPORT_KERNEL, name);
}

// llvm.used and its like name functions too, but make no pointer that code could see.
static bool makes_pointer(LLVMValueRef value, LLVMValueRef user) {
    if (LLVMIsAInstruction(user)) {
        for (unsigned i = 0; i + 1 < ir_operand_count(user); i++)
            if (LLVMGetOperand(user, i) == value)
                return true;
        return ir_direct_callee(user) != value;
    }
    if (LLVMIsAGlobalValue(user))
        return !ir_is_llvm_own(user);
    each_use (use, user)
        if (makes_pointer(user, LLVMGetUser(use)))
            return true;
    return false;
}

static bool deals_in_function_pointers(LLVMValueRef function) {
    each_use (use, function)
        if (makes_pointer(function, LLVMGetUser(use)))
            return true;
    each_instruction (instruction, function)
        if (ir_is_indirect_call(instruction))
            return true;
    return false;
}

// Constant memory counts by the byte, so that no bundle of units comes near a module's 64 KiB.
static uint64_t weight_of(LLVMModuleRef module) {
    uint64_t weight = 0;
    each_function (function, module) {
        weight += LLVMIsDeclaration(function) ? 0 : FUNCTION_WEIGHT;
        each_instruction (instruction, function)
            weight++;
    }
    each_global (global, module)
        if (ir_address_space(global) == CONSTANT_SPACE)
            weight += ir_size_of(module, LLVMGlobalGetValueType(global)) + LLVMGetAlignment(global);
    return weight;
}

bool symbols_report(Worker *worker, const DeviceUnit *unit) {
    LLVMModuleRef module;
    if (!load_unit(worker, unit, &module))
        return false;
    bool has_function_pointers = false;
    each_function (function, module) {
        report_symbol(function);
        has_function_pointers = has_function_pointers || deals_in_function_pointers(function);
    }
    each_global (global, module)
        report_symbol(global);
    for (LLVMValueRef alias = LLVMGetFirstGlobalAlias(module); alias;
         alias = LLVMGetNextGlobalAlias(alias))
        report_symbol(alias);
    if (has_function_pointers)
        report(REPORT_OWNS, FUNCTION_ADDRESSES);
    report_json(REPORT_WEIGHT, json_integer((json_int_t)weight_of(module)));
    size_t assembly_size; // module-level assembly may define names that we cannot see
    LLVMGetModuleInlineAsm(module, &assembly_size);
    if (!assembly_size)
        report(REPORT_SETTINGS, module_settings(worker, module));
    LLVMDisposeModule(module);
    return true;
}
