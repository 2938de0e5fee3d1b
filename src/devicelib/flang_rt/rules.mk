# The Fortran runtime, as bitcode. LLVM's sources are compiled in a few groups, since their headers
# take most of the time, and nothing is inlined until this folder's definitions have replaced some
# of LLVM's. The result has three parts:
#   objects      assignment, allocation, pointers and finalisers, for every device
#   plain        the same entry points under other names, for plain data (see plain.cpp)
#   intrinsics   for GPUs; the CPU device calls the host's library, which knows more kinds
FLANG_RT := $(LLVM_SOURCE)/flang-rt
OWN_RT := src/devicelib/flang_rt
RT_OBJECTS := $(GPU_OBJECTS)/fortran
FORTRAN_RUNTIMES := $(patsubst %,$(BUILD)/lib/fatweld/%/fortran.bc,nvptx64 x86_64 aarch64)

RT_GROUP_descriptors := ISO_Fortran_binding descriptor memory stat tools type-code type-info
RT_GROUP_objects := allocatable assign copy derived pointer support temporary-stack work-queue
RT_GROUP_types := derived-api
RT_GROUP_arrays := character inquiry misc-intrinsic numeric ragged transformational
RT_GROUP_reductions := dot-product extrema product reduce reduction sum
RT_GROUP_matmul := matmul
RT_GROUP_matmul-transpose := matmul-transpose
RT_OWN_objects := array_constructor
RT_OWN_replacements := absent copies crash initialise
RT_OWN_locations := locations
RT_OWN_plain := plain

# The runtime needs no more of libc and libstdc++ than declarations, so the host's headers serve.
# With _OPENMP and OMP_OFFLOAD_BUILD it takes its forms for devices, which do not recurse.
# It reads one class as another in places, which only shows once it is inlined into a program.
HOST_HEADERS = $(shell $(LLVM_DIR)/bin/clang++ -E -v -xc++ /dev/null 2>&1 | grep '^ /[^ ]*$$' | grep -v /clang/)
RT_FLAGS = $(LLVM_RUNTIME_FLAGS) -Oz -Xclang -disable-llvm-passes -ffp-contract=off -DNDEBUG \
           -fno-strict-aliasing -fno-threadsafe-statics -fno-convergent-functions -D_GNU_SOURCE -D_OPENMP=201811 \
           -DOMP_OFFLOAD_BUILD $(if $(findstring x86_64,$(MAKE_HOST)),-D__x86_64__) \
           -Wall $(if $(WERROR),-Werror) -Isrc -include $(OWN_RT)/prelude.h \
           $(addprefix -isystem ,$(RT_OBJECTS)/include $(FLANG_RT)/lib/runtime \
                                 $(LLVM_SOURCE)/flang/include $(filter-out %/include,$(HOST_HEADERS))) \
           $(addprefix -idirafter ,$(filter %/include,$(HOST_HEADERS)))

$(RT_OBJECTS)/include/config.h: $(OWN_RT)/headers.sed $(LLVM_SOURCE_STAMP)
	$(RM) -r $(@D) && mkdir -p $(@D) && cp -R --no-preserve=mode $(FLANG_RT)/include/flang-rt $(@D)
	sed -i -f $< $(@D)/flang-rt/runtime/*.h
	test "$$(grep -l fatweld:: $(@D)/flang-rt/runtime/*.h | wc -l)" = 3
	touch $@

RT_INPUTS := $(RT_OBJECTS)/include/config.h $(wildcard $(addprefix $(OWN_RT)/,*.h *.cpp rules.mk))
compile_group = printf '\#include <%s.cpp>\n' $(RT_GROUP_$*) $(RT_OWN_$*:%=devicelib/flang_rt/%) >$@.cpp && \
                $(DEVICE_CXX) $(RT_FLAGS) $1 -c $@.cpp -o $@

$(RT_OBJECTS)/%.plain.o: $(RT_INPUTS)
	$(call compile_group,'-DRTNAME(name)=__fatweld_plain_##name')
$(RT_OBJECTS)/%.o: $(RT_INPUTS)
	$(call compile_group)

# To C++ a descriptor has 48 bytes, but a scalar's has as few as 24, and LLVM must not read ahead.
# usage: $(call join_part,ENTRY POINTS,OBJECTS THAT WIN,PASSES)
join_part = $(LLVM_DIR)/bin/llvm-link -S $(filter-out $(2:%=$(RT_OBJECTS)/%.o),$^) \
                $(2:%=--override=$(RT_OBJECTS)/%.o) | sed 's/dereferenceable(48)/dereferenceable(24)/g' | \
            $(LLVM_DIR)/bin/opt -internalize-public-api-list='$1' -passes='internalize,globaldce,$3' -o $@
rt_objects = $(patsubst %,$(RT_OBJECTS)/%.o,descriptors replacements $1)
, := ,
# A program uses few of the intrinsics, so their optimisation is left to its link.
LIGHT_PASSES := function(lower-expect,sroa,simplifycfg),cgscc(inline,function(sroa,early-cse,simplifycfg)),globaldce,strip

$(RT_OBJECTS)/objects.bc: $(call rt_objects,objects types)
	$(call join_part,_FortranA*$(,)CFI_*,replacements,default<Oz>)
$(RT_OBJECTS)/plain.bc: $(call rt_objects,objects.plain types.plain plain)
	$(call join_part,__fatweld_*,replacements plain,default<Oz>)
$(RT_OBJECTS)/intrinsics.bc: $(call rt_objects,objects types arrays reductions matmul matmul-transpose locations)
	$(call join_part,_FortranA*,replacements locations,$(LIGHT_PASSES))

$(GPU_LIBRARIES)/fortran.bc: $(addprefix $(RT_OBJECTS)/,intrinsics.bc plain.bc objects.bc)
	@mkdir -p $(@D)
	$(LLVM_DIR)/bin/llvm-link $(filter-out %/objects.bc,$^) --override=$(lastword $^) -o $@

# These entry points take only pointers and integers, so the same code suits a CPU.
$(BUILD)/lib/fatweld/%/fortran.bc: $(RT_OBJECTS)/objects.bc
	@mkdir -p $(@D)
	$(LLVM_DIR)/bin/llvm-dis <$< | sed -E '/^target /d; s/"target-(cpu|features)"="[^"]*"//g' | \
	    $(LLVM_DIR)/bin/opt -mtriple=$*-unknown-linux-gnu -o $@
