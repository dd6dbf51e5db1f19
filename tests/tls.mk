# The TLS suites run its s_client.
DEPS_BASE += $(call with,TLS,openssl)
