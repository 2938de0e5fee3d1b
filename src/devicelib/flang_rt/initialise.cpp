// Default initialisation, with no stack. LLVM's uses the work queue, which takes 3 KB, and which
// every ALLOCATE would bring in.
//
// Components lie in the order of their offsets, so one offset says how far the work has got,
// however deeply types are nested. Each round goes down from the top to the component at that
// offset.
#include "devicelib/flang_rt/elements.h"

#include <flang-rt/runtime/derived.h>
#include <flang-rt/runtime/stat.h>
#include <flang-rt/runtime/type-info.h>

namespace Fortran::runtime {
namespace {

using typeInfo::Component;
using typeInfo::DerivedType;

void set_procedure_pointers(char *object, const DerivedType &type) {
    const auto *pointers = type.procPtr().OffsetElement<const typeInfo::ProcPtrComponent>();
    for (size_t i = 0; pointers && i < type.procPtr().InlineElements(); i++)
        *(typeInfo::ProcedurePointer *)(object + pointers[i].offset) =
            pointers[i].procInitialization;
}

// Initialises an object from `done` on, up to a component that is initialised by its own type.
// Returns that one, or null at the object's end.
const Component *advance(char *object, const DerivedType &type, const char *done,
                         const Descriptor &instance, Terminator &terminator) {
    const auto *components = type.component().OffsetElement<const Component>();
    for (size_t i = 0; components && i < type.component().InlineElements(); i++) {
        const Component &component = components[i];
        char *place = object + component.offset();
        size_t size = component.SizeInBytes(instance);
        if (!size || place + size <= done)
            continue;
        if (component.initialization() && component.genre() != Component::Genre::Allocatable)
            fatweld::move(place, component.initialization(), size);
        else if (component.genre() != Component::Genre::Data)
            component.EstablishDescriptor(*(Descriptor *)place, instance, terminator);
        else if (component.derivedType() && !component.derivedType()->noInitializationNeeded())
            return &component;
    }
    return nullptr;
}

} // namespace

int Initialize(const Descriptor &instance, const DerivedType &outermost, Terminator &terminator,
               bool, const Descriptor *, MemcpyFct) {
    size_t count = instance.InlineElements();
    if (!count)
        return StatOk;
    fatweld::Elements elements{instance};
    char *first = elements.next();
    for (char *done = first; done < first + outermost.sizeInBytes();) {
        char *object = first;
        const DerivedType *type = &outermost;
        for (;;) {
            set_procedure_pointers(object, *type);
            const Component *nested = advance(object, *type, done, instance, terminator);
            if (!nested)
                break;
            type = nested->derivedType();
            object += nested->offset();
            if (done > object)
                object = done - (size_t)(done - object) % type->sizeInBytes();
        }
        done = object + type->sizeInBytes();
    }
    while (--count)
        fatweld::move(elements.next(), first, instance.ElementBytes());
    return StatOk;
}

} // namespace Fortran::runtime
