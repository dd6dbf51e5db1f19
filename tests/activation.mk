# make drill-activation   the echo example under systemd-socket-activate, which `make deps` leaves out

.PHONY: drills drill-activation
drills: drill-activation

drill-activation: all
	@timeout $(TEST_TIMEOUT) python3 tests/activation_drill.py $(BUILD)/examples/echo
