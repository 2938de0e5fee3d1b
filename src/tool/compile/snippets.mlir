// The code that the launcher adds to a unit's HLFIR. See snippets.h for the form.

// --- Small things

variable(variable, type):
    $variable = "fir.alloca"() <{in_type = $type, operandSegmentSizes = array<i32: 0, 0>}> : () -> !fir.ref<$type>

load(value, address, address_type, type):
    $value = "fir.load"($address) : ($address_type) -> $type

store(value, address, type):
    "fir.store"($value, $address) : ($type, !fir.ref<$type>) -> ()

declaration(name, signature):
    "func.func"() <{function_type = $signature, sym_name = "$name", sym_visibility = "private"}> ({}) : () -> ()

runtime_declaration(name, signature):
    "func.func"() <{function_type = $signature, sym_name = "$name", sym_visibility = "private"}> ({}) {fir.runtime} : () -> ()

flush():
    "omp.flush"() : () -> ()

barrier():
    "omp.barrier"() : () -> ()

// --- device_unit.c

binding_lookup(procedure, signature, object, object_type, declared, number, lookup):
    %.type = "fir.box_tdesc"($object) : ($object_type) -> !fir.tdesc<none>
    %.dynamic = "fir.convert"(%.type) : (!fir.tdesc<none>) -> !fir.ref<i8>
    %.base = "fir.type_desc"() <{in_type = $declared}> : () -> !fir.tdesc<$declared>
    %.declared = "fir.convert"(%.base) : (!fir.tdesc<$declared>) -> !fir.ref<i8>
    %.number = "arith.constant"() <{value = $number : i64}> : () -> i64
    %.found = "fir.call"(%.dynamic, %.declared, %.number) <{callee = @$lookup}> : (!fir.ref<i8>, !fir.ref<i8>, i64) -> i64
    $procedure = "fir.convert"(%.found) : (i64) -> ($signature)

announce_selector(object, object_type, callee):
    %.type = "fir.box_tdesc"($object) : ($object_type) -> !fir.tdesc<none>
    %.dynamic = "fir.convert"(%.type) : (!fir.tdesc<none>) -> !fir.ref<i8>
    "fir.call"(%.dynamic) <{callee = @$callee}> : (!fir.ref<i8>) -> ()

// --- concurrent.c

own_copy(own, shared, type):
    $own = "fir.alloca"() <{in_type = $type, operandSegmentSizes = array<i32: 0, 0>}> : () -> !fir.ref<$type>
    %.first = "fir.load"($shared#1) : (!fir.ref<$type>) -> $type
    "fir.store"(%.first, $own) : ($type, !fir.ref<$type>) -> ()

set_flag(flag, truth):
    %.value = "arith.constant"() <{value = $truth}> : () -> i1
    "fir.store"(%.value, $flag) : (i1, !fir.ref<i1>) -> ()

copy_back_if(flag, own, shared, type):
    %.is_set = "fir.load"($flag) : (!fir.ref<i1>) -> i1
    "fir.if"(%.is_set) ({
        %.last = "fir.load"($own) : (!fir.ref<$type>) -> $type
        "fir.store"(%.last, $shared#1) : ($type, !fir.ref<$type>) -> ()
        "fir.result"() : () -> ()
    }, {}) : (i1) -> ()

reduction(name, type, start, combiner):
    "omp.declare_reduction"() <{sym_name = "$name", type = $type}> ({}, {
    ^bb0(%original: $type):
        %start = "arith.constant"() <{value = $start : $type}> : () -> $type
        "omp.yield"(%start) : ($type) -> ()
    }, {
    ^bb0(%left: $type, %right: $type):
        %both = "$combiner"(%left, %right) : ($type, $type) -> $type
        "omp.yield"(%both) : ($type) -> ()
    }, {}, {}, {}) : () -> ()

// --- work_arrays.c

two_copies(own, start, shared, type):
    $own = "fir.alloca"() <{in_type = $type, operandSegmentSizes = array<i32: 0, 0>}> : () -> !fir.ref<$type>
    $start = "fir.alloca"() <{in_type = $type, operandSegmentSizes = array<i32: 0, 0>}> : () -> !fir.ref<$type>
    "fir.copy"($shared, $start) <{no_overlap}> : (!fir.ref<$type>, !fir.ref<$type>) -> ()
    "fir.copy"($start, $own) <{no_overlap}> : (!fir.ref<$type>, !fir.ref<$type>) -> ()

write_back_changes(own, start, shared, type, size):
    %.own = "fir.convert"($own) : (!fir.ref<$type>) -> !fir.ref<i8>
    %.start = "fir.convert"($start) : (!fir.ref<$type>) -> !fir.ref<i8>
    %.shared = "fir.convert"($shared) : (!fir.ref<$type>) -> !fir.ref<i8>
    %.size = "arith.constant"() <{value = $size : i64}> : () -> i64
    "fir.call"(%.shared, %.own, %.start, %.size) <{callee = @__fatweld_write_back_changes}> : (!fir.ref<i8>, !fir.ref<i8>, !fir.ref<i8>, i64) -> ()

// --- private.c

// Only its region is taken.
empty_recipe(type, location):
    "holder"() ({
    ^bb0(%.copy: !fir.ref<$type> $location):
        "omp.yield"() : () -> () $location
    }) : () -> ()

destroy_described(address, type):
    %.box = "fir.load"($address) : (!fir.ref<$type>) -> $type
    %.any = "fir.convert"(%.box) : ($type) -> !fir.box<none>
    "fir.call"(%.any) <{callee = @_FortranADestroyWithoutFinalization}> : (!fir.box<none>) -> ()

destroy_object(address, type):
    %.box = "fir.embox"($address) <{operandSegmentSizes = array<i32: 1, 0, 0, 0, 0>}> : (!fir.ref<$type>) -> !fir.box<$type>
    %.any = "fir.convert"(%.box) : (!fir.box<$type>) -> !fir.box<none>
    "fir.call"(%.any) <{callee = @_FortranADestroyWithoutFinalization}> : (!fir.box<none>) -> ()

assign_if_allocated(copy, original, type, held):
    %.box = "fir.load"($original) : (!fir.ref<$type>) -> $type
    %.data = "fir.box_addr"(%.box) : ($type) -> $held
    %.address = "fir.convert"(%.data) : ($held) -> i64
    %.null = "arith.constant"() <{value = 0 : i64}> : () -> i64
    %.is_allocated = "arith.cmpi"(%.address, %.null) <{predicate = 1 : i64}> : (i64, i64) -> i1
    "fir.if"(%.is_allocated) ({
        "hlfir.assign"(%.box, $copy) <{realloc}> : ($type, !fir.ref<$type>) -> ()
        "fir.result"() : () -> ()
    }, {}) : (i1) -> ()

// --- reductions.c

critical():
    "omp.critical"() ({
        "omp.terminator"() : () -> ()
    }) : () -> ()

atomic_update(address, address_type, old, new, type):
    "omp.atomic.update"($address) ({
    ^bb0($old: $type):
        "omp.yield"($new) : ($type) -> ()
    }) : ($address_type) -> ()

thread_count():
    %count = "fir.call"() <{callee = @omp_get_num_threads}> : () -> i32

unknown_thread_count():
    %count = "arith.constant"() <{value = 0 : i32}> : () -> i32

// The first branch is for a thread that is alone.
combiner(name, type, counting):
    "func.func"() <{function_type = ($type, $type) -> (), sym_name = "$name"}> ({
    ^bb0(%original: $type, %copy: $type):
        $counting
        %one = "arith.constant"() <{value = 1 : i32}> : () -> i32
        %alone = "arith.cmpi"(%count, %one) <{predicate = 0 : i64}> : (i32, i32) -> i1
        "fir.if"(%alone) ({
            "fir.result"() : () -> ()
        }, {
            "fir.result"() : () -> ()
        }) : (i1) -> ()
        "func.return"() : () -> ()
    }) {llvm.linkage = #llvm.linkage<internal>, omp.declare_target = #omp.declaretarget<device_type = (any), capture_clause = (to), automap = false>} : () -> ()

combine(combiner, original, copy, type):
    "fir.call"($original, $copy) <{callee = @"$combiner"}> : ($type, $type) -> ()

// --- serial.c

falsehood(value):
    $value = "arith.constant"() <{value = false}> : () -> i1

on_one_thread(falsehood):
    "omp.master"() ({
        "omp.parallel"($falsehood) <{operandSegmentSizes = array<i32: 0, 0, 1, 0, 0, 0>}> ({
            "omp.terminator"() : () -> ()
        }) : (i1) -> ()
        "omp.terminator"() : () -> ()
    }) : () -> ()

// --- variables.c

use_of_type_info(symbol, type):
    "fir.global"() <{constant, linkName = "weak", sym_name = "__fatweld_type_of$symbol", symref = @__fatweld_type_of$symbol, type = !fir.ref<i8>}> ({
        %.type = "fir.type_desc"() <{in_type = $type}> : () -> !fir.tdesc<$type>
        %.address = "fir.convert"(%.type) : (!fir.tdesc<$type>) -> !fir.ref<i8>
        "fir.has_value"(%.address) : (!fir.ref<i8>) -> ()
    }) : () -> ()

copy_or_variable(chosen, copy, type, offset, callee):
    %.copy = "fir.convert"($copy) : ($type) -> !fir.ref<i8>
    %.offset = "arith.constant"() <{value = $offset : i64}> : () -> i64
    %.chosen = "fir.call"(%.copy, %.offset) <{callee = @"$callee"}> : (!fir.ref<i8>, i64) -> !fir.ref<i8>
    $chosen = "fir.convert"(%.chosen) : (!fir.ref<i8>) -> $type

// --- map_labels.c

// Puts a type's key and address at two places of the array `before`, which gives `after`.
listed_type(after, before, array, key, key_place, symbol, type, address_place):
    %.key = "llvm.mlir.constant"() <{value = $key : i64}> : () -> i64
    %.info = "fir.address_of"() <{symbol = @$symbol}> : () -> !fir.ref<$type>
    %.address = "fir.convert"(%.info) : (!fir.ref<$type>) -> i64
    %.keyed = "llvm.insertvalue"($before, %.key) <{position = array<i64: $key_place>}> : ($array, i64) -> $array
    $after = "llvm.insertvalue"(%.keyed, %.address) <{position = array<i64: $address_place>}> : ($array, i64) -> $array

list_of_types(array, section, empty, items, full):
    "llvm.mlir.global"() <{addr_space = 0 : i32, alignment = 8 : i64, global_type = $array, linkage = #llvm.linkage<internal>, section = "$section", sym_name = "fatweld.map_types"}> ({
        $empty = "llvm.mlir.undef"() : () -> $array
        $items
        "llvm.return"($full) : ($array) -> ()
    }) : () -> ()
    "llvm.mlir.global"() <{addr_space = 0 : i32, global_type = !llvm.array<1 x ptr>, linkage = #llvm.linkage<appending>, section = "llvm.metadata", sym_name = "llvm.used"}> ({
        %none = "llvm.mlir.undef"() : () -> !llvm.array<1 x ptr>
        %list = "llvm.mlir.addressof"() <{global_name = @fatweld.map_types}> : () -> !llvm.ptr
        %used = "llvm.insertvalue"(%none, %list) <{position = array<i64: 0>}> : (!llvm.array<1 x ptr>, !llvm.ptr) -> !llvm.array<1 x ptr>
        "llvm.return"(%used) : (!llvm.array<1 x ptr>) -> ()
    }) : () -> ()

clear_descriptor(descriptor, type):
    %.address = "fir.convert"($descriptor) : ($type) -> !llvm.ptr
    %.null = "llvm.mlir.zero"() : () -> !llvm.ptr
    "llvm.store"(%.null, %.address) : (!llvm.ptr, !llvm.ptr) -> ()
