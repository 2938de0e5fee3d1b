# The worker is a small program and a module, which has the passes. The module uses only LLVM's C
# interface and is linked with no LLVM, so the program can load it beside whichever one a job needs.
WORKER := $(BUILD)/libexec/fatweld/fatweld-llvm
all: $(WORKER) $(WORKER).so

$(WORKER): $(BUILD)/obj/src/worker/start.o
	@mkdir -p $(@D)
	$(CC) $(INSTRUMENT) $(LDFLAGS) $^ -o $@

$(WORKER).so: $(WORKER_OBJECTS) $(LIBRARY) src/worker/exports.map
	@mkdir -p $(@D)
	$(CC) -shared $(INSTRUMENT) $(LDFLAGS) -Wl,-z,undefs,--version-script=src/worker/exports.map \
	    $(WORKER_OBJECTS) $(LIBRARY) $(LIBS) -o $@

# For a later LLVM that fatweld would not find by itself.
ifdef NEWER_LLVM_DIR
NEWER_LLVM := $(abspath $(lastword $(sort $(wildcard $(NEWER_LLVM_DIR)/lib/libLLVM-[0-9][0-9].so))))
$(if $(NEWER_LLVM),,$(error There is no lib/libLLVM-NN.so in $(NEWER_LLVM_DIR); check NEWER_LLVM_DIR))
all: $(dir $(WORKER))$(notdir $(NEWER_LLVM))

$(dir $(WORKER))$(notdir $(NEWER_LLVM)): $(NEWER_LLVM) | $(WORKER)
	ln -sf $< $@
endif
