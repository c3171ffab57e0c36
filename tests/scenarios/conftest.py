import sys

from control_plane import ROOT

# The scenarios share helpers with these suites.
sys.path += [str(ROOT / "tests" / suite) for suite in ["live", "differential"]]
