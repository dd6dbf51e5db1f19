# TLS: a load generator, libevent's server, and the certificate that every server presents.

TLS_PERF := $(BUILD)/perf/tls
TCNATIVE := $(BUILD)/perf/libnetty_tcnative.so
PERF_PROGRAMS += $(call with,TLS,$(TLS_PERF)-load $(TLS_PERF)-libevent $(TLS_PERF).pem $(TCNATIVE))
DEPS_PERF += libssl-dev openssl

$(TLS_PERF)-load: private LDLIBS += $(call pkg,--libs openssl)
$(TLS_PERF)-libevent: $(OBJ)/perf/servers/service.o
$(TLS_PERF)-libevent: private LDLIBS += $(call pkg,--libs libevent_openssl libevent_core openssl)

$(TLS_PERF)-load $(TLS_PERF)-libevent: $(TLS_PERF)-%: $(OBJ)/perf/tls/%.o \
		$(call objects,perf/common/util.c perf/load/pattern.c)
	$(LINK)

# Netty's binding to OpenSSL refuses to load under the name that Debian gives it, or by a link.
$(TCNATIVE): | $(FIRST)
	$(call say,CP)
	$(Q)cp /usr/lib/$$($(CC) -print-multiarch)/jni/libnetty-tcnative.so $@

$(TLS_PERF).pem: | $(FIRST)
	$(call say,GEN)
	$(Q)said=$$(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 3650 \
		-subj /CN=localhost -keyout $@ -out $@ 2>&1) || { echo "$$said" >&2; exit 1; }
