# kv's hash, the tables of its channels, and the clients that its tests run.
DEPS_BASE += uthash-dev libxxhash-dev redis-tools
NEEDS_kv := uthash.h utlist.h xxhash.h

# Every command passes through several of kv's small files.
$(BUILD)/examples/kv: CFLAGS += $(LTO)
$(BUILD)/examples/kv: LDFLAGS += $(LTO)

KV_PARSER := $(call objects,$(addprefix examples/kv/,request.c words.c bytes.c))
KV_TABLE := $(call objects,examples/kv/table.c)
$(KV_PARSER) $(KV_TABLE): CFLAGS += $(LTO)
$(BUILD)/tests/kv_request_test $(BUILD)/tests/kv_table_test: LDFLAGS += $(LTO)
$(BUILD)/tests/kv_request_test: $(KV_PARSER)
$(BUILD)/tests/kv_table_test: $(KV_TABLE)
$(BUILD)/fuzz_kv_snapshot: $(call objects,examples/kv/reply.c)

# h2's library, and the clients that the tests of h2 and proxy run.
DEPS_BASE += libnghttp2-dev nghttp2-client curl
NEEDS_h2 := nghttp2/nghttp2.h linux/openat2.h
$(BUILD)/examples/h2: LDLIBS += $(call pkg,--libs libnghttp2)

.PHONY: demo
demo: $(BUILD)/examples/kv
	@python3 examples/demo/demo.py $<
