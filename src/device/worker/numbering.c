// flang 22 numbers the bindings in device code as if the table had no gaps. The bitcode does not
// say which type a call was meant for, so that can be suspected here, but not mended.
#include "device/worker/worker.h"

// The entry that is number `wanted` among those that have a procedure, or `wanted` if none is.
static unsigned nth_present(Worker *worker, LLVMValueRef table, unsigned wanted) {
    for (unsigned i = 0, seen = 0; i < ir_operand_count(table); i++) {
        Values named = {0};
        ir_named_globals(worker->arena, LLVMGetOperand(table, i), &named);
        if (named.count && LLVMIsAFunction(named.items[0]) && seen++ == wanted)
            return i;
    }
    return wanted;
}

void numbering_warn(Worker *worker, LLVMModuleRef tables) {
    Values calls = indirect_calls(worker);
    Strings types = {0};
    each_global (global, tables) {
        if (type_info_kind(ir_name(global)) != TYPE_INFO_BINDINGS || LLVMIsDeclaration(global))
            continue;
        vec_each (call, &calls) {
            unsigned binding = binding_called(worker, LLVMGetCalledValue(*call));
            if (binding != BINDING_UNKNOWN &&
                nth_present(worker, LLVMGetInitializer(global), binding) != binding)
                strings_add_new(worker->arena, &types,
                                fortran_type_name(worker->arena, ir_name(global)));
        }
    }
    if (types.count)
        warn(worker->diag,
             "%s: if device code here calls a binding of an object declared as %s, flang 22 makes "
             "it reach the wrong procedure; make such calls in the unit that defines all the "
             "type's bindings, and declare each of them target",
             worker->name, strings_join(worker->arena, &types, " or "));
}
