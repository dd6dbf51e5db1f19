# Installs the Debian or Ubuntu packages that are missing. Other makefiles add to these lists.

DEPS_BASE := gcc libc6-dev binutils pkg-config liburing-dev libjemalloc-dev libcmocka-dev python3 \
	$(call with,TLS,libssl-dev) $(call with,DNS,libc-ares-dev)
DEPS_PERF :=
DEPS_LINT := g++ clang lld clang-format clang-tidy shellcheck flake8 mypy libssl-dev libc-ares-dev

define install_packages
@command -v dpkg-query >/dev/null || \
	{ echo 'This is not Debian or Ubuntu. Install the likes of: $(1)' >&2; exit 1; }; \
missing=; for name in $(sort $(1)); do \
	dpkg-query -W -f '$${db:Status-Status}\n' $$name 2>/dev/null | grep -qx installed || \
		missing="$$missing $$name"; done; \
[ -n "$$missing" ] || exit 0; \
echo "Installing$$missing"; \
[ "$$(id -u)" = 0 ] && sudo= || sudo=sudo; \
$$sudo apt-get update -qq; \
$$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
	-o DPkg::Lock::Timeout=300 $$missing
endef

# They run in turn, since apt does not run twice at once. Linting reads the peers' headers.
.PHONY: deps deps-perf deps-lint
deps:
	$(call install_packages,$(DEPS_BASE))
deps-perf: deps
	$(call install_packages,$(DEPS_PERF))
deps-lint: deps-perf
	$(call install_packages,$(DEPS_LINT))
