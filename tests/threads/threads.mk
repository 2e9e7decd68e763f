# `make test-threads`: the tests under ThreadSanitizer, which sees only the locks of POSIX threads.

.PHONY: test-threads

test-threads:
	@CDCFS_SANITIZED=threads $(MAKE) -s test BUILD=$(BUILD)/threads CFLAGS='-O2 -g -fsanitize=thread'

ifeq ($(CDCFS_SANITIZED),threads)
# The shared GLib calls its own locks directly. Those of the static one can be wrapped, also where its
# queues, pools and main loop take them.
wrapped = $(shell grep ^WRAP tests/threads/glib_locks.c | grep -o '\<g_[a-z_]*')
libraries := $(patsubst -lglib-2.0,-l:libglib-2.0.a,$(libraries)) $(shell pkg-config --libs libpcre2-8)
$(BUILD)/cdcfs $(unit_tests) $(bench_tools): $(call objects_in,tests/threads/*.c)
LDFLAGS += $(wrapped:%=-Wl,--wrap=%)
endif
