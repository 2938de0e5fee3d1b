#!/usr/bin/env bats
# Wheels and folders as input, judged by Python's own readers; --smallest and --drop-relocatable.
load helpers
load libraries

WHEEL=solver-1-py3-none-linux_x86_64.whl

setup() {
    enter_test_folder
    needs toolkit cuobjdump jq python3
    needs_release OLD cuda-12.9
    needs_release TOOLS auditwheel
}

# Two libraries, a bare fatbin, and a program with no device code.
mixed_wheel() {
    BALLAST=30000 library_with one.so "$OLD" sm_{80,90}.cubin sm_90.ptx
    cp one.so 'two, "quoted".so'
    cp unit.fatbin code.fatbin
    wheel_of $WHEEL one.so 'two, "quoted".so' code.fatbin /bin/true
}

# The wheel tool refuses a member whose hash is not RECORD's.
unpack() {
    rm -rf unpacked
    PYTHONPATH=$TOOLS python3 -m wheel unpack "$1" -d unpacked >/dev/null
    python3 -c 'import csv, os, sys
os.chdir(sys.argv[1])
rows = list(csv.reader(open("solver-1.dist-info/RECORD")))
assert all(not size or os.path.getsize(name) == int(size) for name, _, size in rows)' unpacked/*
}

# usage: members WHEEL FIELD..., as Python's zipfile names them
members() {
    python3 -c 'import sys, zipfile
for member in zipfile.ZipFile(sys.argv[1]).infolist():
    print(*(getattr(member, field) for field in sys.argv[2:]))' "$@"
}

@test "a packaged wheel has a right RECORD, keeps all else, and is the same bytes each time" {
    for form in plain ZIP64; do
        [[ $form == plain ]] || export ZIP64=1
        mixed_wheel
        run -0 fatweld package $WHEEL -o dist --gpu sm_90
        contains "$output" "dist/$WHEEL/solver/one.so: "
        contains "$output" "3 members changed"
        unpack dist/$WHEEL
        unzip -tq dist/$WHEEL
        for file in unpacked/*/solver/*.{so,fatbin}; do
            same "$(entries "$file")" sm_90.cubin
        done
        fields=(filename date_time external_attr create_system compress_type)
        same "$(members dist/$WHEEL "${fields[@]}")" "$(members $WHEEL "${fields[@]}")"
        stored() { members "$1" filename compress_size CRC | grep -vE '\.so |fatbin|RECORD'; }
        same "$(stored dist/$WHEEL)" "$(stored $WHEEL)"

        TZ=Asia/Tokyo taskset -c 0 fatweld package $WHEEL -o alone.whl --gpu sm_90
        cmp alone.whl dist/$WHEEL
        fatweld package dist/$WHEEL -o again --gpu sm_90
        cmp again/$WHEEL dist/$WHEEL
    done
    fatweld package $WHEEL -o nowhere --gpu sm_90 --dry-run --json | jq -e ".wheels[0].size_after == $(stat -c %s dist/$WHEEL)"
    [[ ! -e nowhere ]]
    mkdir house && cp $WHEEL house
    fatweld package $WHEEL --gpu sm_90
    fatweld package house --gpu sm_90
    cmp $WHEEL dist/$WHEEL
    cmp house/$WHEEL dist/$WHEEL
    same "$(find tmp house -mindepth 1)" house/$WHEEL
}

@test "a wheel of 70,000 members, which needs ZIP64's directory, is packaged" {
    library_with one.so "$OLD" sm_{80,90}.cubin
    wheel_of $WHEEL one.so
    python3 -c 'import sys, zipfile
with zipfile.ZipFile(sys.argv[1], "a") as wheel:
    for number in range(70000):
        wheel.writestr(f"solver/{number}", "")' $WHEEL
    fatweld package $WHEEL --gpu sm_90
    same "$(unzip -Z1 $WHEEL | wc -l)" 70006
    unzip -q $WHEEL solver/one.so
    same "$(entries solver/one.so)" sm_90.cubin
}

@test "1,100 members change under a limit of 1,024 descriptors" {
    fatbin_of unit.fatbin "$OLD" sm_{80,90}.cubin
    python3 "$FIXTURES/many_members.py" 1100 unit.fatbin $WHEEL
    ulimit -n 1024
    contains "$(fatweld package $WHEEL --gpu sm_90 | tail -n 1)" "1100 members changed"
    unpack $WHEEL
    same "$(entries unpacked/*/solver/1099)" sm_90.cubin
}

@test "a wheel does not grow, unless what was asked for needs that" {
    nvcc -fatbin -gencode=arch=compute_80,code=sm_{80,86,89} "$FIXTURES/shared_memory.cu" -o plain.fatbin
    python3 "$FIXTURES/many_members.py" 1 plain.fatbin $WHEEL
    for options in '--gpu all' '--driver 12.2'; do
        # shellcheck disable=SC2086
        run -0 fatweld package $WHEEL -o dist $options
        contains "$output" "solver/0: left as it is, because packaged it would take"
        cmp $WHEEL dist/$WHEEL
    done
    run -0 fatweld package $WHEEL -o dist --compress lz4
    contains "$output" "it has grown by"
    (($(stat -c %s dist/$WHEEL) > $(stat -c %s $WHEEL)))
}

@test "inspect and check take a wheel or a folder, and name each file inside" {
    mixed_wheel
    unpack $WHEEL
    for tree in $WHEEL unpacked/solver-1; do
        same "$(fatweld inspect --json "$tree" | jq -r '.files[].path' | sort | paste -sd'|')" \
            "$tree/solver/code.fatbin|$tree/solver/one.so|$tree/solver/two, \"quoted\".so"
        contains "$(fatweld inspect "$tree")" "of device code in 3 files; oldest driver: CUDA 12.0"
        run -0 fatweld check "$tree" --gpu sm_80
        same "$output" "$tree: no findings; it has 3 files with device code"
        run -1 fatweld check "$tree" --gpu sm_75
        contains "$output" "$tree/solver/one.so: container 1 (kernel unit): no code for sm_75"
    done
    head -c 3000 one.so >cut.so
    wheel_of $WHEEL one.so cut.so
    same "$(finding_kinds $WHEEL --gpu sm_75)" "no-code unreadable"
    contains "$(fatweld inspect $WHEEL 2>&1)" "warning: $WHEEL/solver/cut.so: damaged ELF file"
    run -1 fatweld package $WHEEL -o dist --gpu sm_90
    contains "$output" "refused: $WHEEL/solver/cut.so: damaged ELF file"
    unpack dist/$WHEEL
    cmp cut.so unpacked/*/solver/cut.so
}

# usage: set_stated_size WHEEL MEMBER SIZE. Rewrites the wheel's directory, and nothing else.
set_stated_size() {
    python3 -c 'import sys, zipfile
with zipfile.ZipFile(sys.argv[1], "a") as wheel:
    wheel.getinfo(sys.argv[2]).file_size = int(sys.argv[3])
    wheel.comment = b"changed"' "$@"
}

@test "a member's name decides no path, and a wheel that is too large or damaged is refused" {
    library_with one.so "$OLD" sm_{80,90}.cubin
    wheel_of $WHEEL one.so
    cp $WHEEL sound.whl
    python3 -c 'import sys, zipfile
with zipfile.ZipFile(sys.argv[1], "a") as wheel:
    for name in "../../../up.so", sys.argv[2] + "/absolute.so", "new\nline.so":
        wheel.writestr(zipfile.ZipInfo(name), open("one.so", "rb").read())' $WHEEL "$PWD"
    before=$(find "$BATS_TEST_TMPDIR/.." -name 'up.so' -o -name absolute.so)
    contains "$(fatweld package $WHEEL --gpu sm_90)" '/new\x0aline.so: '
    fatweld check $WHEEL --gpu sm_90
    same "$(find "$BATS_TEST_TMPDIR/.." -name 'up.so' -o -name absolute.so)" "$before"

    gcc -c -xassembler <(wrap unit.fatbin) -o outside.o
    ar rcTP thin.a "$PWD/outside.o"
    wheel_of thin-1-py3-none-any.whl thin.a
    contains "$(fatweld inspect thin-*.whl)" "with no device code"

    cp sound.whl huge.whl && set_stated_size huge.whl solver/one.so $((9 << 30))
    cp sound.whl lying.whl && set_stated_size lying.whl solver/one.so 100
    head -c 2000 sound.whl >cut.whl
    zip -q plain.zip one.so
    for command in inspect check package; do
        refuses 1 "huge.whl/solver/one.so: it expands to 9663676416 bytes, which passes the limit of 8 GiB" fatweld $command huge.whl
        refuses 1 "lying.whl/solver/one.so: damaged member" fatweld $command lying.whl
        refuses 1 "cut.whl: cannot open it as a wheel" fatweld $command cut.whl
    done
    refuses 1 "plain.zip: not a wheel, as it has no .dist-info/RECORD" fatweld package plain.zip
}

@test "a signature that no longer holds is reported, and progress shows on a terminal" {
    needs script
    library_with one.so "$OLD" sm_{80,90}.cubin
    SIGNED=1 wheel_of $WHEEL one.so
    lacks "$(fatweld package $WHEEL -o same --compress none 2>&1)" signature
    run -0 script -qec "fatweld package $WHEEL -o dist --gpu sm_90" /dev/null
    contains "$output" "its signature, solver-1.dist-info/RECORD.jws, no longer holds; sign the wheel again"
    contains "$output" "[                    ] $WHEEL: 0%"
}

# usage: cubins_of FILE
cubins_of() {
    rm -rf cubins && mkdir cubins
    env -C cubins cuobjdump -all -xelf all -xptx all "../$1" >/dev/null
    sums cubins
}

@test "--smallest keeps every entry's bytes, shrinks with the driver, and says when it raises that" {
    local reader
    needs_release reader cuobjdump-13.5
    PATH=$reader/bin:$PATH
    library_with lib.so "$OLD" sm_{70,75,80,86,90}.cubin sm_{80,90}.ptx
    stored() { fatweld inspect --json "$1" | jq '.files[0].device_size'; }
    fatweld package lib.so -o usual.so
    last=$(stored usual.so)
    for driver in 12.2 12.4 13.4; do
        package lib.so $driver.so --smallest --driver $driver 2>$driver.log
        same "$(cubins_of $driver.so)" "$(cubins_of lib.so)"
        fatweld check $driver.so --driver $driver --gpu sm_75,sm_80,sm_90
        (($(stored $driver.so) < last))
        last=$(stored $driver.so)
    done
    same "$(<12.2.log)" ""
    contains "$(<12.4.log)" "its code for sm_70, sm_75, sm_80, sm_86, sm_90 now needs driver 12.4 or later, for zstd"
    contains "$(<13.4.log)" "now needs driver 13.4 or later, for concatenation"
    fatweld package lib.so -o out.so --compress zstd --json | jq -e '.files[0].driver_raised_to == "12.4"'
    fatweld package lib.so -o out.so --smallest
    cmp out.so 12.2.so
    refuses 2 "--smallest compresses" fatweld package lib.so --smallest --compress none
}

@test "--smallest never enlarges an entry, and takes its results from the cache" {
    CODEC=size BALLAST=100000 fatbin_of theirs.fatbin "$CUDA_DIR" sm_{80,90,100}.cubin sm_90.ptx
    export FATWELD_CACHE_DIR=$PWD/cache
    fatweld package theirs.fatbin -o ours.fatbin --smallest
    fatweld inspect --entries --json theirs.fatbin ours.fatbin |
        jq -e '[.files[].entries | map(.stored_size)] | transpose | length == 4 and all(.[1] <= .[0])'
    same "$(find cache -type f -size +0 | wc -l)" 4
    before=$(find cache -type f -printf '%i %p\n')
    fatweld package theirs.fatbin -o again.fatbin --smallest
    cmp ours.fatbin again.fatbin
    same "$(find cache -type f -printf '%i %p\n')" "$before"
}

@test "--drop-relocatable drops only what no GPU would link, and only after a device link" {
    relocatable() { fatweld inspect --entries --json "$1" | jq -r '[.files[0].entries[] | select(.section == "__nv_relfatbin") | "\(.target).\(.kind)"] | unique | join(" ")'; }
    targets=(-gencode 'arch=compute_80,code=sm_80' -gencode 'arch=compute_90,code=[sm_90,compute_90]')
    nvcc -Xcompiler -fPIC -dc "${targets[@]}" "$ROOT/tests/gpu/plain.cu"
    nvcc -Xcompiler -fPIC -dlink "${targets[@]}" plain.o -o linked.o
    gcc -shared plain.o linked.o -L"$CUDA_DIR/lib64" -lcudart_static -lstdc++ -o lib.so
    package lib.so all.so --drop-relocatable
    same "$(relocatable lib.so)/$(relocatable all.so)" "sm_80.cubin sm_90.cubin sm_90.ptx/sm_90.ptx"
    fatweld check all.so --gpu sm_80,sm_90,sm_120
    package lib.so named.so --drop-relocatable --gpu sm_80,sm_90
    same "$(relocatable named.so)/$(entries named.so)" "/sm_80.cubin sm_90.cubin"
    package lib.so future.so --drop-relocatable --gpu sm_90,sm_120
    same "$(relocatable future.so)" sm_90.ptx
    gcc "$FIXTURES/open_library.c" -o open_library
    ./open_library ./named.so

    gcc -shared plain.o -o unlinked.so
    fatweld package unlinked.so --drop-relocatable
    same "$(relocatable unlinked.so)" "sm_80.cubin sm_90.cubin sm_90.ptx"
}
