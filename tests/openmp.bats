#!/usr/bin/env bats
# Real programs on libomptarget's CPU device, cured by binding. They run and must be right.
load helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    export OBJECTS=$PWD
    have flang clang || return 0
    build_shims
    for name in type_is both_sides class_is bindings_only dispatch finaliser initialiser; do
        for level in 0 2; do
            flang -O$level -fPIC -fopenmp "$CPU" -c "$CASES/$name.f90" -o "$name$level.o"
        done
    done
    for name in type_is both_sides class_is bindings_only; do
        for level in 0 2; do
            flang -O$level -fno-pic -fopenmp "$CPU" -c "$CASES/$name.f90" -o "$name$level-fixed.o"
        done
    done
}

weld() {
    link_openmp "$CPU" -fuse-ld=fatweld "$@"
}

# usage: is_right_everywhere NAME
is_right_everywhere() {
    needs flang clang ld.gold ld.lld mold
    for level in 0 2; do
        local object=$OBJECTS/$1$level
        for FATWELD_LD in $(linkers_at $level); do
            echo "$object with $FATWELD_LD"
            export FATWELD_LD
            silently weld "$object.o" -pie -o pie
            silently weld "$object-fixed.o" -no-pie -o fixed
            silently weld "$object.o" -Wl,--gc-sections -o collected
            # The library holds the whole program, main included.
            silently weld "$object.o" -shared -o libprogram.so
            gcc -L. -lprogram -Wl,-rpath,"$PWD" -o from-library
            for program in pie fixed collected from-library; do
                same "$program: $(./$program)" "$program: $(right_answer "$1")"
            done
        done
    done
}

@test "the stock toolchain gives the wrong answers that the other tests cure" {
    needs flang clang
    for name in type_is both_sides class_is bindings_only; do
        link_openmp "$CPU" "$OBJECTS/${name}2.o" -o stock
        run -0 ./stock
        [[ $output != "$(right_answer $name)" ]]
    done
}

@test "type_is is right at each level, with each linker, in each kind of output" {
    is_right_everywhere type_is
}

@test "both_sides is right at each level, with each linker, in each kind of output" {
    is_right_everywhere both_sides
}

@test "class_is is right at each level, with each linker, in each kind of output" {
    is_right_everywhere class_is
}

@test "a type with bindings is shared if the device only selects on it, everywhere" {
    is_right_everywhere bindings_only
}

@test "an initialiser that holds a descriptor's address is patched with the code" {
    needs flang clang
    for level in 0 2; do
        silently weld "$OBJECTS/initialiser$level.o"
        same "$(./a.out)" "$(right_answer initialiser)"
    done
}

@test "a type whose component has a finaliser stays private, with a warning" {
    needs flang clang
    for level in 0 2; do
        run -0 weld "$OBJECTS/finaliser$level.o"
        contains "$output" "guards::inner, guards::outer stay private to the device"
        same "$(./a.out)" "$(right_answer finaliser)"
    done
}

@test "types that the device dispatches on stay private, with a warning that names the way out" {
    needs flang clang
    run -0 weld "$OBJECTS/dispatch0.o"
    contains "$output" "tools::drill, tools::tool stay private to the device: a kernel reaches _QMtoolsPuse_tool"
    contains "$output" "--share-types=all"
    contains "$(./a.out)" "device object: 21"
    # Optimised, the image names no type, yet it calls through the host's table.
    run -0 weld "$OBJECTS/dispatch2.o"
    contains "$output" "tools::drill, tools::tool stay private to the device"
    contains "$(./a.out)" "device object: 21"
}

@test "share-types=all shares even what the device dispatches on" {
    needs flang clang
    silently weld "$OBJECTS/dispatch0.o" -Wl,--fatweld-share-types=all
    same "$(./a.out)" "host object: 20, device object: 20"
}

@test "share-types=none gives the stock program, however it is spelt" {
    needs flang clang
    link_openmp "$CPU" "$OBJECTS/type_is2.o" -o stock
    for flags in '--share-types none' --share-types=none -Wl,--fatweld-share-types=none; do
        FATWELD_FLAGS=$flags weld "$OBJECTS/type_is2.o" -o welded
        cmp stock welded
    done
}

@test "a library binds to the executable's copy of a type, which interposition chose" {
    needs flang clang
    sed -n '1,/^end module/p' "$CASES/type_is.f90" >shapes.f90
    cat >probe.f90 <<'END'
logical function probe(s)
  use shapes
  class(shape) :: s
  logical :: seen
  seen = .false.
  !$omp target map(to: s) map(tofrom: seen)
  select type (s)
  type is (circle)
    seen = .true.
  end select
  !$omp end target
  probe = seen
end function
END
    cat >main.f90 <<'END'
use shapes
interface
  logical function probe(s)
    import
    class(shape) :: s
  end function
end interface
type(circle) :: c
print '(l1)', probe(c)
end
END
    flang -fPIC -fopenmp "$CPU" -c shapes.f90 probe.f90
    weld -shared probe.o -o libprobe.so
    flang main.f90 -L. -lprobe -Wl,-rpath,"$PWD"
    contains "$(nm -D a.out)" "V _QMshapesEXdtXcircle"
    same "$(./a.out)" T
}

@test "device code in an archive is patched" {
    needs flang clang
    sed '/^program/,$d' "$CASES/both_sides.f90" >cells.f90
    sed -n '/^program/,$p' "$CASES/both_sides.f90" >main.f90
    flang -fopenmp "$CPU" -c cells.f90 main.f90
    ar rc libcells.a cells.o
    silently weld main.o -L. -lcells
    same "$(./a.out)" "$(right_answer both_sides)"
}

@test "a device image is patched whichever linker made it" {
    needs flang clang ld.gold ld.lld mold
    for linker in gold lld mold; do
        weld "$OBJECTS/class_is0.o" -Xoffload-linker -fuse-ld=$linker
        same "$(./a.out)" "$(right_answer class_is)"
    done
}

@test "an image with packed relocations is left alone, with a warning" {
    needs flang clang
    run -0 weld "$OBJECTS/both_sides0.o" -Xoffload-linker -zpack-relative-relocs
    contains "$output" "the image has packed relocations"
    same "$(./a.out)" "host object: 0, device object: 2"
}

@test "the program is right when stripped, by the linker or afterwards" {
    needs flang clang
    silently weld "$OBJECTS/class_is2.o" -Wl,-s -o early
    weld "$OBJECTS/class_is2.o" -o late
    strip late
    same "$(./early) $(./late)" "$(right_answer class_is) $(right_answer class_is)"
}

@test "the program still runs with offloading turned off" {
    needs flang clang
    weld "$OBJECTS/both_sides0.o"
    same "$(OMP_TARGET_OFFLOAD=disabled ./a.out)" "$(right_answer both_sides)"
}

@test "FATWELD_LOG=1 names each address that is patched" {
    needs flang clang
    weld "$OBJECTS/type_is2-fixed.o" -no-pie
    contains "$(FATWELD_LOG=1 ./a.out 2>&1)" \
        "patched _QMshapesEXdtXcircle to $(address_of a.out _QMshapesEXdtXcircle)"
}

@test "the same inputs give the same bytes" {
    needs flang clang ld.gold ld.lld mold
    for FATWELD_LD in $LINKERS; do
        export FATWELD_LD
        weld "$OBJECTS/both_sides0.o"
        mv a.out first
        weld "$OBJECTS/both_sides0.o"
        cmp first a.out
    done
}

@test "a link without the offload flags says that it drops the device code" {
    needs flang clang
    run -0 flang -fopenmp -fuse-ld=fatweld "$OBJECTS/type_is0.o" -L"$LLVM_DIR/lib" -lomptarget
    contains "$output" "type_is0.o: its OpenMP device code is left out"
}
