"""The ``ll2mlir`` command."""

import signal
import sys

from . import _native


def main() -> int:
    """Runs the program on the arguments of this process, and returns its exit status."""
    # Python would act on Ctrl-C only once the run is over.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(["ll2mlir", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
