"""Programs whose objects point at each other, overlap, and change while they are mapped.

Each has a type `node` and its extension `rich`, which share out the same components at random:
flang's mappers know only those of a declared type. Every program keeps OpenMP's rules for separate
copies, so it prints the same without OpenMP.
"""

from random import Random

COMPONENTS = [
    "integer, allocatable :: a(:)",
    "integer, allocatable :: b(:)",
    "integer, pointer :: view(:) => null()",  # into an array that is mapped for another reason
    "integer, pointer :: shared(:) => null()",  # at the whole grid
    "integer, pointer :: dead(:) => null()",
    "class(node), pointer :: next => null()",
    "class(node), pointer :: gone => null()",
    "class(node), pointer :: parent => null()",
    "class(node), allocatable :: child",
]

# How x is declared, how it is made, and its first object.
ROOTS = [
    ("type(rich), target :: x", "", "x"),
    ("type(rich), target :: x(2)", "", "x(1)"),
    ("type(rich), allocatable, target :: x(:)", "allocate(x(2))", "x(1)"),
    ("class(node), allocatable, target :: x", "allocate(rich :: x)", "x"),
    ("class(node), pointer :: x", "allocate(rich :: x)", "x"),
    ("class(node), allocatable, target :: x(:)", "allocate(rich :: x(2))", "x(1)"),
]

PROCEDURES = """
subroutine touch(x, by, d)
!$omp declare target
class(node), target :: x
class(node), pointer :: here
integer :: by, d, hop
here => x
do hop = 1, 4
select type (it => here)
type is (rich)
it%id = it%id + by
it%a(1) = it%a(1) + by
d = mod(3 * d + it%id + it%a(1) + it%a(size(it%a)) + it%b(size(it%b)) + size(it%a), 1000003)
if (associated(it%view)) then
it%view(size(it%view)) = it%view(size(it%view)) + by
d = d + it%view(1)
end if
if (associated(it%shared)) then
it%shared(hop) = it%shared(hop) + by
d = d + it%shared(12)
end if
if (allocated(it%child)) then
select type (child => it%child)
type is (rich)
child%b(1) = child%b(1) + by
child%parent%id = child%parent%id + by
d = d + child%b(1)
end select
end if
if (.not. associated(it%next)) exit
here => it%next
end select
end do
end subroutine

subroutine fill(it, seed)
type(rich) :: it
integer :: seed, i
it%id = seed
it%a = [(seed + i, i = 1, 6 + mod(seed, 3))]
it%b = [(seed - i, i = 1, 6 + mod(seed, 2) * 1500)]
end subroutine

function as_rich(x)
class(node), target :: x
type(rich), pointer :: as_rich
select type (x)
type is (rich)
as_rich => x
end select
end function

recursive subroutine point_at_stack(it)
type(rich) :: it
integer, target :: numbers(900)
type(rich), target :: objects(3)
numbers = 1
call fill(objects(2), 1)
it%dead => numbers(300:500)
it%gone => objects(2)
end subroutine

subroutine add_one(numbers, n)
integer :: n, numbers(n), i
!$omp target enter data map(to: numbers)
!$omp target teams distribute parallel do
do i = 1, n
numbers(i) = numbers(i) + 1
end do
!$omp target exit data map(from: numbers)
end subroutine
"""


def family_of(seed: int) -> int:
    """Types and their procedures take longest to compile, so neighbours share them."""
    return (seed - 1) // 25


class Writer:
    """Writes the statements of one program. `p` points at the first object, as its own type."""

    def __init__(self, random: Random) -> None:
        self.random = random
        self.declaration, self.make, self.first = random.choice(ROOTS)
        self.views = [self.view() for _ in range(3)]
        self.has_grid = False  # on the device, by a clause of its own

    def view(self) -> str:
        lower = self.random.randint(1, 3)
        section = self.random.choice(["", f"({lower}:{lower + 2})", f"({lower}::2)", "(5:2:-1)"])
        return self.random.choice(["p%a", "p%a", "p%b", "grid", "others(1)%a"]) + section

    def aim_views(self) -> list[str]:
        return [f"{holder}%view => {view}"
                for holder, view in zip(["p", "others(1)", "others(2)"], self.views)]

    def dangle(self) -> list[str]:
        count = self.random.choice([6, 7, 30, 1506, 100000])
        return self.random.choice([
            [],
            ["call point_at_stack(p)"],
            [f"allocate(p%dead({count}), source=1)", "alias => p%dead", "deallocate(alias)"],
            ["allocate(q)", "call fill(q, 5)", "p%gone => q", "deallocate(q)"],
            ["call c_f_pointer(transfer(4096_c_intptr_t, c_null_ptr), p%dead, [9])"],
        ])

    def build(self) -> list[str]:
        random = self.random
        lines = [self.make, f"p => as_rich({self.first})", "allocate(others(2))",
                 "grid = [(i, i = 1, 12)]"]
        lines += [f"call fill({it}, {random.randint(1, 99)})"
                  for it in ("p", "others(1)", "others(2)")]
        chain = [self.first] + random.sample(["others(1)", "others(2)"], random.randint(0, 2))
        holders = ["p"] + chain[1:]
        ending = [random.choice(chain)] if random.random() < 0.6 else []
        lines += [f"{holder}%next => {to}" for holder, to in zip(holders, chain[1:] + ending)]
        lines += [f"{holder}%shared => grid" for holder in holders if random.random() < 0.5]
        if random.random() < 0.5:
            lines += ["allocate(rich :: p%child)", "q => as_rich(p%child)", "call fill(q, 8)",
                      f"q%parent => {self.first}"]
        return lines + self.aim_views() + self.dangle()

    def kernel(self, clause: str, extra: str = "") -> list[str]:
        body = f"call touch({self.first}, {self.random.randint(1, 9)}, d)\n{extra}"
        clauses = f"{clause} map(tofrom: d)"
        if self.random.random() < 0.1:
            return [f"!$omp target {clauses}", body, "!$omp end target", "print *, d"]
        return [f"!$omp target teams distribute parallel do {clauses}", "do i = 1, 1", body,
                "end do", "print *, d"]

    def plain_kernel(self) -> list[str]:
        return self.kernel(self.random.choice(["", "map(x)"]))

    def kernel_with_alias(self) -> list[str]:
        items = self.random.sample(["x", "alias", "grid"], 3)
        target = self.random.choice(["p%a", "p%a(2:4)", "p%b(3:6)", "grid(2:12)"])
        if target.startswith("grid"):  # libomptarget itself refuses a part before its whole
            items.sort(key=lambda item: item == "alias")
        return [f"alias => {target}"] + self.kernel(
            f"map({', '.join(items)})", "alias(2) = alias(2) + grid(3)\ngrid(7) = alias(1)")

    def fetch(self) -> list[str]:
        return ["!$omp target update from(x)"] + ["!$omp target update from(grid)"] * self.has_grid

    def look(self) -> list[str]:
        return self.fetch() + ["call touch(p, 0, d)", "print *, d, p%a, grid"]

    def swap(self) -> list[str]:
        return ["call move_alloc(p%a, spare)", "call move_alloc(p%b, p%a)",
                "call move_alloc(spare, p%b)"] + self.plain_kernel()

    def replace(self, *lines: str) -> list[str]:
        """ALWAYS is how a program sends a component anew."""
        again = f"p%a = [(7 * i, i = 1, {self.random.choice([6, 7, 8, 9, 30, 1506])})]"
        return [*self.fetch(), *lines, again, *self.aim_views(),
                *self.kernel("map(always, tofrom: x)")]

    def reallocate(self) -> list[str]:
        return self.replace("deallocate(p%a)")

    def move_out(self) -> list[str]:
        return self.replace("call move_alloc(p%a, spare)") + [
            "spare(2) = 0", "call add_one(spare, size(spare))", "print *, spare(:3)"]

    def map_on_its_own(self) -> list[str]:
        return ["call add_one(p%a, size(p%a))", "print *, p%a(:3)"]

    def map_by_name(self) -> list[str]:
        return ["!$omp target enter data map(to: p%a)", *self.plain_kernel(),
                "!$omp target exit data map(from: p%a)", "print *, p%a(:3)"]

    def resident(self) -> list[str]:
        random = self.random
        self.has_grid = random.random() < 0.5
        items = ["x"] + ["grid"] * self.has_grid
        changes = [self.plain_kernel, self.kernel_with_alias, self.look, self.swap, self.reallocate,
                   self.move_out, self.map_on_its_own, self.map_by_name]
        lines = [line for change in random.sample(changes, 3) for line in change()]
        if random.random() < 0.25:
            return [f"!$omp target data map({', '.join(items)})", *lines, "!$omp end target data"]
        return [*(f"!$omp target enter data map(to: {item})"
                  for item in random.sample(items, len(items))),
                *lines,
                *(f"!$omp target exit data map(from: {item})"
                  for item in random.sample(items, len(items)))]

    def write(self) -> list[str]:
        work = self.resident if self.random.random() < 0.8 else self.kernel_with_alias
        return [*self.build(), "d = 0", *work(), "call touch(p, 0, d)",
                "print *, d, p%id, p%a(:6), p%b(:6), grid, others%id, others(1)%a"]


def write_types(family: int) -> str:
    random = Random(family)
    components = random.sample(COMPONENTS, len(COMPONENTS))
    cut = random.randint(0, len(components))
    return "\n".join([f"module family{family}", "use iso_c_binding", "implicit none",
                      "type :: node", "integer :: id = 0", *components[:cut], "end type",
                      "type, extends(node) :: rich", *components[cut:], "end type",
                      "contains", PROCEDURES, "end module\n"])


def write_subroutine(seed: int) -> str:
    writer = Writer(Random(seed))
    return "\n".join([f"subroutine run{seed}", f"use family{family_of(seed)}", "implicit none",
                      writer.declaration, "type(rich), pointer :: p, q, others(:)",
                      "integer, target :: grid(12)", "integer, pointer :: alias(:)",
                      "integer, allocatable, target :: spare(:)", "integer :: i, d",
                      *writer.write(), "end subroutine\n"])


def write_program(seeds: range) -> str:
    """Several programs share a file and an executable, whose argument picks one."""
    return "\n".join([
        *(write_types(family) for family in sorted({family_of(seed) for seed in seeds})),
        *(write_subroutine(seed) for seed in seeds),
        "interface",
        "subroutine list_what_is_mapped(device) bind(c, name='ompx_dump_mapping_tables')",
        "integer, value :: device", "end subroutine", "end interface",
        "character(12) :: seed", "call get_command_argument(1, seed)",
        *(f"if (seed == '{seed}') call run{seed}" for seed in seeds),
        "!$ flush(6)", "!$ call list_what_is_mapped(0)", "end\n"])
