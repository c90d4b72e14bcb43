"""The options of `save` as a front end shows them, with the further analyses that `present` offers."""

from dataclasses import replace

from maihda.present.further_analyses import FURTHER
from maihda.spec.report_options import REPORT_OPTIONS

_INCLUDE = REPORT_OPTIONS["include"]
_HELP = f"{_INCLUDE.help} " + " ".join(f"{name}: {analysis.help}." for name, analysis in FURTHER.items())

SAVE_OPTIONS = REPORT_OPTIONS | {"include": replace(_INCLUDE, choices=(*FURTHER, "all"), help=_HELP, python_help=_HELP)}
