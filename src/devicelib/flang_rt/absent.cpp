// What the runtime has on a host and lacks on a device.
#include <flang/Common/api-attrs.h>

#undef _OPENMP // it has chosen the forms for devices, and would give the settings a constructor
#include <flang-rt/runtime/environment.h>
#include <flang-rt/runtime/work-queue.h>

namespace Fortran::runtime {

// No environment variable changes these settings.
ExecutionEnvironment executionEnvironment;

// There is one allocator, so calls to it can be direct.
AllocatorRegistry allocatorRegistry;

[[gnu::always_inline]] AllocFct AllocatorRegistry::GetAllocator(int) {
    return MallocWrapper;
}

[[gnu::always_inline]] FreeFct AllocatorRegistry::GetDeallocator(int) {
    return FreeWrapper;
}

// flang compiles no type with length parameters. To ask would be to look the type up at each copy
// of a descriptor.
size_t DescriptorAddendum::LenParameters() const {
    return 0;
}

// The host does the I/O, so the work queue never holds these.
namespace io::descr {

#define NEVER_QUEUED(Ticket, step)                                                                 \
    template <Direction DIRECTION> int Ticket<DIRECTION>::step(WorkQueue &) {                      \
        __builtin_unreachable();                                                                   \
    }                                                                                              \
    template int Ticket<Direction::Input>::step(WorkQueue &);                                      \
    template int Ticket<Direction::Output>::step(WorkQueue &)

NEVER_QUEUED(DescriptorIoTicket, Begin);
NEVER_QUEUED(DescriptorIoTicket, Continue);
NEVER_QUEUED(DerivedIoTicket, Continue);

} // namespace io::descr
} // namespace Fortran::runtime
