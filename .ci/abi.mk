# `make abi` fails on an incompatible change to the shared library's interface. `make abi-baseline`
# records the present one, so that what was added is kept too.

ABI_LIBRARY := $(BUILD)/abi/$(notdir $(SHARED_LIB))

.PHONY: abi abi-baseline abi-library deps-abi

deps-abi: deps
	$(call install_packages,abigail-tools)

# Optimising across files would leave some functions without their debug information.
abi-library: | $(FIRST)
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/abi CC=gcc CFLAGS='-O0 -g' LTO= SANITIZE= \
		WITH_TLS=1 WITH_DNS=1 $(ABI_LIBRARY)

abi: abi-library
	@python3 .ci/check_abi.py check $(ABI_LIBRARY) .ci/abi.xml

abi-baseline: abi-library
	@python3 .ci/check_abi.py write $(ABI_LIBRARY) .ci/abi.xml
