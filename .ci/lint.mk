# `make lint` runs every check below on all CPUs, and goes on after a failure. Each check is also a
# target of its own, as is each file's: lint-tidy/net/net.c, lint-compile/net/net.c.

CODE_DIRECTORIES := $(wildcard $(LIB_DIRECTORIES) include examples tests perf .ci .package)
C_FILES := $(sort $(shell find $(CODE_DIRECTORIES) -name '*.[ch]'))
C_SOURCES := $(filter %.c,$(C_FILES))

scripts = $(sort $(shell find $(CODE_DIRECTORIES) -type f \( -name '*.$(1)' -print -o \
	! -name '*.*' -exec awk 'NR == 1 && /^.!.*$(2)/ { print FILENAME } { exit }' {} \; \)))
SHELL_SCRIPTS = $(call scripts,sh,sh)
PYTHON_SCRIPTS = $(call scripts,py,python)

STRICT_WARNINGS := $(WARNINGS) -Werror -Wconversion -Wsign-conversion -Wcast-qual -Wpointer-arith \
	-Wold-style-definition -Wmissing-declarations -Wredundant-decls -Wdouble-promotion
LINT_FLAGS = $(LANGUAGE) $(FEATURES) $(call pkg,--cflags liburing jemalloc cmocka openssl libcares) \
	$(LINT_CFLAGS)

TIDY_CHECKS := $(C_SOURCES:%=lint-tidy/%)
COMPILE_CHECKS := $(addprefix lint-compile/,$(filter-out tests/%,$(C_SOURCES)))
HEADER_CHECKS := $(PUBLIC_HEADERS:%=lint-header/%)
LINT_CHECKS := lint-format lint-shell lint-python lint-types lint-layers lint-exports lint-headers \
	lint-compile lint-tidy

.PHONY: lint format $(LINT_CHECKS) $(TIDY_CHECKS) $(COMPILE_CHECKS) $(HEADER_CHECKS)
$(LINT_CHECKS) $(TIDY_CHECKS) $(COMPILE_CHECKS) $(HEADER_CHECKS): | $(FIRST)

# It waits for any goal that builds the library, which the second make would build as well.
lint: | $(FIRST) $(filter all test demo install,$(MAKECMDGOALS))
	@$(MAKE) --no-print-directory --keep-going --output-sync=target \
		$(if $(filter -j%,$(MAKEFLAGS)),,-j$$(nproc)) $(LINT_CHECKS)

format: | $(FIRST)
	@clang-format -i $(C_FILES)

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

lint-shell:
	@shellcheck --external-sources $(SHELL_SCRIPTS)

lint-python:
	@flake8 $(PYTHON_SCRIPTS)

# One run for each top directory, since their modules may share names.
lint-types:
	@status=0; $(foreach top,$(filter-out tests,$(CODE_DIRECTORIES)),\
		set -- $(filter $(top)/%,$(PYTHON_SCRIPTS)); [ $$# = 0 ] || \
		mypy --strict --scripts-are-modules --no-error-summary --cache-dir=$(BUILD)/mypy "$$@" || \
		status=1;) exit $$status

lint-layers:
	@python3 -B .ci/check_layers_test.py --quiet
	@python3 -B .ci/check_layers.py

lint-exports: $(STATIC_LIB) $(SHARED_LIB) $(DL_LIB)
	@sh .ci/check_exports.sh $(STATIC_LIB) $(SHARED_LIB)
	@sh .ci/check_exports.sh $(STATIC_LIB) $(DL_LIB)

lint-headers: $(HEADER_CHECKS)
$(HEADER_CHECKS): lint-header/%:
	@set -e; for compiler in 'gcc -xc -std=c11' 'clang -xc -std=c11' \
		'g++ -xc++ -std=c++11' 'clang -xc++ -std=c++17'; do \
		echo '#include <$(*:include/%=%)>' | $$compiler -Iinclude -fsyntax-only \
			-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror -; done

lint-compile: $(COMPILE_CHECKS)
$(COMPILE_CHECKS): lint-compile/%:
	@gcc -fsyntax-only $(LINT_FLAGS) $(STRICT_WARNINGS) -Wduplicated-cond -Wlogical-op $*
	@clang -fsyntax-only $(LINT_FLAGS) $(STRICT_WARNINGS) -Wmissing-variable-declarations $*

# The filter drops clang's count of the findings in system headers.
lint-tidy: $(TIDY_CHECKS)
$(TIDY_CHECKS): lint-tidy/%:
	@found=$$(clang-tidy --quiet $* -- $(LINT_FLAGS) 2>&1) || \
		{ printf '%s\n' "$$found" | grep -v ' generated\.$$'; exit 1; }
