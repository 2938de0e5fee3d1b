# shellcheck shell=bash
# What fatweld-flang costs beside stock flang: for each type-bound call, and for each unit.
export OMP_TARGET_OFFLOAD=mandatory
build_shims

# A kernel that does nothing but call, on 16 objects in turn, of 16 of the types. Stock flang can
# compile it, since one unit holds everything; its calls reach the host's procedures.
# usage: write_calls OVERRIDE_COUNT
write_calls() {
    local number
    printf 'module m\ntype t0\ninteger :: id = 1\ncontains\nprocedure :: f => f0\nend type\n'
    for number in $(seq "$1"); do
        printf 'type, extends(t0) :: t%d\ncontains\nprocedure :: f => f%d\nend type\n' "$number" "$number"
    done
    printf 'type box\nclass(t0), allocatable :: it\nend type\ncontains\n'
    for number in $(seq 0 "$1"); do
        printf 'integer function f%d(x)\n!%s declare target\nclass(t%d) :: x\nf%d = x%%id + %d\nend function\n' \
            "$number" "\$omp" "$number" "$number" "$number"
    done
    printf 'end module\nuse m\ntype(box) :: boxes(0:15)\ninteger(8) :: total = 0\n'
    for number in $(seq 16); do
        echo "allocate(t$((number * $1 / 16)) :: boxes($((number - 1)))%it)"
    done
    cat <<'END'
!$omp target map(to: boxes) map(total)
do i = 1, 40000000
  total = total + boxes(iand(i, 15))%it%f()
end do
!$omp end target
print *, total
end
END
}

# A plain indirect call is itself slower among 1,000, where its targets lie further apart. So each
# count is set beside stock flang's program of that count.
declare -A cost
for count in 16 1000; do
    write_calls $count >calls$count.f90
    launch_and_link -O2 calls$count.f90 -o translated$count
    link_openmp "$CPU" -O2 calls$count.f90 -o stock$count
    [[ $(./translated$count) == "$(./stock$count)" ]]
    ROUNDS=31 RUNS=1 WARMUP=0 compare "a type-bound call among $count overrides / stock" 1.3 ./translated$count ./stock$count
    # shellcheck disable=SC2154 # compare sets them
    cost[$count]=$(awk "BEGIN { printf \"%.3f\", $ours_time / $theirs_time }")
done
row "that cost among 1000 / among 16" "$(awk "BEGIN { printf \"%.3f\", ${cost[1000]} / ${cost[16]} }")" 1.05 \
    "${cost[1000]} against ${cost[16]}"

cat >no_types.f90 <<'END'
subroutine smooth(field, next, n)
  real(8) :: field(n, n), next(n, n)
  !$omp target teams distribute parallel do collapse(2) map(to: field) map(from: next)
  do j = 2, n - 1
    do i = 2, n - 1
      next(i, j) = (field(i - 1, j) + field(i + 1, j) + field(i, j - 1) + field(i, j + 1)) / 4
    end do
  end do
end subroutine
END
gpu='-O2 -fopenmp --offload-arch=sm_90'
for unit in "with no types:1.15:no_types.f90" "with bindings:1.6:calls16.f90"; do
    IFS=: read -r what target source <<<"$unit"
    ROUNDS=21 RUNS=1 WARMUP=0 compare "compiling a unit $what / stock" "$target" "fatweld-flang $gpu -c $source" "flang $gpu -c $source"
done

# A module of procedures with no directive: loops, arrays and a type with bindings.
# usage: write_library PROCEDURE_COUNT
write_library() {
    printf 'module library\ntype grid\nreal(8), allocatable :: values(:, :)\ncontains\n'
    printf 'procedure :: step%d\n' $(seq 10)
    printf 'end type\ncontains\n'
    for number in $(seq "$1"); do
        cat <<END
subroutine step$number(self, weights, total)
  class(grid), intent(inout) :: self
  real(8), intent(in) :: weights(:)
  real(8), intent(out) :: total
  do j = 2, size(self%values, 2)
    self%values(:, j) = self%values(:, j - 1) * weights + exp(-weights / $number)
    if (maxval(self%values(:, j)) > $number) exit
  end do
  total = sum(self%values) + dot_product(weights, weights)
end subroutine
END
    done
    echo 'end module'
}
write_library 200 >library200.f90
ROUNDS=3 compare_processor_time "compiling a library with no directive / stock" 1.4 \
    "fatweld-flang $gpu -c library200.f90" "flang $gpu -c library200.f90"
write_library 20 >library20.f90
compare_processor_time "the same with no offload target / stock" 1.1 \
    "fatweld-flang -O2 -fopenmp -c library20.f90" "flang -O2 -fopenmp -c library20.f90"

export FATWELD_CACHE_DIR=''
heat=$(echo "$ROOT"/examples/heat/{material,solids,wall,main})
# shellcheck disable=SC2086
fatweld-flang $gpu -c library20.f90 library200.f90 ${heat// /.f90 }.f90
link="fatweld-flang $gpu -fuse-ld=lld material.o solids.o wall.o main.o"
compare_processor_time "a link with ten times the unreached procedures" 2 "$link library200.o" "$link library20.o"
ROUNDS=3 compare_processor_time "the whole build of heat / a2246a8's" 1 "fatweld-flang $gpu ${heat// /.f90 }.f90" \
    "$(last_release)/fatweld-flang $gpu ${heat// /.f90 }.f90 -Xoffload-linker -L$(fatweld --print-device-lib-dir)"
unset FATWELD_CACHE_DIR
