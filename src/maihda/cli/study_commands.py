"""The commands that simulate and plan studies."""

import sys
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypedDict

from cyclopts import Group, Parameter

from maihda.cli.flag_values import by_column, keywords_of
from maihda.cli.flags import FitFlags, Spread
from maihda.cli.streams import deliver, say, say_notes, working
from maihda.errors import MaihdaError
from maihda.spec import OPTIONS, Spec
from maihda.spec.report_options import CONVENTIONAL, METHODS, SIMULATED_METHODS

_GROUPS = {  # they come before the flags of a fit
    name: Group(name, sort_key=place) for place, name in enumerate(("Simulation", "Population", "Aim", "Running"))
}


def _flag(group: str, text: str, *, several: bool = False, name: str | None = None) -> Parameter:
    return Parameter(
        name=name,
        help=text,
        group=_GROUPS.get(group, group),
        consume_multiple=1 if several else False,
        show_default=False,
    )


_Out = Annotated[
    tuple[Path, ...], _flag("Output", "A file to write, such as .html, .docx, .xlsx or .json. Repeat it for several.")
]
_Seed = Annotated[int, _flag("Running", "The seed. By default, 0.")]
_Jobs = Annotated[int, _flag("Running", "The number of cores to use.")]
_Vpc = Annotated[float, _flag("Population", "The expected VPC, as a fraction: 0.05.")]
_Pcv = Annotated[float, _flag("Population", "The expected PCV, as a fraction: 0.9.")]


class Running(TypedDict, total=False):
    methods: Annotated[
        list[str],
        _flag(
            "Simulation",
            f"By default, {' '.join(SIMULATED_METHODS)}. Any of {', '.join([*METHODS, *CONVENTIONAL])}; or all.",
            several=True,
        ),
    ]
    rows: Annotated[int, _flag("Simulation", "The people in each study, if not the design's own number.")]
    replicates: Annotated[int, _flag("Simulation", "The number of studies. By default, 200.")]
    draws: Annotated[int, _flag("Simulation", "Draws behind the intervals; 0 gives none, and is quick.")]
    seed: _Seed
    jobs: _Jobs
    scheduler: Annotated[str, _flag("Running", "A Dask scheduler's address, to run on its cluster.")]
    checkpoint: Annotated[Path, _flag("Running", "A file of finished replicates, to resume from.")]


class Planning(TypedDict, total=False):
    dimensions: Annotated[
        list[str],
        _flag(
            "Population",
            "Each one's shares, with or without names, or its number of equal categories: sex=2 income=0.2,0.5,0.3 "
            "race=White:0.7,Black:0.3.",
            several=True,
        ),
    ]
    vpc: _Vpc
    pcv: _Pcv
    family: Annotated[str, _flag("Population", "gaussian (the default) or binomial.")]
    mean: Annotated[float, _flag("Population", "The outcome's mean; if binomial, its risk: 0.2.")]
    sd: Annotated[float, _flag("Population", "A Gaussian outcome's SD. By default, 1.")]
    half_width: Annotated[float, _flag("Aim", "The wanted half-width of a stratum's interval.")]
    rmse: Annotated[float, _flag("Aim", "The wanted root mean squared error of a stratum's estimate.")]
    interaction: Annotated[float, _flag("Aim", "The interaction to detect, in the outcome's units.")]
    power: Annotated[float, _flag("Aim", "The wanted power. By default, 0.8.")]
    rows: Annotated[int, _flag("Aim", "A sample size, to see its precision or power.")]
    stratum: Annotated[
        list[str], _flag("Aim", "The target, if not the smallest strata: race=Black sex=1.", several=True)
    ]
    level: Annotated[float, _flag("Aim", "The intervals' level. By default, 0.95.")]
    replicates: Annotated[int, _flag("Running", "The simulated studies behind the answer.")]
    seed: _Seed
    jobs: _Jobs


def simulate(
    design: Annotated[
        str,
        Parameter(
            help="A published design (advantages, binary, cross-classified or shrinkage), a .toml file, or a data "
            "file with --outcome and --strata, to draw from its fit."
        ),
    ],
    /,
    *,
    running: Annotated[Running, Spread] = {},  # noqa: B006 (it is only read)
    settings: Annotated[
        list[str] | None, _flag("Simulation", "Change the design's options: vpc=0.1.", several=True, name="--set")
    ] = None,
    flags: Annotated[FitFlags, Spread] = {},  # noqa: B006
    out: _Out = (),
) -> None:
    """Simulate many studies, and measure each method's error, coverage and false flags."""
    path = Path(design).expanduser()
    keywords = keywords_of(flags, OPTIONS)
    options: dict[str, Any] = by_column("--set", "vpc=0.1", settings or [], _value)
    for name in options.keys() & (Running.__optional_keys__ | {"design"}) - {"rows"}:
        raise MaihdaError(f"--set is for the design's own options, and {name!r} is not one. See the other flags.")
    if "rows" in options and "rows" in running:
        raise MaihdaError("--rows and --set both give the rows. Remove one.")
    is_data = path.suffix.lower() not in ("", ".toml")
    if is_data:
        Spec.from_keywords(**keywords)
    elif not all(OPTIONS[name].is_default(value) for name, value in flags.items()):
        raise MaihdaError("Flags such as --outcome are for a data file. Change a design with --set, as in vpc=0.1.")

    from maihda.api import simulating
    from maihda.api.fitting import fit
    from maihda.present.save import check_destinations

    check_destinations(out, None, design=path, priors=keywords.get("priors"))
    if "checkpoint" in running and running["checkpoint"].expanduser().resolve() in [each.resolve() for each in out]:
        raise MaihdaError("--checkpoint and --out name the same file. Give each its own.")
    with working("Analysing"):
        fitted = fit(path, **keywords) if is_data else None
        notes = fitted.notes if fitted else ()
    say_notes(notes)
    _deliver(lambda: simulating.simulate(fitted or design, **{**options, **running}), out)


def plan(
    design: Annotated[Path | None, Parameter(help="A .toml file that holds any of these settings.")] = None,
    /,
    *,
    planning: Annotated[Planning, Spread] = {},  # noqa: B006 (it is only read)
    out: _Out = (),
) -> None:
    """Find the sample size for a wanted precision or power, or what a sample size gives."""
    keywords: dict[str, Any] = dict(planning)
    if "dimensions" in planning:
        example = "sex=2, income=0.2,0.5,0.3 or race=White:0.7,Black:0.3"
        keywords["dimensions"] = by_column("--dimensions", example, planning["dimensions"], _shares)
    if "stratum" in planning:
        keywords["stratum"] = by_column("--stratum", "race=Black", planning["stratum"], str)

    from maihda.api import simulating
    from maihda.present.save import check_destinations

    check_destinations(out, None, design=design)
    _deliver(lambda: simulating.plan(design, **keywords), out)


def accuracy(
    *,
    vpc: Annotated[float, _flag("Population", "The VPC, as a fraction: 0.05.")],
    pcv: Annotated[float, _flag("Population", "The PCV, as a fraction: 0.9.")],
    n: Annotated[list[float], _flag("Population", "The people in each stratum: 5 20 100.", several=True)],
    cv: Annotated[float, _flag("Population", "The sizes' coefficient of variation, if they are unequal.")] = 0,
) -> None:
    """Print the accuracy of simple, null and adjusted means, from closed forms."""
    from maihda.present.formats import terminal
    from maihda.present.reports import plan_report
    from maihda.simulation.accuracy import accuracy

    say(terminal.table(plan_report.closed_forms(accuracy(vpc=vpc, pcv=pcv, n=n, cv=cv))), sys.stdout)


def _deliver(study: Callable[[], Any], out: tuple[Path, ...]) -> None:
    with working("Working"):
        document = study()._document()
    deliver(document, out)


def _value(text: str) -> object:
    """A value as a design's file would have it, except that a word needs no quotes."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


def _shares(text: str) -> int | list[float] | dict[str, float]:
    if text.isdigit():
        return int(text)
    if ":" not in text:
        return [float(share) for share in text.split(",")]
    pairs = [part.rsplit(":", 1) for part in text.split(",")]
    shares = {label: float(share) for label, share in pairs}
    if len(shares) < len(pairs):
        raise MaihdaError(f"--dimensions names a category twice in {text!r}. Name each once.")
    return shares
