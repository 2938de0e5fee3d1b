// Mathematics for a GPU. LLVM would call libm or the compiler's support library, and a GPU has
// neither. Such calls go to NVIDIA's libdevice (__nv_*) or to src/devicelib/gpu (__fatweld_*).
#include "worker/fortran/program.h"

#include <string.h>

// As libm names them. Most are also intrinsics of LLVM, and all have a form for 32 bits.
static const char *const in_libdevice[] = {
    "acos",  "acosh", "asin",  "asinh",     "atan", "atan2",     "atanh",  "cbrt",  "cos",
    "cosh",  "cospi", "erf",   "erfc",      "exp",  "exp10",     "exp2",   "expm1", "fdim",
    "fmod",  "hypot", "ilogb", "j0",        "j1",   "jn",        "lgamma", "log",   "log10",
    "log1p", "log2",  "logb",  "nextafter", "pow",  "remainder", "scalbn", "sin",   "sinh",
    "sinpi", "tan",   "tanh",  "tgamma",    "y0",   "y1",        "yn"};

// LLVM compiles its own intrinsics for these, so only calls by libm's name need libdevice.
static const char *const native[] = {"ceil", "copysign", "fabs",  "floor", "fma",
                                     "fmax", "fmin",     "frexp", "ldexp", "nearbyint",
                                     "rint", "round",    "sqrt",  "trunc"};

static const char *const complex[] = {"cabs",   "cacos", "cacosh", "casin", "casinh", "catan",
                                      "catanh", "ccos",  "ccosh",  "cexp",  "clog",   "cpow",
                                      "csin",   "csinh", "csqrt",  "ctan",  "ctanh"};

static const struct {
    const char *name, *target;
    bool has_long_exponent, has_long_result;
} renamed[] = {
    {"lrint", "__nv_llrint", .has_long_result = true},
    {"lround", "__nv_llround", .has_long_result = true},
    {"llrint", "__nv_llrint", .has_long_result = true},
    {"llround", "__nv_llround", .has_long_result = true},
    {"powi", "__fatweld_powi", .has_long_exponent = true},
    {"_FortranAcpowi", "__fatweld_cpowi", .has_long_exponent = true},
    {"_FortranAcpowk", "__fatweld_cpowi", .has_long_exponent = true},
    {"_FortranAzpowi", "__fatweld_cpowi", .has_long_exponent = true},
    {"_FortranAzpowk", "__fatweld_cpowi", .has_long_exponent = true},
};

enum {
    MOST_OPERANDS = 4, // two complex numbers
    WIDE_BITS = 128,
};

typedef struct {
    const char *name; // for 64 bits; null if there is none
    bool has_long_exponent, has_long_result;
} Target;

static bool is_among(const char *name, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!strcmp(name, names[i]))
            return true;
    return false;
}

static bool is_kind(LLVMTypeRef type, LLVMTypeKind kind) {
    return LLVMGetTypeKind(type) == kind;
}

// The type in which a real or a complex number's parts are computed, or null if a GPU has none.
static LLVMTypeRef working_type(LLVMTypeRef type) {
    if (is_kind(type, LLVMStructTypeKind) && LLVMCountStructElementTypes(type) == 2)
        type = LLVMStructGetTypeAtIndex(type, 0);
    if (is_kind(type, LLVMHalfTypeKind) || is_kind(type, LLVMBFloatTypeKind))
        return LLVMFloatTypeInContext(LLVMGetTypeContext(type));
    return is_kind(type, LLVMFloatTypeKind) || is_kind(type, LLVMDoubleTypeKind) ? type : NULL;
}

static Target find_target(Worker *worker, const char *name, bool is_intrinsic) {
    for (size_t i = 0; i < COUNT_OF(renamed); i++)
        if (!strcmp(name, renamed[i].name))
            return (Target){renamed[i].target, renamed[i].has_long_exponent,
                            renamed[i].has_long_result};
    if (is_among(name, complex, COUNT_OF(complex)))
        return (Target){.name = arena_printf(worker->arena, "__fatweld_%s", name)};
    if (is_among(name, in_libdevice, COUNT_OF(in_libdevice)) ||
        (!is_intrinsic && is_among(name, native, COUNT_OF(native))))
        return (Target){.name = arena_printf(worker->arena, "__nv_%s", name)};
    return (Target){0};
}

// From llvm.exp.f32, expf or exp.
static Target target_of(Worker *worker, LLVMValueRef function, LLVMTypeRef real) {
    bool is_intrinsic = LLVMGetIntrinsicID(function);
    const char *name = ir_name(function) + (is_intrinsic ? strlen("llvm.") : 0);
    size_t length = strcspn(name, ".");
    if (!is_intrinsic && is_kind(real, LLVMFloatTypeKind) && text_ends_with(name, "f"))
        length--;
    return find_target(worker, arena_strndup(worker->arena, name, length), is_intrinsic);
}

static const char *in_precision(Worker *worker, const char *name, LLVMTypeRef real) {
    return arena_printf(worker->arena, "%s%s", name, is_kind(real, LLVMFloatTypeKind) ? "f" : "");
}

static LLVMValueRef convert(Worker *worker, LLVMValueRef value, LLVMTypeRef type) {
    if (LLVMTypeOf(value) == type)
        return value;
    return is_kind(type, LLVMIntegerTypeKind)
               ? LLVMBuildIntCast2(worker->builder, value, type, true, "")
               : LLVMBuildFPCast(worker->builder, value, type, "");
}

// Complex operands are passed as their parts, and 16-bit reals are widened.
static void redirect(Worker *worker, LLVMValueRef instruction, unsigned operand_count,
                     Target target, LLVMTypeRef real) {
    LLVMTypeRef long_type = LLVMInt64TypeInContext(worker->context);
    LLVMValueRef operands[MOST_OPERANDS];
    unsigned count = 0;
    ir_insert_before(worker->builder, instruction);
    for (unsigned i = 0; i < operand_count; i++) {
        LLVMValueRef operand = LLVMGetOperand(instruction, i);
        LLVMTypeRef type = LLVMTypeOf(operand);
        if (is_kind(type, LLVMStructTypeKind))
            for (unsigned part = 0; part < 2; part++)
                operands[count++] = LLVMBuildExtractValue(worker->builder, operand, part, "");
        else if (working_type(type))
            operands[count++] = convert(worker, operand, real);
        else
            operands[count++] =
                convert(worker, operand, target.has_long_exponent ? long_type : type);
    }
    LLVMTypeRef wanted = LLVMTypeOf(instruction), result = wanted;
    if (target.has_long_result)
        result = long_type;
    else if (!is_kind(wanted, LLVMStructTypeKind) && working_type(wanted))
        result = real;
    const char *name = in_precision(worker, target.name, real);
    ir_replace(instruction,
               convert(worker,
                       ir_call(worker->builder, worker->module, name, result, operands, count),
                       wanted));
}

// The precision of a function that takes few enough operands to be one of libm's, or null.
static LLVMTypeRef precision_of(LLVMValueRef function) {
    LLVMTypeRef real = NULL;
    unsigned parts = 0;
    for (LLVMValueRef each = LLVMGetFirstParam(function); each; each = LLVMGetNextParam(each)) {
        parts += is_kind(LLVMTypeOf(each), LLVMStructTypeKind) ? 2 : 1;
        real = real ? real : working_type(LLVMTypeOf(each));
    }
    return parts <= MOST_OPERANDS ? real : NULL;
}

static void lower_call(Worker *worker, LLVMValueRef call, LLVMValueRef callee) {
    LLVMTypeRef real = precision_of(callee);
    Target target = real ? target_of(worker, callee, real) : (Target){0};
    if (target.name)
        redirect(worker, call, LLVMGetNumArgOperands(call), target, real);
}

static bool is_wide(LLVMTypeRef type) {
    return is_kind(type, LLVMIntegerTypeKind) && LLVMGetIntTypeWidth(type) == WIDE_BITS;
}

// Between a real and an integer of kind 16.
static void lower_conversion(Worker *worker, LLVMValueRef instruction, bool is_signed) {
    LLVMValueRef operands[] = {LLVMGetOperand(instruction, 0),
                               LLVMConstInt(LLVMInt1TypeInContext(worker->context), is_signed, 0)};
    LLVMTypeRef from = LLVMTypeOf(operands[0]), to = LLVMTypeOf(instruction);
    const char *name = "__fatweld_to_wide";
    LLVMTypeRef result = is_wide(to) ? to : working_type(to);
    ir_insert_before(worker->builder, instruction);
    if (is_wide(to) && working_type(from))
        operands[0] = convert(worker, operands[0], LLVMDoubleTypeInContext(worker->context));
    else if (is_wide(from) && result)
        name = in_precision(worker, "__fatweld_from_wide", result);
    else
        return;
    ir_replace(
        instruction,
        convert(worker, ir_call(worker->builder, worker->module, name, result, operands, 2), to));
}

static void lower_shift(Worker *worker, LLVMValueRef shift, LLVMOpcode opcode) {
    LLVMValueRef operands[] = {LLVMGetOperand(shift, 0), LLVMGetOperand(shift, 1)};
    if (!is_wide(LLVMTypeOf(shift)) || LLVMIsConstant(operands[1]))
        return;
    const char *name = opcode == LLVMShl    ? "__fatweld_shift_left"
                       : opcode == LLVMLShr ? "__fatweld_shift_right"
                                            : "__fatweld_shift_signed";
    ir_insert_before(worker->builder, shift);
    ir_replace(shift,
               ir_call(worker->builder, worker->module, name, LLVMTypeOf(shift), operands, 2));
}

static void lower(Worker *worker, LLVMValueRef instruction) {
    LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    LLVMValueRef callee = ir_direct_callee(instruction);
    const char *name = callee && LLVMIsDeclaration(callee) ? ir_name(callee) : "";
    LLVMTypeRef real = working_type(LLVMTypeOf(instruction));
    if (opcode == LLVMFRem && real) // LLVM's own code for it is not exact
        redirect(worker, instruction, 2, (Target){.name = "__nv_fmod"}, real);
    else if (opcode == LLVMShl || opcode == LLVMLShr || opcode == LLVMAShr)
        lower_shift(worker, instruction, opcode);
    else if (opcode == LLVMSIToFP || opcode == LLVMFPToSI || text_starts_with(name, "llvm.fptosi."))
        lower_conversion(worker, instruction, true);
    else if (opcode == LLVMUIToFP || opcode == LLVMFPToUI || text_starts_with(name, "llvm.fptoui."))
        lower_conversion(worker, instruction, false);
    else if (*name && LLVMGetCalledFunctionType(instruction) == LLVMGlobalGetValueType(callee))
        lower_call(worker, instruction, callee);
}

void mathematics_lower(Worker *worker, LLVMValueRef function) {
    for (LLVMValueRef each = ir_first_instruction(function), next; each; each = next) {
        next = ir_next_instruction(each);
        lower(worker, each);
    }
}
