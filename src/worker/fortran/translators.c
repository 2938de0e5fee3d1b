// The code that turns a host procedure's address into the device's, under OpenMP. It reads the two
// tables that runtime/procedures.c builds.
#include "worker/core/worker.h"

// Inlined at each call. The table is a mask, 8 unused bytes, and then pairs of a host and a device
// address; the masked host address is the offset of the one pair that may have it.
#define SHORTCUT                                                                                   \
    "define linkonce_odr hidden ptr @%s(ptr %%callee) alwaysinline nounwind {\n"                   \
    "  %%table = load ptr, ptr @" SHORTCUT_TABLE_SYMBOL "\n"                                       \
    "  %%mask = load i64, ptr %%table\n"                                                           \
    "  %%address = ptrtoint ptr %%callee to i64\n"                                                 \
    "  %%offset = and i64 %%address, %%mask\n"                                                     \
    "  %%pair = getelementptr i8, ptr %%table, i64 %%offset\n"                                     \
    "  %%at_host = getelementptr i8, ptr %%pair, i64 16\n"                                         \
    "  %%at_device = getelementptr i8, ptr %%pair, i64 24\n"                                       \
    "  %%host = load ptr, ptr %%at_host\n"                                                         \
    "  %%is_found = icmp eq ptr %%host, %%callee\n"                                                \
    "  br i1 %%is_found, label %%found, label %%search, !prof !0\n"                                \
    "found:\n"                                                                                     \
    "  %%device = load ptr, ptr %%at_device\n"                                                     \
    "  ret ptr %%device\n"                                                                         \
    "search:\n"                                                                                    \
    "  %%result = call ptr @%s(ptr %%callee)\n"                                                    \
    "  ret ptr %%result\n"                                                                         \
    "}\n"

// Until the runtime has filled them in, both tables are empty.
#define TABLES                                                                                     \
    "@" PROCEDURE_TABLE_SYMBOL " = global ptr null\n"                                              \
    "@" SHORTCUT_TABLE_SYMBOL " = global ptr @__fatweld_no_shortcuts\n"                            \
    "@__fatweld_no_shortcuts = internal global [4 x i64] zeroinitializer\n"                        \
    "!0 = !{!\"branch_weights\", i32 2000, i32 1}\n"

// The slow path, for an address that the shortcut lacks: a device address, or a procedure that
// found no place there. This table is a count, then pairs in order of host address. The link tells
// from this function which calls are translated.
#define SEARCH                                                                                     \
    "define linkonce_odr hidden ptr @%s(ptr %%callee) noinline nounwind {\n"                       \
    "start:\n"                                                                                     \
    "  %%table = load ptr, ptr @" PROCEDURE_TABLE_SYMBOL "\n"                                      \
    "  %%is_unset = icmp eq ptr %%table, null\n"                                                   \
    "  br i1 %%is_unset, label %%unchanged, label %%prepare\n"                                     \
    "prepare:\n"                                                                                   \
    "  %%count = load i64, ptr %%table\n"                                                          \
    "  %%pairs = getelementptr i64, ptr %%table, i64 1\n"                                          \
    "  br label %%search\n"                                                                        \
    "search:\n"                                                                                    \
    "  %%low = phi i64 [0, %%prepare], [%%next_low, %%narrow]\n"                                   \
    "  %%high = phi i64 [%%count, %%prepare], [%%next_high, %%narrow]\n"                           \
    "  %%is_empty = icmp uge i64 %%low, %%high\n"                                                  \
    "  br i1 %%is_empty, label %%unchanged, label %%probe\n"                                       \
    "probe:\n"                                                                                     \
    "  %%sum = add i64 %%low, %%high\n"                                                            \
    "  %%middle = lshr i64 %%sum, 1\n"                                                             \
    "  %%pair = getelementptr {ptr, ptr}, ptr %%pairs, i64 %%middle\n"                             \
    "  %%host = load ptr, ptr %%pair\n"                                                            \
    "  %%is_found = icmp eq ptr %%host, %%callee\n"                                                \
    "  br i1 %%is_found, label %%found, label %%narrow\n"                                          \
    "narrow:\n"                                                                                    \
    "  %%is_above = icmp ult ptr %%host, %%callee\n"                                               \
    "  %%after = add i64 %%middle, 1\n"                                                            \
    "  %%next_low = select i1 %%is_above, i64 %%after, i64 %%low\n"                                \
    "  %%next_high = select i1 %%is_above, i64 %%high, i64 %%middle\n"                             \
    "  br label %%search\n"                                                                        \
    "found:\n"                                                                                     \
    "  %%second = getelementptr ptr, ptr %%pair, i64 1\n"                                          \
    "  %%device = load ptr, ptr %%second\n"                                                        \
    "  ret ptr %%device\n"                                                                         \
    "unchanged:\n"                                                                                 \
    "  ret ptr %%callee\n"                                                                         \
    "}\n"

static const char *shortcut_name(Worker *worker, unsigned binding) {
    return arena_printf(worker->arena, "__fatweld_shortcut_%u", binding);
}

LLVMValueRef translator_declare(Worker *worker, unsigned binding, LLVMTypeRef type) {
    const char *name = shortcut_name(worker, binding);
    LLVMValueRef function = LLVMGetNamedFunction(worker->module, name);
    return function ? function : LLVMAddFunction(worker->module, name, type);
}

bool translators_define(Worker *worker) {
    Buffer text = {.arena = worker->arena};
    for (unsigned binding = 0; binding <= BINDING_UNKNOWN; binding++) {
        const char *shortcut = shortcut_name(worker, binding),
                   *search = translator_name(worker->arena, binding);
        if (!LLVMGetNamedFunction(worker->module, shortcut))
            continue;
        buffer_printf(&text, SHORTCUT, shortcut, search);
        buffer_printf(&text, SEARCH, search);
    }
    if (!text.size)
        return true;
    buffer_printf(&text, TABLES);
    LLVMModuleRef module;
    if (!parse_module(worker, buffer_bytes(&text), &module) || !link_module(worker, module))
        return false;
    openmp_export(LLVMGetNamedGlobal(worker->module, PROCEDURE_TABLE_SYMBOL));
    openmp_export(LLVMGetNamedGlobal(worker->module, SHORTCUT_TABLE_SYMBOL));
    return target_run_passes(worker, "always-inline");
}
