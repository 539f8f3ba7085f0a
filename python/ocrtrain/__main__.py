"""The `ocrtrain` command that pip installs. It is the same program as the one that cargo builds."""

import signal
import sys

from . import _native


def main() -> int:
    # The program handles Ctrl-C itself while it has work to save, and otherwise expects to be ended by it.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(sys.argv)


if __name__ == "__main__":
    sys.exit(main())
