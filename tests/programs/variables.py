"""Programs whose only directive is their loop's, and whose kernels reach static variables.

Each seed has a library with a few variables of random kinds, and procedures that read and write
them. Its driver calls those from kernels, and changes the variables on the host in between. One
executable holds several seeds, and its argument chooses one.
"""

from random import Random

SIZE = 4
STEP_COUNT = 4

TYPES = """module kinds
implicit none
type :: holder
integer :: bias = 1
integer, allocatable :: values(:)
contains
procedure :: get
end type
type, extends(holder) :: doubler
contains
procedure :: get => get_doubled
end type
contains
integer function get(self, i)
class(holder), intent(in) :: self
integer, intent(in) :: i
get = self%values(i) + self%bias
end function
integer function get_doubled(self, i)
class(doubler), intent(in) :: self
integer, intent(in) :: i
get_doubled = 2 * self%values(i)
end function
integer function element(array, i)
integer, intent(in) :: array(:), i
element = array(i)
end function
subroutine increase(array, i, amount)
integer, intent(inout) :: array(:)
integer, intent(in) :: i, amount
array(i) = array(i) + amount
end subroutine
integer function negate(i)
integer, intent(in) :: i
negate = -i
end function
integer function triple(i)
integer, intent(in) :: i
triple = 3 * i
end function
end module
"""

# For each kind: its declaration; how the host sets it, in one of several ways; its elements, if it
# has any; and how else it is read. @ is its name, # a number, and $ an array of numbers.
KINDS = {
    "scalar": ("integer :: @ = #", ["@ = #"], None, "@"),
    "array": ("integer :: @(4) = #", ["@ = $", "@(2) = #"], "@", None),
    "string": ("character(4) :: @ = 'abcd'", ["@(2:2) = achar(64 + #)"], None, "iachar(@(i:i))"),
    "allocatable": ("integer, allocatable :: @(:)", ["@ = $", "@ = [$, #]"], "@", None),
    "object": ("type(holder) :: @", ["@ = holder(#, $)"], "@%values", "@%get(i)"),
    "objects": ("type(holder) :: @(2)", ["@(2) = holder(#, $)"], "@(2)%values", "@(2)%get(i)"),
    "class": ("class(holder), allocatable :: @", ["@ = holder(#, $)", "@ = doubler(#, $)"],
              "@%values", "@%get(i)"),
    "pointer": ("integer, pointer :: @(:)\ninteger, target :: @_all(9) = #",
                ["@ => @_all(1:4)", "@ => @_all(8:2:-2)", "@ => @_all(6:); @_all(7) = #"],
                "@", None),
    "common": ("integer :: @_first, @(4)\ncommon /@_block/ @_first, @", ["@_first = #; @ = $"], "@",
               "@_first"),
    "procedure": ("procedure(negate), pointer :: @", ["@ => negate", "@ => triple"], None, "@(i)"),
}


class Variable:
    def __init__(self, random, name):
        self.random, self.name = random, name
        self.kind = random.choice(sorted(KINDS))
        declaration, self.settings, elements, reading = KINDS[self.kind]
        self.declaration = self.fill(declaration)
        self.elements = elements and self.fill(elements)
        self.readings = [self.fill(reading)] if reading else []
        if elements:
            self.readings += [f"{self.elements}(i)", f"element({self.elements}, i)"]

    def fill(self, text):
        text = text.replace("@", self.name).replace("$", f"[{', '.join('#' * SIZE)}]")
        return "".join(str(self.random.randrange(1, 27)) if letter == "#" else letter
                       for letter in text)

    def setting(self):
        return self.fill(self.random.choice(self.settings))

    def writing(self, is_serial):
        """In a parallel loop, only the iteration's own element may change."""
        ways = [f"{self.elements}(i) = i + #", f"call increase({self.elements}, i, #)"]
        ways = ways if self.elements else []
        if is_serial and self.kind == "scalar":
            ways = ["@ = @ + #"]
        if is_serial and self.kind == "allocatable":
            ways.append("deallocate(@); allocate(@(4 + i)); @(:) = #")
        return self.fill(self.random.choice(ways)) if ways else ""


def write_step(random, variables, name):
    """Returns a procedure of the library, and the driver's lines that call it."""
    is_serial = random.random() < 0.3
    written = random.sample(variables, random.randrange(3))
    read = random.sample(variables, random.randrange(1, 4))
    terms = [random.choice(variable.readings) for variable in read]
    saved = ["integer :: calls = 0", "calls = calls + 1"] if is_serial else []
    procedure = [f"integer function {name}(i)", "integer, intent(in) :: i", *saved,
                 *(variable.writing(is_serial) for variable in written),
                 f"{name} = {' + '.join(terms + ['calls'] * is_serial)}", "end function"]
    # A region may name what its procedures use too, unless they allocate it.
    named = [variable for variable in variables if variable.kind in ("array", "common", "scalar") or
             (variable.kind == "allocatable" and not is_serial)]
    extra = f" + {random.choice(random.choice(named).readings)}" if named else ""
    loop = ["!$omp target" if is_serial else "!$omp target teams distribute parallel do",
            f"do i = 1, {SIZE}", f"r(i) = {name}(i)", f"r(i) = r(i){extra}", "end do",
            *["!$omp end target"] * is_serial]
    changes = [variable.setting() for variable in random.sample(variables, 2)]
    everything = ", ".join(variable.readings[-1] for variable in variables)
    return procedure, ["do round = 1, 2", *loop, f"print *, r, {name}(1)", f"do i = 1, {SIZE}",
                       f"print *, {everything}", "end do", *changes, "end do"]


def write_seed(seed):
    random = Random(seed)
    variables = [Variable(random, f"v{seed}_{number}") for number in range(random.randrange(3, 7))]
    steps = [write_step(random, variables, f"step{number}") for number in range(STEP_COUNT)]
    library = [f"module state{seed}", "use kinds", "implicit none",
               *(variable.declaration for variable in variables), "contains",
               *(line for procedure, _ in steps for line in procedure), "end module"]
    driver = [f"subroutine run{seed}", f"use state{seed}", f"integer :: i, round, r({SIZE})",
              *(variable.setting() for variable in variables),
              *(line for _, lines in steps for line in lines), "end subroutine"]
    return library, driver


def write_files(seeds):
    """Returns the text of the library and of the program."""
    parts = [write_seed(seed) for seed in seeds]
    main = ["interface", "subroutine list_mapped(device) bind(c, name='ompx_dump_mapping_tables')",
            "integer, value :: device", "end subroutine", "end interface", "character(9) :: seed",
            "call get_command_argument(1, seed)",
            *(f"if (seed == '{seed}') call run{seed}" for seed in seeds),
            "!$ flush(6)", "!$ call list_mapped(0)", "end"]
    return ("\n".join([TYPES, *(line for library, _ in parts for line in library), ""]),
            "\n".join([*(line for _, driver in parts for line in driver), *main, ""]))
