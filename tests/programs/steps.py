"""The steps of a generated program: each maps one object in some way, and prints its digests.

The CPU device can read the host's memory, so an object that never arrived could pass for one that
did. Lines that start with `!$` run only under OpenMP. They spoil the copy that must not be used.
"""

from dataclasses import dataclass, replace


@dataclass
class Subject:
    """A variable x to map, whose polymorphic objects are `element` for i in the bounds."""
    declaration: str
    create: str
    element: str = "x"
    lower: int = 1
    upper: int = 1
    dummy: str = ""  # how a procedure would declare it
    is_array: bool = False  # of the polymorphic objects themselves
    is_container: bool = False
    is_unlimited: bool = False


def choose_subject(random, family, has_class_star):
    root, seed = family.name, random.randint(1, 99)
    lower = random.choice([1, 1, 0, -2, 3])
    upper = lower + random.randint(3, 6)
    make_one = f"call make_{root}(x, {seed})"
    make_each = f"do i = 1, 4\ncall make_{root}(x(i)%item, {seed} + i)\nend do"
    plain = random.choice(family.concrete).name
    subjects = [
        Subject(f"class({root}), allocatable :: x", make_one,
                dummy=random.choice([f"class({root}) :: x", f"class({root}), allocatable :: x"])),
        Subject(f"class({root}), allocatable :: x(:)",
                f"call make_{root}_array(x, {lower}, {upper}, {seed})", "x(i)", lower, upper,
                f"class({root}) :: x({lower}:)", is_array=True),
        Subject(f"class({root}), pointer :: x\nclass({root}), allocatable, target :: kept",
                f"call make_{root}(kept, {seed})\nx => kept", dummy=f"class({root}), pointer :: x"),
        Subject(f"type({plain}) :: x", f"call fill_{root}(x, {seed})",
                dummy=f"class({root}) :: x"),
        Subject("type(box) :: x", f"call make_{root}(x%item, {seed})", "x%item",
                dummy="class(box) :: x", is_container=True),
        Subject("type(box) :: x(4)", make_each, "x(i)%item", 1, 4, is_container=True),
        Subject("type(box), allocatable :: x(:)", f"allocate(x(4))\n{make_each}", "x(i)%item", 1, 4,
                "type(box), allocatable :: x(:)", is_container=True),
        Subject("type(shelf) :: x", "allocate(x%boxes(4))\n" + make_each.replace("x(", "x%boxes("),
                "x%boxes(i)%item", 1, 4, "type(shelf) :: x", is_container=True),
    ]
    if has_class_star:
        subjects.append(Subject("class(*), allocatable :: x",
                                f"allocate({plain} :: x)\nselect type (x)\ntype is ({plain})\n"
                                f"call fill_{root}(x, {seed})\nend select",
                                dummy="class(*) :: x", is_unlimited=True))
    return random.choice(subjects)


class Writer:
    """Writes the statements of one step."""

    def __init__(self, random, family, subject, has_labels):
        self.has_labels = has_labels  # from the launcher
        self.random, self.family, self.subject = random, family, subject

    def on_element(self, statement):
        if not self.subject.is_unlimited:
            return statement(self.subject.element)
        return f"select type (x)\nclass is ({self.family.name})\n{statement('x')}\nend select"

    def loop(self, *statements):
        return "\n".join([f"do i = {self.subject.lower}, {self.subject.upper}", *statements,
                          "end do"])

    def digest(self):
        return self.on_element(lambda it: f"d(i) = {self.family.digest_of(it)}")

    def bump(self, by):
        return self.on_element(lambda it: self.family.bump_of(it, by))

    def on_host(self, statement):
        return f"place = 0\n{self.loop(statement)}"

    def spoil_host(self, by=1000):
        return only_with_openmp(self.on_host(self.bump(by)))

    def report(self):
        return f"{self.on_host(self.digest())}\nprint '(*(i0, 1x))', d"

    def directive(self, text):
        """A standalone one, which may be deferred."""
        if self.random.random() < 0.25:
            return f"!$omp target {text} nowait\n!$omp taskwait"
        return f"!$omp target {text}"

    def kernel(self, clause, *statements):
        form = self.random.choice(["", " parallel do", " teams distribute parallel do"])
        nowait = " nowait" if self.random.random() < 0.2 else ""
        return "\n".join(["place = 0\n!$ place = 1",
                          f"!$omp target{form} {clause} map(tofrom: d) map(to: place){nowait}",
                          self.loop(self.digest(), *statements),
                          "" if form else "!$omp end target", "!$omp taskwait" if nowait else "",
                          "print '(*(i0, 1x))', d"])

    def clause_for_present(self, item):
        explicit = [f"map({kind}: {item})" for kind in ("to", "tofrom", "alloc")]
        return self.random.choice(explicit + ([""] if item == "x" else []))

    def kernel_to(self, item):
        return [self.kernel(f"map(to: {item})", only_with_openmp(self.bump(500)))]

    def kernel_tofrom(self, item):
        clause = self.random.choice([f"map({item})", "" if item == "x" else f"map(tofrom: {item})"])
        return [self.kernel(clause, self.bump(2))]

    def data_region(self, item):
        return [f"!$omp target data map(tofrom: {item})", self.spoil_host(),
                self.kernel(self.clause_for_present(item), self.bump(3)),
                self.kernel(self.clause_for_present(item), self.bump(4)), "!$omp end target data"]

    def enter_and_exit(self, item):
        return [self.directive(f"enter data map(to: {item})"), self.spoil_host(),
                self.kernel(self.clause_for_present(item), self.bump(5)),
                self.directive(f"exit data map(from: {item})")]

    def enter_twice(self, item):
        enter = self.directive(f"enter data map(to: {item})")
        release = self.directive(f"exit data map(release: {item})")
        return [enter, self.spoil_host(), enter, release,
                self.kernel(self.clause_for_present(item)), self.spoil_host(-1000),
                self.random.choice([release, self.directive(f"exit data map(delete: {item})")])]

    def always(self, item):
        return [self.directive(f"enter data map(to: {item})"), self.on_host(self.bump(6)),
                self.kernel(f"map(always, to: {item})"), self.spoil_host(),
                self.kernel(f"map(always, from: {item})", self.bump(7)),
                self.directive(f"exit data map(release: {item})")]

    def update(self, item):
        """An update moves what it names, with its allocatable components."""
        def each(motion):
            if not self.subject.is_container:
                return self.directive(f"update {motion}({item})")
            return self.loop(f"!$omp target update {motion}({self.subject.element})")
        return [self.directive("enter data map(to: x)"), self.on_host(self.bump(8)),
                each("to"), self.kernel("", self.bump(9)), each("from"),
                self.directive("exit data map(release: x)")]

    def write(self):
        item, start, subject = "x", [], self.subject
        if subject.is_array and self.random.random() < 0.6:
            lower = self.random.randint(subject.lower, subject.upper)
            upper = self.random.randint(lower, subject.upper)
            self.subject = replace(subject, lower=lower, upper=upper)
            item = f"x({lower}:{upper})"
            # Without a label, the host's changes to such a section may be sent with each kernel.
            if self.has_labels and self.random.random() < 0.5:
                item = "x(first:last)"
                start = [f"first = {lower}\nlast = {upper}"]
        ways = [self.kernel_to, self.kernel_tofrom, self.data_region, self.enter_and_exit,
                self.enter_twice, self.always]
        if "boxes" not in subject.element:  # flang cannot compile an update of that
            ways.append(self.update)
        lines = [line for way in self.random.sample(ways, 2) for line in way(item)]
        self.subject = subject
        return "\n".join(["d = 0", *start, *lines, self.report()])


def only_with_openmp(text):
    return "\n".join(f"!$ {line}" for line in text.split("\n"))


def write_step(random, family, name, has_labels):
    """Returns a subroutine that makes the object, and one that maps it, if that is another."""
    subject = choose_subject(random, family, has_class_star=True)
    work = Writer(random, family, subject, has_labels).write()
    variables = (f"integer :: i, place, first, last\n"
                 f"integer(8) :: d({subject.lower}:{subject.upper})")
    is_plain = subject.declaration.startswith("type(" + family.name)
    is_split = is_plain or (subject.dummy and random.random() < 0.5)
    maker = (f"subroutine {name}\n{subject.declaration}\n{variables}\n{subject.create}\n"
             f"{f'call map_{name}(x)' if is_split else work}\nend subroutine\n")
    mapper = f"subroutine map_{name}(x)\n{subject.dummy}\n{variables}\n{work}\nend subroutine\n"
    return maker, mapper if is_split else ""
