"""The `passforge` command of a wheel, and `python -m passforge`."""

import os
import signal
import sys
from typing import NoReturn

from ._library import prefix


def main() -> NoReturn:
    # Python ignores these, and the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.environ.setdefault("PASSFORGE_PYTHON", sys.executable)  # for passes in Python
    command = str(prefix() / "bin" / "passforge")
    os.execv(command, [command, *sys.argv[1:]])


if __name__ == "__main__":
    main()
