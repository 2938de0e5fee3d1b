// Small conveniences over LLVM's C interface.
#pragma once

#include "base/vec.h"

#include <llvm-c/Core.h>
#include <llvm-c/Target.h>
#include <stdbool.h>

typedef VEC(LLVMValueRef) Values;

// The version of the LLVM library that this worker runs on, which may be later than its headers.
unsigned ir_llvm_major(void);

bool values_contain(const Values *values, LLVMValueRef wanted);

enum {
    GENERIC_SPACE = 0,
    GLOBAL_SPACE = 1,
    SHARED_SPACE = 3,
    CONSTANT_SPACE = 4,
    POINTER_SIZE = 8,
};

#define each_function(function, module)                                                            \
    for (LLVMValueRef function = LLVMGetFirstFunction(module); function;                           \
         function = LLVMGetNextFunction(function))
#define each_global(global, module)                                                                \
    for (LLVMValueRef global = LLVMGetFirstGlobal(module); global;                                 \
         global = LLVMGetNextGlobal(global))
#define each_instruction(instruction, function)                                                    \
    for (LLVMValueRef instruction = ir_first_instruction(function); instruction;                   \
         instruction = ir_next_instruction(instruction))
#define each_use(use, value)                                                                       \
    for (LLVMUseRef use = LLVMGetFirstUse(value); use; use = LLVMGetNextUse(use))

LLVMValueRef ir_first_instruction(LLVMValueRef function);
LLVMValueRef ir_next_instruction(LLVMValueRef instruction);
LLVMValueRef ir_function_of(LLVMValueRef instruction);
unsigned ir_operand_count(LLVMValueRef value);

// Valid until the value is renamed or deleted.
const char *ir_name(LLVMValueRef value);
const char *ir_copy_name(Arena *arena, LLVMValueRef value);
void ir_rename(LLVMValueRef value, const char *name);
// "" if the function lacks it.
const char *ir_string_attribute(Arena *arena, LLVMValueRef function, const char *key);
// A null value removes it.
void ir_set_string_attribute(LLVMValueRef function, const char *key, const char *value);
// For attributes that have no value, such as noinline.
bool ir_has_attribute(LLVMValueRef function, const char *name);
void ir_add_attribute(LLVMContextRef context, LLVMValueRef function, const char *name);
// The function or variable of this name, or null.
LLVMValueRef ir_find(LLVMModuleRef module, const char *name);
Values ir_named_nodes(Arena *arena, LLVMModuleRef module, const char *name);
Values ir_calls_of(Arena *arena, LLVMModuleRef module, const char *name);
unsigned ir_operand_number(LLVMUseRef use);
// Whether the constant is only an item of llvm.used or its like.
bool ir_is_only_listed(LLVMValueRef constant);

bool ir_is_kernel(LLVMValueRef function);
bool ir_is_local(LLVMValueRef global);
// llvm.used and its like, and the intrinsics.
bool ir_is_llvm_own(LLVMValueRef global);
// Whether code or a global uses the value. A constant that nothing uses any more does not count.
bool ir_is_used(LLVMValueRef value);
// Whether a declaration needs no definition from any unit, library or driver.
bool ir_may_stay_undefined(LLVMValueRef global);
unsigned ir_address_space(LLVMValueRef pointer);
uint64_t ir_size_of(LLVMModuleRef module, LLVMTypeRef type);

// Positions the builder. New instructions also take this instruction's source location.
void ir_insert_before(LLVMBuilderRef builder, LLVMValueRef instruction);
void ir_copy_mmra(LLVMValueRef from, LLVMValueRef to);

// The function that an instruction calls by name, or null.
LLVMValueRef ir_direct_callee(LLVMValueRef instruction);
bool ir_is_indirect_call(LLVMValueRef instruction);
bool ir_is_memory_copy(LLVMValueRef instruction);

// The bytes that a getelementptr adds. False if an index is not constant.
bool ir_gep_offset(LLVMModuleRef module, LLVMValueRef gep, int64_t *offset);
// Takes casts and constant offsets off a pointer, and adds the offsets up.
LLVMValueRef ir_strip_offsets(LLVMModuleRef module, LLVMValueRef pointer, int64_t *offset);
// Where element number index of a structure, array or vector lies, and its type.
uint64_t ir_element_offset(LLVMModuleRef module, LLVMTypeRef aggregate, unsigned index);
LLVMTypeRef ir_element_type(LLVMTypeRef aggregate, unsigned index);

bool ir_is_constant_aggregate(LLVMValueRef constant);
// The scalar that starts at this offset in a constant, or null. The constant may be null too.
LLVMValueRef ir_constant_at(LLVMModuleRef module, LLVMValueRef constant, uint64_t offset);
// Appends the functions and variables that a constant names, without looking inside them.
void ir_named_globals(Arena *arena, LLVMValueRef constant, Values *globals);

// build.c: making code.
LLVMTypeRef ir_pointer_type(LLVMContextRef context);
// A local one, which LLVM gives another name if this is taken.
LLVMValueRef ir_add_variable(LLVMModuleRef module, const char *name, LLVMValueRef value);
// A function of one parameter whose result depends on nothing else.
LLVMValueRef ir_declare_pure(LLVMModuleRef module, const char *name, LLVMTypeRef result,
                             LLVMTypeRef parameter);
// These make a declaration local, give it its first block, and put the builder there.
void ir_start_function(LLVMBuilderRef builder, LLVMValueRef function);
void ir_start_inlined_function(LLVMBuilderRef builder, LLVMValueRef function);
// Calls a function by name, and declares it if need be.
LLVMValueRef ir_call(LLVMBuilderRef builder, LLVMModuleRef module, const char *name,
                     LLVMTypeRef result, LLVMValueRef *arguments, unsigned count);
// The same for a call that is there already.
void ir_redirect(LLVMValueRef call, const char *name);
// Returns what the call gives, if anything.
void ir_return(LLVMBuilderRef builder, LLVMValueRef call);
LLVMValueRef ir_offset(LLVMBuilderRef builder, LLVMValueRef pointer, uint64_t bytes);
LLVMValueRef ir_const_offset(LLVMValueRef pointer, uint64_t bytes);
// Gives an instruction metadata that has no operands, such as invariant.load.
void ir_add_empty_metadata(LLVMValueRef instruction, const char *kind);
// Gives a call an attribute of LLVM's own. The value is 0 for one that has none.
void ir_annotate_call(LLVMValueRef call, const char *name, uint64_t value);
// Erases the instruction too.
void ir_replace(LLVMValueRef instruction, LLVMValueRef value);
