// The device link of an OpenMP program, with all its units in view. program.c gives the order of
// the passes, and calls.c tells how a call reaches its procedure.
#pragma once

#include "abi/channel.h"
#include "base/map.h"
#include "device/facts.h"
#include "worker/core/worker.h"

// On each function that the launcher compiled.
#define FROM_LAUNCHER_ATTRIBUTE "fatweld-launched"

enum {
    MOST_COMPARED = 4, // looking up a number costs about as much as this many comparisons
};

typedef struct Type Type;
struct Type {
    const char *descriptor; // flang's name for it, which the host's copy has
    Type *parent;
    VEC(Type *) children;
    Strings bindings; // their procedures' names; "" where the table has none
    bool is_abstract;
    size_t number, last_number; // its extensions have the numbers after its own, up to the last
};

typedef VEC(Type *) Types;

// The things that a test of many cases tells apart, by their number in this list, counted from 1.
typedef struct {
    const char *function; // gives the number of an identity, or 0
    Strings symbols;
} Numbering;

typedef struct {
    Bytes bitcode;
    Map names; // that it defines
} Library;

typedef VEC(Library) Libraries;

// What came from shared libraries. Each unit is known by its digest.
typedef struct {
    Map of_types; // by descriptor; "" if the program's own objects have that type
    Strings reported;
} LibraryUnits;

// Something that a device cannot run.
typedef struct {
    const char *text_symbol; // of its stop's message
    const char *warning;
} Fault;

typedef struct {
    Worker *worker;
    // Stock code is in the image too, and has its own ideas of types. It all then keeps the means
    // of a unit that is compiled by itself: slots, translated calls, and the host's type info.
    bool is_mixed;
    UnitFacts facts; // of all the units together
    Strings roots;   // what the host or native code uses by name
    Map provided;    // by native code
    LibraryUnits library_units;

    Types types; // by number, from 1
    Map types_by_descriptor;
    bool has_special_procedures; // such as a finaliser, in any type
    Numbering type_numbers;
    Numbering procedure_numbers; // of those that a pointer may lead to
    Strings bindings_called;     // as call marks
    Map is_pointed_at, is_closure;
    Map variables; // the host's, by their declarations (variables.h)

    Map ways; // by which kernels reach each procedure, for messages
    VEC(Fault) faults;
    ImageNeeds needs;

    Libraries libraries;
    bool makes_calls_direct; // until the optimiser has run
    bool is_complete;        // nothing more will be taken from them
    Values reached;          // by the last walk, and valid until the module next changes
} Program;

// units.c: reads the units into worker->module.
bool units_load(Program *program);
// A procedure by its name in HLFIR or in LLVM, or null.
LLVMValueRef program_procedure(const Program *program, const char *name);

// library_units.c: reports the units of shared libraries that the image depends on.
void library_units_note(Program *program, const DeviceUnit *unit, LLVMModuleRef module);
// Once only what kernels reach is left, and before any of it is inlined.
void library_units_report_procedures(Program *program);
void library_units_report_identity(Program *program, const char *symbol);

// libraries.c
bool libraries_open(Program *program, const DeviceUnits *files);
bool libraries_define(const Program *program, const char *name);
// Walks from the roots, and takes from the libraries what is reached but undefined, until nothing
// more is. It may be called again after a pass has added calls.
bool program_complete(Program *program);

// identities.c. During optimisation a declared variable, its token, stands for each identity.
LLVMValueRef identity_of(Program *program, const char *symbol);
const char *identity_symbol(LLVMValueRef value); // null if the value is no token
LLVMValueRef numbering_function(Program *program, const Numbering *numbering);
void numberings_fold(Program *program);
// Defines the numbering's function, if it is used. `more` are keys that follow its symbols' own.
void numbering_define(Program *program, const Numbering *numbering, const Values *more);
// Has code load each identity, and reports what the runtime must write where.
bool identities_resolve(Program *program);

// types.c
void types_read(Program *program);
void types_give_identities(Program *program);
Type *type_of_identity(const Program *program, LLVMValueRef value); // or null
LLVMValueRef type_identity(Program *program, const Type *type);
// The device's own copy of the descriptor, which is kept until identities are resolved.
LLVMValueRef type_copy(const Program *program, const Type *type);
// Before optimisation, on each call that is reached.
void types_mend_call(Program *program, LLVMValueRef call);
// Answers __fatweld_type_info and __fatweld_type_identity where the argument is a constant; and
// later defines them.
void types_fold(Program *program);
void types_define_lookups(Program *program);

// pointers.c
#define CLOSURE_BIT (UINT64_C(1) << 63)
void pointers_give_identities(Program *program);
void pointers_make_closures(Program *program);

// calls.c. Rewrites the indirect calls of a function.
void calls_make_direct(Program *program, LLVMValueRef function);

// pins.c
void pins_add(Program *program);
void pins_require(Program *program, LLVMValueRef procedure);
// The function that turns a host procedure into the device's. `binding` may be BINDING_UNKNOWN.
LLVMValueRef pins_translator(Program *program, unsigned binding);

// plain_loops.c
void plain_loops_apply(Program *program);
bool is_openmp_runtime(LLVMValueRef function);
// Whether every thread runs the whole kernel.
bool is_spmd_kernel(const Worker *worker, LLVMValueRef kernel);
// The set of functions that call or name a goal, directly or not, and the goals.
Map functions_leading_to(Arena *arena, const Worker *worker, bool is_goal(LLVMValueRef));

// threads.c
void threads_apply(Program *program);

// mathematics.c: for each function that a GPU's kernels reach.
void mathematics_lower(Worker *worker, LLVMValueRef function);

// inlining.c: before the first round of optimisation.
void inlining_limit(Program *program);
void inlining_forbid(Worker *worker, LLVMValueRef call);

// runtime_calls.c: before anything is taken from the libraries.
void runtime_calls_choose(Program *program);

// summary.c
void summary_report(Program *program);

// characters.c
void characters_pass_as_stock_does(Program *program);
// A function of that type which calls the procedure, or null if it is of no such use.
LLVMValueRef characters_adapter(Worker *worker, LLVMValueRef procedure, LLVMTypeRef wanted);

// variables.c. The second needs direct calls, and runs before optimisation.
void variables_declare(Program *program);
void variables_study_kernels(Program *program);
// variable_table.c
bool variables_make_table(Program *program);

// descriptors.c
void descriptors_align(Worker *worker, LLVMValueRef function);

// faults.c. The ways are noted before procedures are inlined.
void faults_note_ways(Program *program);
// The fault is what the procedure does, such as "calls f, which has no device code".
void faults_stop_before(Program *program, LLVMValueRef instruction, const char *fault,
                        bool is_worth_warning);
void faults_warn(const Program *program);

// wide_reals.c, for a GPU. The first comes before optimisation, which may move arithmetic out of a
// branch that is never taken.
void wide_reals_stop(Program *program);
void wide_reals_retype_variables(Worker *worker);

// memory.c. The first two come before optimisation, which takes what it knows of a variable's
// address for granted. The last comes after, since LLVM turns small allocations into variables.
void memory_check_allocations(Worker *worker);
void memory_move_automatics(Program *program);
void memory_gather_frames(Worker *worker);

// recursion.c. At least one function of each cycle of calls that the globals lead to.
Values recursion_find(Worker *worker, const Values *globals);
void recursion_guard(Program *program);

// host_calls.c, for the CPU device.
bool host_calls_redirect(Program *program);

// shared_memory.c
void shared_memory_mend(Worker *worker);

// cpu_kernels.c
void cpu_kernels_unpack_arguments(Worker *worker);

// undefined.c: what is reached and has no device code.
bool undefined_stop(Program *program);
// Ends the block with a call of __fatweld_fail, or of one of its kin that takes an identity.
void build_stop(Worker *worker, const char *function, const char *message, LLVMValueRef identity);
