"""Setup that all the Python tests share."""

import signal

# A shell's background job ignores Ctrl-C, and every process that the tests start would inherit
# that.
signal.signal(signal.SIGINT, signal.default_int_handler)
