"""Holds the programs to what release 0.1.0 promised, from the outside.

    DNNFUZZ=build/dnnfuzz STANDIN=build/standin/libdnnfuzz_standin.so \\
    REGRESSED=build/standin/libdnnfuzz_regressed.so python3 released_test.py [Class]

The data beside this file and the folders in ../fixtures/format-1 came from that release. They pin
what the manual showed, so never write them anew: a line that has to change is a script of someone's
that breaks. Prose, additions, what a seed draws and what the manual never showed are free to change.
"""

import sys
import unittest

# The source tree stays clean.
sys.dont_write_bytecode = True

from flags import Flags  # noqa: E402, F401
from keys import Keys  # noqa: E402, F401
from signatures import Signatures  # noqa: E402, F401
from stored import Stored  # noqa: E402, F401

if __name__ == "__main__":
    unittest.main()
