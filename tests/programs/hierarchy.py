"""Random families of Fortran types, and the procedures that read and change their objects.

Every type has two procedures. `digest` sums up all that an object holds, and `bump` adds a number
to everything. They are reached by SELECT TYPE, or as bindings.
"""

from dataclasses import dataclass, field


@dataclass
class Component:
    declaration: str
    fill: str  # these three are Fortran about the object x
    digest: str
    bump: str


@dataclass
class Type:
    name: str
    parent: "Type | None"
    components: list = field(default_factory=list)
    is_abstract: bool = False
    overrides: bool = True

    def all_components(self):
        return (self.parent.all_components() if self.parent else []) + self.components

    def implementer(self):
        return self if self.overrides else self.parent.implementer()


def own_bytes(random, name):
    n = random.randint(2, 9)
    shape, kind = random.choice([("", "integer"), ("", "integer(8)"), ("", "integer(2)"),
                                 ("", "real(8)"), ("", "real(4)"), (f"({n})", "integer"),
                                 (f"({n})", "real(8)")])
    return Component(f"{kind} :: {name}{shape} = 0", f"x%{name} = seed + {n}",
                     f"d = d + {n} * int(x%{name}{f'({n})' if shape else ''}, 8)",
                     f"x%{name} = x%{name} + by" if not shape else
                     f"x%{name}({n}) = x%{name}({n}) + by")


def allocation(random, name, holder="x"):
    n = random.randint(1, 40)
    rank, bounds, last = random.choice([("", "", ""), ("(:)", f"(0:{n})", f"({n})"),
                                        ("(:,:)", f"(2,{n})", f"(2,{n})")])
    it = f"{holder}%{name}"
    last_by_bounds = f"(ubound({it}, 1))" if rank == "(:)" else last
    return Component(f"integer, allocatable :: {name}{rank}",
                     f"if (mod(seed, 5) > 0) allocate({it}{bounds}, source=seed + {n})",
                     f"if (allocated({it})) d = d + 3 * {it}{last_by_bounds}",
                     f"if (allocated({it})) {it}{last} = {it}{last} + by")


def nested(random, name):
    """A component of the plain type `cell`, which has an allocatable component of its own."""
    attribute, shape, it = random.choice([("", "", f"x%{name}"), ("", "(2)", f"x%{name}(2)"),
                                          (", allocatable", "", f"x%{name}")])
    start = f"allocate(x%{name})\n" if attribute else ""
    return Component(f"type(cell){attribute} :: {name}{shape}",
                     f"{start}allocate({it}%values(3), source=seed)",
                     f"d = d + 5 * {it}%values(3)", f"{it}%values(3) = {it}%values(3) + by")


def pointer(name):
    """Its target is gone, so that following it would show."""
    return Component(f"integer, pointer :: {name}(:) => null()",
                     f"call c_f_pointer(transfer(8_c_intptr_t, c_null_ptr), x%{name}, [9])",
                     "", "")


def polymorphic(random, name, family):
    is_array = random.random() < 0.3
    it = f"x%{name}(3)" if is_array else f"x%{name}"
    maker = f"make_{family.name}_array(x%{name}, 1, 3" if is_array else \
        f"make_{family.name}(x%{name}"
    return Component(f"class({family.name}), allocatable :: {name}{'(:)' if is_array else ''}",
                     f"if (mod(seed, 7) > 0) call {maker}, seed + {random.randint(0, 9)})",
                     f"if (allocated(x%{name})) d = d + 7 * {family.digest_of(it)}",
                     f"if (allocated(x%{name})) {family.bump_of(it, 'by')}")


class Family:
    """A root type and its extensions. With `inner`, components may be of that family."""

    def __init__(self, random, name, uses_bindings, inner=None):
        self.name, self.uses_bindings, self.inner = name, uses_bindings, inner
        self.component_count = 0
        root = Type(name, None, is_abstract=random.random() < 0.5)
        self.types = [root]
        self.has_empty_root = random.random() < 0.3
        if not self.has_empty_root:
            root.components = self.components(random, 1, may_point=False)
        for number in range(random.randint(2, 4)):
            parent = random.choice(self.types)
            child = Type(f"{name}{number}", parent)
            child.overrides = parent.is_abstract or not uses_bindings or random.random() < 0.8
            child.components = self.components(random, 0, may_point=True) if child.overrides else []
            self.types.append(child)
        self.concrete = [type for type in self.types if not type.is_abstract]
        # These are for the host alone, and sort before, between and after the others.
        self.host_bindings = [name for name in ("a_show", "c_save", "z_close")
                              if random.random() < 0.5]

    def components(self, random, least, may_point):
        result = []
        for _ in range(random.randint(least, 3)):
            self.component_count += 1
            name, choice = f"c{self.component_count}", random.random()
            result.append(own_bytes(random, name) if choice < 0.45 else
                          allocation(random, name) if choice < 0.65 else
                          nested(random, name) if choice < 0.75 else
                          pointer(name) if choice < 0.82 and may_point else
                          polymorphic(random, name, self.inner) if self.inner else
                          own_bytes(random, name))
        return result

    def digest_of(self, object):
        return f"{object}%digest(place)" if self.uses_bindings else \
            f"digest_{self.name}({object}, place)"

    def bump_of(self, object, by):
        return f"call {object}%bump({by}, place)" if self.uses_bindings else \
            f"call bump_{self.name}({object}, {by}, place)"

    def procedures(self, type, declared, suffix, wrap=lambda body: body):
        """digest and bump, with bodies from `wrap`. `place` says where the caller thinks it is."""
        return f"""
integer(8) function digest_{suffix}(x, place) result(d)
!$omp declare target
class({declared}), intent(in) :: x
integer, intent(in) :: place
d = 1000000000_8 * (side() - place)
{wrap(self.digest_body) if not type else self.digest_body(type)}
end function
subroutine bump_{suffix}(x, by, place)
!$omp declare target
class({declared}), intent(inout) :: x
integer, intent(in) :: by, place
if (side() /= place) call c_abort()
{wrap(self.bump_body) if not type else self.bump_body(type)}
end subroutine"""

    def digest_body(self, type):
        return "\n".join([f"d = d + {11 * self.types.index(type)}"] +
                         [component.digest for component in type.all_components()])

    @staticmethod
    def bump_body(type):
        return "\n".join(component.bump for component in type.all_components())

    def select(self, body, object="x"):
        cases = [f"type is ({type.name})\n{body(type)}" for type in self.concrete]
        return "\n".join([f"select type ({object})", *cases, "end select"])

    def bindings(self, type):
        """The binding part of a type, what its module declares, and what it contains."""
        if not self.uses_bindings or not type.overrides:
            return "", "", ""
        own = [] if type.parent else self.host_bindings
        lines = [f"procedure :: {name} => {name}_{type.name}" for name in own]
        bodies = "".join(f"\nsubroutine {name}_{type.name}(x)\nclass({type.name}) :: x\n"
                         f"print *, '{name}'\nend subroutine" for name in own)
        if not type.is_abstract:
            lines += [f"procedure :: {name} => {name}_{type.name}" for name in ("digest", "bump")]
            return "\n".join(["contains", *lines]), "", \
                bodies + self.procedures(type, type.name, type.name)
        lines += [f"procedure({name}_{type.name}), deferred :: {name}"
                  for name in ("digest", "bump")]
        return "\n".join(["contains", *lines]), f"""abstract interface
integer(8) function digest_{type.name}(x, place)
import
class({type.name}), intent(in) :: x
integer, intent(in) :: place
end function
subroutine bump_{type.name}(x, by, place)
import
class({type.name}), intent(inout) :: x
integer, intent(in) :: by, place
end subroutine
end interface""", bodies

    def type_module(self, type):
        uses = ["basics"] + ([f"{type.parent.name}_type"] if type.parent else []) + \
            ([f"{self.inner.name}_type"] if self.inner else [])
        attributes = (", abstract" if type.is_abstract else "") + \
            (f", extends({type.parent.name})" if type.parent else "")
        bindings, interfaces, bodies = self.bindings(type)
        return "\n".join([f"module {type.name}_type", *(f"use {name}" for name in uses),
                          "implicit none", f"type{attributes} :: {type.name}",
                          *(component.declaration for component in type.components), bindings,
                          "end type", interfaces, "contains", bodies, "end module\n"])

    def family_module(self):
        """What needs to know all the types: making objects, and SELECT TYPE."""
        name = self.name

        def allocate(shape):
            cases = [f"case ({number})\nallocate({type.name} :: x{shape})"
                     for number, type in enumerate(self.concrete)]
            return "\n".join([f"select case (mod(seed, {len(cases)}))", *cases, "end select"])

        uses = [f"use {type.name}_type" for type in self.types] + \
            ([f"use {self.inner.name}_family"] if self.inner else [])
        fill = self.select(lambda type: "\n".join(c.fill for c in type.all_components()))
        return "\n".join([f"module {name}_family", *uses]) + f"""
implicit none
contains
subroutine fill_{name}(x, seed)
class({name}) :: x
integer :: seed
{fill}
end subroutine
subroutine make_{name}(x, seed)
class({name}), allocatable :: x
integer :: seed
{allocate("")}
call fill_{name}(x, seed)
end subroutine
subroutine make_{name}_array(x, lower, upper, seed)
class({name}), allocatable :: x(:)
integer :: lower, upper, seed, i
{allocate("(lower:upper)")}
do i = lower, upper
call fill_{name}(x(i), seed + i + 9)
end do
end subroutine
{"" if self.uses_bindings else self.procedures(None, name, name, self.select)}
end module
"""
