# `make fuzz`. See docs/architecture.md.

SECONDS_EACH ?= 600
fuzzer_names = $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
fuzzers = $(fuzzer_names:%=$(BUILD)/tests/fuzz/fuzz_%)
fuzz_objects = $(call objects_in,tests/fuzz/*.c)
recorder_objects = $(call objects_in,tests/fuzz/seed.c tests/fuzz/record_*.c)
recorded_tests = $(unit_tests:$(BUILD)/%=$(BUILD)/recording/%)

# Links with the INTERCEPT lines of the objects from tests/fuzz in force.
link_intercepted = mkdir -p $(@D) && $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(libraries) $$(sed -n \
	's/^INTERCEPT(\(.*\));/-Wl,--wrap=\1/p' $(patsubst $(BUILD)/%.o,%.c,$(filter $(fuzz_objects),$^)))

.PHONY: fuzz fuzzers recorders

# So that the fuzzers keep up with the code.
test-programs: $(fuzz_objects)

fuzz: deps
	@etc/deps.sh install clang
	@etc/deps.sh install libclang-rt-$$(clang -dumpversion | cut -d. -f1)-dev
	@$(MAKE) -s -j$$(nproc) recorders
	@$(MAKE) -s -j$$(nproc) fuzzers BUILD=$(BUILD)/fuzz CC=clang \
		CFLAGS='$(sanitizers) -fsanitize=fuzzer-no-link'
	@CDCFS_BUILD=$(abspath $(BUILD)) tests/fuzz/run.sh $(SECONDS_EACH) $(or $(ONLY),$(fuzzer_names))

fuzzers: $(fuzzers)

recorders: $(BUILD)/recording/cdcfs $(recorded_tests)

$(addprefix $(BUILD)/tests/fuzz/fuzz_,binlog mysql_ddl mysql_values): $(BUILD)/tests/fuzz/mysql_server.o
$(addprefix $(BUILD)/tests/fuzz/fuzz_,binlog mysql_ddl mysql_values pgoutput records): \
	$(BUILD)/tests/fuzz/capture.o

$(fuzzers): %: %.o $(BUILD)/tests/fuzz/support.o $(library_objects)
	$(link_intercepted) -fsanitize=fuzzer

$(BUILD)/recording/cdcfs: $(daemon_objects) $(recorder_objects) $(library_objects)
	$(link_intercepted)

$(recorded_tests): $(BUILD)/recording/%: $(BUILD)/%.o $(unit_support) $(recorder_objects) $(library_objects)
	$(link_intercepted) -lcmocka

-include $(fuzz_objects:.o=.d)
