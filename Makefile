# `make` builds build/cdcfs. See README.md for the other targets.

BUILD ?= build
CFLAGS ?= -O2 -g
PACKAGES = fuse3 libpq inih glib-2.0 libzstd libxxhash sqlite3 zlib rdkafka yajl gmp libpcre2-8

# LIBMYSQL=DIR takes the MySQL client library from DIR/include/mysql and DIR/lib, not from pkg-config. It is
# found through links in a directory of its own, so that its neighbours replace no system library.
ifdef LIBMYSQL
mysql_links = $(abspath $(BUILD))/libmysql
mysql_includes = -I$(LIBMYSQL)/include/mysql
mysql_libraries = -L$(mysql_links) -Wl,-rpath,$(mysql_links) -lmysqlclient
else
PACKAGES += mysqlclient
endif

# Libraries' headers count as system headers, so that warnings are about our code only.
includes = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES)) $(mysql_includes))
compile_flags = -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I. $(includes) \
	-Wall -Wextra -Werror -Wshadow -Wstrict-prototypes -Wmissing-prototypes -pthread
libraries = $(shell pkg-config --libs $(PACKAGES)) $(mysql_libraries) -lm -pthread
sanitizers = -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

objects_in = $(patsubst %.c,$(BUILD)/%.o,$(wildcard $(1)))
library_objects = $(call objects_in,core/*.c core/*/*.c connectors/*/*.c connectors/*/*/*.c)
daemon_objects = $(call objects_in,fs/*.c)
unit_tests = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
unit_support = $(call objects_in,$(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c)))
bench_tools = $(patsubst %.c,$(BUILD)/%,$(wildcard tests/bench/*.c))
test_shims = $(patsubst %.c,$(BUILD)/%.so,$(wildcard tests/shims/*.c))

c_sources = $(shell find core connectors fs etc tests -name '*.c')
c_headers = $(shell find core connectors fs etc tests -name '*.h')
scripts = .ci/run etc/debian/postrm $(shell find etc tests -name '*.sh' -o -name '*.bash' -o -name '*.bats')

.PHONY: all deps demo test test-programs test-sanitized test-oracle test-peers test-install chaos churn bench limits lint tidy format clean
.SECONDARY:

all: $(BUILD)/cdcfs

$(BUILD)/cdcfs: $(daemon_objects) $(library_objects)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(libraries)

ifdef LIBMYSQL
$(BUILD)/cdcfs $(unit_tests) $(bench_tools): | $(mysql_links)

$(mysql_links):
	mkdir -p $@
	ln -s $(abspath $(LIBMYSQL))/lib/libmysqlclient.so* $@
endif

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(compile_flags) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(unit_tests): %: %.o $(unit_support) $(library_objects)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(libraries) -lcmocka

$(bench_tools): %: %.o
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(libraries)

$(BUILD)/%.so: %.c
	@mkdir -p $(@D)
	$(CC) $(compile_flags) -O2 -shared -fPIC -o $@ $< -ldl

deps:
	@etc/deps.sh

# These build in a second make, because pkg-config can answer only once deps has run.
demo: deps
	@$(MAKE) -s -j$$(nproc) all
	@CDCFS_BUILD=$(abspath $(BUILD)) etc/demo.sh

test-programs: all $(unit_tests) $(test_shims) $(bench_tools)

test: deps
	@$(MAKE) -s -j$$(nproc) test-programs
	@CDCFS_BUILD=$(abspath $(BUILD)) tests/run.sh $(ONLY)

test-sanitized:
	@CDCFS_SANITIZED=1 $(MAKE) -s test BUILD=$(BUILD)/sanitized CFLAGS='$(sanitizers)'

# Debian's libmysqlclient is MariaDB's. This builds with Oracle's, and tests it on both kinds of server.
test-oracle: ONLY = $(addprefix conformance_,source.bats@m target.bats@mysql-mysql apply.bats@mysql-mariadb)
test-oracle: deps
	@prefix=$$(bash -c 'source tests/lib/all.sh && db_installed mysql && my_prefix mysql') && \
		$(MAKE) -s test BUILD=$(BUILD)/oracle LIBMYSQL="$$prefix" ONLY='$(ONLY)'

# Needs root, a Debian mirror and some minutes.
test-install: deps deb
	@etc/deps.sh install debootstrap git
	@CDCFS_BUILD=$(abspath $(BUILD)) bats tests/install

# Against the real Debezium, Flink and Kafka Connect, whose JVMs are best run one file at a time.
test-peers:
	@PEERS=1 JOBS=$${JOBS:-1} $(MAKE) -s test

# Needs root.
chaos: deps
	@$(MAKE) -s -j$$(nproc) all $(test_shims)
	@CDCFS_BUILD=$(abspath $(BUILD)) tests/chaos/run.sh $(ONLY)

churn: deps
	@$(MAKE) -s -j$$(nproc) all $(test_shims)
	@CDCFS_BUILD=$(abspath $(BUILD)) tests/churn/run.sh

bench: deps
	@$(MAKE) -s -j$$(nproc) all $(bench_tools)
	@CDCFS_BUILD=$(abspath $(BUILD)) tests/bench/run.sh $(ONLY)

limits: deps
	@$(MAKE) -s -j$$(nproc) all
	@CDCFS_BUILD=$(abspath $(BUILD)) tests/limits/run.sh $(ONLY)

lint:
	@etc/deps.sh lint
	clang-format --dry-run -Werror $(c_sources) $(c_headers)
	printf '%s\n' $(scripts) | xargs -n 8 -P$$(nproc) shellcheck -x
	@$(MAKE) -s tidy
	flake8 --extend-ignore=E203,E501,W503 tests
	etc/examples/lint.sh
	CDCFS_BUILD=$(abspath $(BUILD)) bash -ec 'source tests/lib/all.sh; cd tests; \
		java_classpath peers/{decoders.pom.xml,Decode.java}; java_classpath bench/{embedded.pom.xml,Embedded.java}' >/dev/null

tidy:
	printf '%s\n' $(c_sources) | xargs -P$$(nproc) -I{} clang-tidy --quiet {} -- $(compile_flags)

format:
	clang-format -i $(c_sources) $(c_headers)

include etc/install.mk tests/fuzz/fuzz.mk tests/threads/threads.mk

clean:
	rm -rf $(BUILD)

-include $(patsubst %.o,%.d,$(library_objects) $(daemon_objects) $(unit_support)) $(unit_tests:=.d)
