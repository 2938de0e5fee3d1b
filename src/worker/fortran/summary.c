// What tools may want to know of a finished image and cannot read from its code. It goes into the
// properties of the image's offload binary.
#include "base/report.h"
#include "device/protocol.h"
#include "typeinfo/device_calls.h"
#include "worker/fortran/program.h"

static void report_property(Worker *worker, const char *key, const char *value) {
    report(REPORT_PROPERTY, arena_printf(worker->arena, "%s=%s", key, value));
}

static const char *why_indirect(const Program *program, LLVMValueRef call) {
    LLVMValueRef source = ir_direct_callee(LLVMGetCalledValue(call));
    if (!source || !translator_binding(ir_name(source), &(unsigned){0}))
        return "OpenMP's runtime calls a region or a reduction through a pointer";
    return program->is_mixed ? "the procedure may be in code that missed fatweld-flang"
                             : "the procedure may be in another file";
}

static json_t *describe_call(const Program *program, LLVMValueRef call) {
    unsigned length = 0;
    const char *file = LLVMGetDebugLocFilename(call, &length);
    return json_pack(
        "{s:o, s:i, s:s}", "file",
        json_of_text(length ? arena_strndup(program->worker->arena, file, length) : NULL), "line",
        (int)LLVMGetDebugLocLine(call), "reason", why_indirect(program, call));
}

static json_t *describe_kernel(const Program *program, LLVMValueRef kernel,
                               json_int_t *called_weight) {
    SCOPED_ARENA(arena);
    json_t *calls = json_array();
    Values reached = {0};
    Map seen = {0};
    vec_push(&arena, &reached, kernel);
    for (size_t i = 0; i < reached.count; i++)
        each_instruction (instruction, reached.items[i]) {
            *called_weight += i != 0;
            if (ir_is_indirect_call(instruction))
                json_array_append_new(calls, describe_call(program, instruction));
            for (unsigned k = 0; k < ir_operand_count(instruction); k++) {
                LLVMValueRef function = LLVMIsAFunction(LLVMGetOperand(instruction, k));
                if (function && !map_get_pointer(&seen, function)) {
                    map_put_pointer(&arena, &seen, function, function);
                    vec_push(&arena, &reached, function);
                }
            }
        }
    unsigned length = 0;
    const char *file = LLVMGetDebugLocFilename(kernel, &length);
    return json_pack("{s:o, s:o}", "file",
                     json_of_text(length ? arena_strndup(&arena, file, length) : NULL),
                     "indirect_calls", calls);
}

void summary_report(Program *program) {
    Worker *worker = program->worker;
    json_int_t called_weight = 0;
    json_t *kernels = json_owned(worker->arena, json_object());
    each_function (function, worker->module)
        if (ir_is_kernel(function) && !ir_is_local(function) && !LLVMIsDeclaration(function))
            json_object_set_new(kernels, ir_name(function),
                                describe_kernel(program, function, &called_weight));
    report_json(REPORT_CALLED_WEIGHT, json_integer(called_weight));
    report_property(worker, KERNELS_PROPERTY, json_line(worker->arena, kernels));
    if (program->is_mixed || !program->bindings_called.count)
        return;
    report_property(worker, CALLS_PROPERTY,
                    strings_join(worker->arena, &program->bindings_called, " "));
    report_property(worker, TYPES_PROPERTY,
                    strings_join(worker->arena, &program->type_numbers.symbols, " "));
}
