# With NEWER_LLVM_DIR, the worker is linked a second time, against that LLVM's library, for the
# bitcode that it wrote. It uses only the C interface, so it needs no newer headers. The first
# worker stays, because flang 22 must be able to read what the launcher gives it.
ifdef NEWER_LLVM_DIR
NEWER_LLVM := $(abspath $(lastword $(sort $(wildcard $(NEWER_LLVM_DIR)/lib/libLLVM-[0-9][0-9].so))))
$(if $(NEWER_LLVM),,$(error There is no lib/libLLVM-NN.so in $(NEWER_LLVM_DIR); check NEWER_LLVM_DIR))
NEWER_WORKER := $(patsubst libLLVM-%.so,$(BUILD)/libexec/fatweld/fatweld-llvm-%,$(notdir $(NEWER_LLVM)))

all: $(NEWER_WORKER)

$(NEWER_WORKER): $(WORKER_OBJECTS) $(LIBRARY) $(NEWER_LLVM)
	@mkdir -p $(@D)
	$(CC) $(INSTRUMENT) $(LDFLAGS) $^ $(LIBS) -Wl,-rpath,$(dir $(NEWER_LLVM)) -o $@
endif
