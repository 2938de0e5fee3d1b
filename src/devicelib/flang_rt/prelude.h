// Comes before each source of LLVM's Fortran runtime, and holds what headers.sed refers to.
#pragma once

#include <cstddef>
#include <cstdint>

namespace Fortran::runtime::typeInfo {
class DerivedType;
}

namespace fatweld {

using Fortran::runtime::typeInfo::DerivedType;

// The device link defines these two.
extern "C" [[gnu::const]] const DerivedType *__fatweld_type_info(const void *identity);
extern "C" [[gnu::const]] const void *__fatweld_type_identity(const DerivedType *info);

// A descriptor holds the host's address of its type, and the runtime reads the device's copy.
class TypeIdentity {
  public:
    TypeIdentity() = default;
    TypeIdentity(const DerivedType *info)
        : identity{info ? __fatweld_type_identity(info) : nullptr} {
    }
    operator const DerivedType *() const {
        return identity ? __fatweld_type_info(identity) : nullptr;
    }

  private:
    const void *identity;
};

// As memmove, which a GPU would do a byte at a time.
void move(void *to, const void *from, size_t size);

// Stands in for a pointer to memmove or memcpy, so that no call is indirect.
struct Mover {
    using Function = void *(*)(void *, const void *, size_t);
    Mover(Function) {
    }
    operator Function() const {
        return nullptr;
    }
    void operator()(void *to, const void *from, size_t size) const {
        move(to, from, size);
    }
};

// See devicelib/stop.h.
extern "C" [[noreturn, gnu::cold]] void
__fatweld_runtime_errorf(const char *file, int line, const char *format, const int64_t *arguments);

// The runtime's formats take only strings and integers.
template <typename... Values>
[[noreturn]] void crash(const char *file, int line, const char *format, Values... values) {
    const int64_t arguments[] = {(int64_t)values..., 0};
    __fatweld_runtime_errorf(file, line, format, sizeof...(values) ? arguments : nullptr);
}

} // namespace fatweld
