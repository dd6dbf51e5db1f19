"""The rules that check_layers.py enforces, one in each module."""
