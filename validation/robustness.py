"""Random analyses of small, awkward data. Prints a count by outcome, then the refusals and the faults with their seeds.

Each must end in a result whose intervals hold their estimates, or in a MaihdaError. Any other exception, a warning, a
hang, a NaN, an infinity, an unexplained null or an empty table of estimates is a fault, and so is a refusal to fit
ordinary data or to give their basic tables. A fault makes the exit status 1.
"""

import _thread
import argparse
import io
import json
import re
import sys
import tempfile
import threading
import time
import traceback
import warnings
import zipfile
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from scipy import special

import maihda
from maihda.present.formats import FORMATS
from maihda.present.further_analyses import FURTHER

CAP = 120  # seconds, after which an analysis counts as hung
LINKS = {
    "gaussian": ["identity"],
    "binomial": ["logit", "probit", "cloglog"],
    "poisson": ["log"],
    "negative_binomial": ["log"],
    "ordinal": ["logit", "probit"],
}
ODD_LABELS = ["<b>&amp;", "$x_1$ 50%", "=1+1", "Māori, 'other'", 'a "b"\\c', "very long " * 9 + "label", "-1", "{0} #|"]
ODD_NAMES = ["n", "estimate", "model", "group", "my column", "^a.*$", "âge_%", "time", "term", "status", "*", "level"]
AWKWARD = [
    *("one-person strata", "tiny", "empty combinations", "gaps", "odd labels", "odd names", "no stratum variance"),
    *("huge stratum variance", "no events in a category", "no events", "separation", "rare", "outcome's scale"),
    *("covariate's scale", "outlier", "one huge weight", "weights' scale", "uneven weights", "huge counts"),
]


@dataclass
class Case:
    """A random analysis: its data, what makes them awkward, and the keywords of `fit` or `fit_groups`."""

    rng: np.random.Generator
    awkward: set[str] = field(default_factory=set)
    columns: dict = field(default_factory=dict)
    keywords: dict = field(default_factory=dict)
    data: pl.DataFrame | None = None

    def chance(self, share):
        return self.rng.random() < share

    def pick(self, options):
        return list(options)[self.rng.integers(len(options))]

    def add(self, keyword, name, values):
        self.columns[name] = values
        is_list = keyword in ("strata", "covariates", "context", "slopes")
        self.keywords[keyword] = [*self.keywords.get(keyword, []), name] if is_list else name


def generate(seed):
    case = Case(np.random.default_rng(seed))
    case.awkward = {case.pick(AWKWARD) for _ in range(case.pick([0, 1, 1, 2, 3]))}
    family = case.pick([*LINKS, "gaussian", "binomial"])
    case.keywords |= {"family": family, "link": case.pick(LINKS[family]), "seed": seed}
    codes, stratum, person = _people(case)
    eta = _predictor(case, codes, stratum, person)
    _outcome(case, family, eta, codes[0])
    _survey(case, person)
    _estimation(case, family)
    case.data = _table(case, person)
    return case


def _people(case):
    """Each row's categories, stratum and person."""
    rng, shape = case.rng, case.pick([(2, 2), (2, 3), (3, 4), (2, 2, 2), (2, 2, 3), (2, 3, 3), (2, 2, 2, 2)])
    count, is_panel = np.prod(shape), case.chance(0.2 if case.keywords["family"] == "gaussian" else 0.03)
    sizes = 3 + rng.poisson(5 if is_panel else case.pick([8, 25]), count)
    if "tiny" in case.awkward:
        sizes = rng.integers(1, 4, count)
    if "one-person strata" in case.awkward:
        sizes[rng.random(count) < case.pick([0.2, 0.6, 0.95])] = 1
    if "empty combinations" in case.awkward:
        sizes[rng.permutation(count)[: max(1, count // 3)]] = 0
    degree = case.pick([1, 1, 1, 2])
    person = np.repeat(np.arange(sizes.sum()), waves := degree + 2 if is_panel else 1)
    if is_panel:
        kept = rng.random(len(person)) < case.pick([1, 0.8])
        case.add(
            "time", "wave", (np.arange(len(person)) % waves)[kept] * case.pick([1, 1, 365.25]) + case.pick([0, 2000])
        )
        case.add("person", "id", person := person[kept])
        case.keywords |= {"degree": degree, "stratum_slope": case.chance(0.7)}
    stratum = np.repeat(np.arange(count), sizes)[person]
    codes = np.unravel_index(stratum, shape)
    names = rng.permutation(ODD_NAMES).tolist() if "odd names" in case.awkward else "abcd"
    for name, code in zip(names, codes, strict=False):
        labels = rng.permutation(ODD_LABELS) if "odd labels" in case.awkward else np.array(list("pqrs"))
        case.add("strata", name, labels[code])
    if case.chance(0.12):
        first, second, *rest = case.keywords["strata"]
        case.keywords["effects"] = case.pick([[first], [(first, second), *rest]]) if rest else [first]
    return codes, stratum, person


def _predictor(case, codes, stratum, person):
    rng, rows = case.rng, len(stratum)
    eta = sum(rng.normal(0, 0.4, 4)[code] for code in codes) + rng.normal(0, 0.3, 18)[stratum]
    eta *= 0 if "no stratum variance" in case.awkward else 8 if "huge stratum variance" in case.awkward else 1
    if "person" in case.keywords:
        eta += rng.normal(0, 0.7, person.max() + 1)[person]
    for keyword, name, share in (("covariates", "x", 0.35), ("slopes", "z", 0.08)):
        if case.chance(share) or (name == "x" and {"separation", "covariate's scale"} & case.awkward):
            values = rng.normal(size=rows)
            eta += 0.3 * values
            if "separation" in case.awkward and name == "x":  # a count can be separated on one side only
                eta += 1000 * (values.clip(max=0) if case.keywords["link"] == "log" else values)
            halves = np.where(values > 0, "u", "v")
            if "covariate's scale" in case.awkward:
                values = case.pick([values * 1e-12, values * 1e12, values + 1e9, np.exp(5 * values)])
            case.add(keyword, name, halves if case.chance(0.25) else values)
    if case.chance(0.15):
        case.add("covariates", "kind", rng.choice(list("klm"), rows, p=[0.6, 0.3, 0.1]))
    for name in ("school", "area")[: case.pick([0] * 12 + [1, 1, 2])]:
        levels = rng.integers(case.pick([3, 8, 20]), size=person.max() + 1)[person]
        eta += rng.normal(0, 0.4, 20)[levels]
        case.add("context", name, levels)
    return eta - 3.5 * ("rare" in case.awkward)


def _outcome(case, family, eta, first):
    rng, rows, size = case.rng, len(eta), 10**7 if "huge counts" in case.awkward else 1
    if family == "gaussian":
        y = eta + rng.normal(size=rows)
        if case.chance(0.25):
            y, case.keywords["transform"] = np.exp(y.clip(-30, 30)), "log"
        if "outcome's scale" in case.awkward:
            y = case.pick([y * 1e-12, y * 1e12, y + 1e9, y * 1e60, y * 1e-60])
    elif family == "ordinal":
        y = np.digitize(eta + rng.logistic(size=rows), np.linspace(-1.5, 1.5, case.pick([1, 2, 3, 6])))
    elif family == "binomial":
        if case.chance(0.25):
            case.add("trials", "tried", rng.integers(1, 12, rows) * size)
        y = rng.binomial(case.columns.get("tried", 1), special.expit(eta))
    else:
        mean = np.exp(eta.clip(-30, 12)) * size * (rng.gamma(2, 0.5, rows) if case.chance(0.6) else 1)
        if case.chance(0.35):
            years = rng.uniform(0.2, 3, rows)
            case.add("exposure", "years", years * (case.pick([1e-9, 1e9]) if "outcome's scale" in case.awkward else 1))
            mean *= years
        y = rng.poisson(mean)
    if "outlier" in case.awkward and family not in ("binomial", "ordinal"):
        y[rng.integers(rows)] = (abs(y).max() + 1) * case.pick([100, 10**6])
    lowest = y.min() if family == "gaussian" else 0
    y[(first == 0) & ("no events in a category" in case.awkward)] = lowest
    if "no events" in case.awkward:
        y[case.pick([0, 1, 2]) :] = lowest  # or all but none
    case.add("outcome", "y", y)
    if "person" not in case.keywords and case.chance(0.12):
        case.add("frequency", "repeats", rng.integers(0, 5, rows) * (size if "tried" not in case.columns else 1))


def _survey(case, person):
    rng, people = case.rng, person.max() + 1
    if case.chance(0.15) or any("weight" in name for name in case.awkward):
        weights = rng.lognormal(0, 4 if "uneven weights" in case.awkward else 0.5, people)
        weights[rng.random(people) < case.pick([0, 0.05])] = 0
        if "one huge weight" in case.awkward:
            weights[rng.integers(people)] = case.pick([1e4, 1e12])
        if "weights' scale" in case.awkward:
            weights *= case.pick([1e-12, 1e12])
        case.add("weights", "w", weights[person])
        case.keywords["weight_scaling"] = case.pick(["effective"] * 4 + ["size", "overall", "none"])
    if case.chance(0.12):
        units = rng.integers(case.pick([2, 6, 30]), size=people)[person]
        case.add("psu", "unit", units)
        if case.chance(0.5):
            case.add("design_strata", "region", units % 3)
    if case.chance(0.08):
        case.keywords["imputation"] = "copy"


def _estimation(case, family):
    keywords = case.keywords
    keywords |= {"method": case.pick([None, None, None, "reml", "ml", "bayes"]), "draws": case.pick([50, 100, 200])}
    keywords |= {"level": case.pick([0.95, 0.95, 0.5, 0.999]), "min_cell": case.pick([5, 5, 0, 20])}
    if keywords["method"] == "bayes":
        return
    kinds = ["posterior"] * 4
    if not {"psu", "imputation"} & set(keywords):
        kinds += ["conventional"] if "weights" in keywords else ["conventional", "bootstrap"]
    keywords["intervals"] = case.pick(kinds)
    if case.chance(0.05):
        keywords["draws"] = 0
    elif keywords["intervals"] == "bootstrap":
        keywords["draws"] = 4
    if family != "gaussian" and case.chance(0.1):
        is_simple = keywords["method"] != "reml" and not {"context", "slopes", "person"} & set(keywords)
        keywords["quadrature"] = case.pick([1, 7]) if is_simple else 1


def _table(case, person):
    rng, rows = case.rng, len(person)
    if case.chance(0.08):
        case.add("by", "country", rng.choice(list("EFG"), person.max() + 1, p=[0.55, 0.4, 0.05])[person])
    data = pl.DataFrame(case.columns)
    if "gaps" in case.awkward:
        data = pl.DataFrame([column.scatter(np.flatnonzero(rng.random(rows) < 0.06), None) for column in data])
    if "imputation" in case.keywords:
        name, copies = case.pick(["y", case.keywords["strata"][0]]), []
        for copy in range(1, case.pick([3, 4])):
            is_imputed = (rng.random(person.max() + 1) < 0.1)[person] & ("tried" not in data or name != "y")
            donors = np.where(is_imputed, rng.integers(rows, size=person.max() + 1)[person], np.arange(rows))
            copies.append(data.with_columns(data[name].alias("").gather(donors).alias(name), copy=copy))
        data = pl.concat(copies)
    return data


BASIC = [
    *("sample", "sizes", "missingness", "characteristics", "distribution", "measures", "variances", "coefficients"),
    *("fits", "strata", "interactions", "shares"),
]
NEVER_EMPTY = ("sample", "sizes", "measures", "variances", "coefficients", "fits", "strata", "interactions", "groups")
OWED = ("fit", "fit_groups", "overview", "summary", *BASIC)  # which ordinary data must never be refused


def further(case, result):
    """The analyses that suit this one, as (name, options), and its figures."""
    spec, pick = result.spec, case.pick
    first = result.overview.dimensions[0]
    model, scale = {"model": pick(["null", "adjusted"])}, {"scale": pick(["outcome", "link"])}
    tables = [
        *((name, {}) for name in ("depth", "contributions", "diagnostics", "contrasts")),
        ("strata", model | scale),
        ("predict", model | scale),
        ("predict", {"data": case.data.drop_nulls().head(5)}),
        ("contrasts", {"versus": {first.name: first.labels[0]}, "weighting": pick(["people", "equal"])}),
        ("interactions", {"scale": pick(["link", "additive"]), "adjust": pick([None, "bh"]) if spec.draws else None}),
    ]
    figures = ["distributions", "variance", "strata", "interactions", "means", "contrasts", "depth", "contributions"]
    own = []  # the rarer analyses, which would otherwise seldom be drawn
    if len(spec.strata) > 2:
        tables += [("strata", {"model": pick(["structured", "random"])}), (pick(["pairs", "pair_effects"]), {})]
        figures += ["pairs"]
    if spec.link in ("logit", "log"):
        tables += [("coefficients", {"exponentiate": True})]
    if spec.family == "ordinal":
        own += [("probabilities", model)]
    if spec.is_bayes:
        own += [("prior_sensitivity", {}), ("draws", model)]
    if spec.weights or spec.psu:
        own += [("weighting", {})]
    if spec.covariates:
        own += [("crude", {})]
    if spec.slopes:
        own += [("slopes", scale), ("along", {})]
        figures += ["slopes", "along"] * 3
    if spec.time:
        own += [("over_time", {}), ("trajectories", model | scale), ("structures", {})]
        own += [("slopes", scale), ("yardstick", {})] * spec.stratum_slope
        figures += ["over_time", "trajectories"] * 3
    else:
        figures += ["shrinkage"]
    if spec.family in ("gaussian", "binomial") and not (spec.beyond_plain_sample or spec.time):
        trees = ["cart", "ctree", "chaid"] if spec.family == "binomial" else ["cart", "ctree"]
        quick = {"methods": ["simple", "adjusted", pick(["null", *trees])]}
        own += [("compare", {}), ("compare_coefficients", {}), ("cross_validate", quick | {"folds": 2})]
        own += [("tree", {"method": pick(trees)}), ("importance", {"permutations": 1})]
        own += [("splits", {})]
        figures += ["compare", "tree"]
    return [pick(tables), *([pick(own)] if own else [])], figures


def is_explained(name, column, row, result):
    """Whether a null number is one of those that "Empty cells" in docs/reading.md lists."""
    spec, measure = result.spec, row.get("measure")
    is_limit = column.endswith(("_low", "_high")) or column == "flagged"
    is_plain = not (spec.weights or spec.psu or spec.imputation)
    if row.get("status") or row.get("note") or (is_limit and not spec.draws):
        return True
    if measure in ("pcv", "pcv_slope") or column == "pcv":
        is_undefined = measure == "pcv_slope" or not name.endswith("measures") or "no PCV" in " ".join(result.notes)
        return is_undefined or (is_limit and row["estimate"] is not None and spec.intervals != "posterior")
    if measure in ("vpc_intercept", "vpc_slope"):
        return {"stratum", "person"} <= set((result.fits()["boundary"][0] or "").split(", "))
    if is_limit and (
        measure in ("yardstick", "largest_shift") or (measure == "theta" and spec.intervals == "conventional")
    ):
        return True
    if column in ("observed", "observed_low", "observed_high"):
        is_alone = spec.time or row["n"] == 1 or not is_plain
        return (is_limit and is_alone) or (row["scale"] == "link" and spec.family != "gaussian")
    if column in ("aic", "bic", "dic", "p_dic", "waic", "p_waic", "looic", "looic_se", "p_loo", "high_pareto_k"):
        return not is_plain or spec.is_bayes == (column in ("aic", "bic"))
    return {
        "characteristics": True,
        "distribution": column in ("low", "high"),
        "coefficients": spec.is_bayes and column in ("df", "p_value"),
        "fits": column == "nodes" or (spec.is_bayes and column in ("log_likelihood", "iterations")),
        "contrasts": measure == "ratio",
        "contributions": column == "sampling_error" or (is_limit and spec.intervals == "conventional"),
        "compare": is_limit,
        "tree": column == "parent",
        "splits": True,
        "along": column == "at",
        "yardstick": column == "sampling_variance",
        "structures": column == "p_value",
    }.get(name.removeprefix("groups' "), False)


def table_faults(name, table, result, options):
    if table.is_empty() and name.removeprefix("groups' ") in NEVER_EMPTY:
        yield "no rows"
    for column in table:
        if column.dtype.is_float() and not column.is_finite().all():
            yield f"{'NaN' if column.is_nan().any() else 'infinity'} in {column.name}"
    for low in (column for column in table.columns if column.endswith("_low")):
        middle = "estimate" if low == "conf_low" else low.removesuffix("_low")
        middle = "variance" if middle not in table else middle
        if middle in table and ((table[low] > table[middle]) | (table[middle] > table[low[:-3] + "high"])).any():
            yield f"{middle} outside its interval"
    for reason in table["status"].drop_nulls() if "status" in table else ():
        yield from reason_faults(reason)
    for column in table:
        if column.null_count() and column.dtype != pl.String:
            rows = table.filter(column.is_null()).iter_rows(named=True)
            for row in rows:
                if not is_explained(name, column.name, {"scale": options.get("scale")} | row, result):
                    yield f"null in {column.name} {row.get('measure') or ''}"


def reason_faults(text):
    """Groups, methods and replicates that fail keep the exception's name, unless it was a MaihdaError."""
    return [
        f"caught {found}"
        for found in re.findall(r"\b(?!Maihda)(?:[A-Z]\w+Warning|(?:[A-Z]\w+)?(?:Error|Exception)): .{0,60}", text)
    ]


def text_faults(text):
    return [*reason_faults(text), *(f"{word!r} in text" for word in set(re.findall(r"\b(?:nan|NaN|inf)\b", text)))]


@dataclass
class Record:
    """What became of one analysis."""

    is_fitted: bool = False
    asked: list = field(default_factory=list)
    refusals: list = field(default_factory=list)
    faults: list = field(default_factory=list)

    def attempt(self, name, action, result=None):
        self.asked.append(name)
        try:
            value = action()
            self.faults += [f"{name}: {each}" for each in _faults(name, value, result, getattr(action, "keywords", {}))]
        except maihda.MaihdaError as error:
            self.refusals.append((name, str(error)))
            self.faults += [f"{name}: {fault}" for fault in text_faults(str(error))]
            return None
        except (Exception, pl.exceptions.PanicException) as error:
            ours = [frame for frame in traceback.extract_tb(error.__traceback__) if "maihda" in frame.filename]
            place = f"{Path(ours[-1].filename).name}:{ours[-1].lineno}" if ours else "?"
            self.faults.append(f"{name}: {type(error).__name__} at {place}: {str(error)[:80]!r}")
            return None
        return value


def _faults(name, value, result, options):
    if isinstance(value, pl.DataFrame):
        return table_faults(name, value, result, options)
    if isinstance(value, dict):
        return [f"{key} is not finite" for key, draws in value.items() if not np.isfinite(draws).all()]
    return text_faults(value) if isinstance(value, str) else ()


def _draw(result, name):
    result.plot(name).savefig(io.BytesIO(), format="svg")


def saved_text(path):
    """The words and numbers that a reader of a file sees. Images have none."""
    if path.suffix in (".docx", ".xlsx"):
        with zipfile.ZipFile(path) as archive:
            markup = " ".join(archive.read(name).decode() for name in archive.namelist() if name.endswith(".xml"))
    elif path.suffix == ".html":
        markup = re.sub(r"(?s)<(script|style)\b.*?</\1>", " ", path.read_text("utf-8"))
    else:
        return path.read_text("utf-8") if path.suffix in (".json", ".md", ".tex", ".csv") else ""
    return re.sub(r"<[^>]*>", " ", markup)


def _save(result, suffix, **options):
    """The text of what was saved."""
    with tempfile.TemporaryDirectory() as folder:
        result.save(Path(folder) / f"report{suffix}", **options)
        files = [path for path in Path(folder).rglob("*") if path.is_file()]
        assert files
        assert all(path.stat().st_size for path in files)
        text = "\n".join(map(saved_text, files))
    if suffix == ".json":
        json.loads(text, parse_constant=int)  # which refuses NaN and Infinity
    return text


def _examine(case, result, record):
    if record.attempt("overview", lambda: result.overview) is None:
        return  # a Bayesian fit is its draws, which are made only now and can be refused
    record.attempt("summary", lambda: "\n".join([repr(result), *result.notes]))
    for name in BASIC:
        record.attempt(name, getattr(result, name), result)
    tables, figures = further(case, result)
    for name, options in tables:
        if name != "crude":
            record.attempt(name, partial(getattr(result, name), **options), result)
        elif crude := record.attempt(name, result.crude):
            record.attempt("measures", crude.measures, crude)
    if case.chance(0.15):
        record.attempt(f"plot {(name := case.pick(figures))}", partial(_draw, result, name))
    if case.chance(0.1):
        record.attempt("draft", result.draft)


def _analyse(case, record):
    is_grouped = "by" in case.keywords
    fit = "fit_groups" if is_grouped else "fit"
    result = record.attempt(fit, partial(getattr(maihda, fit), case.data, **case.keywords))
    if result is None:
        return
    record.is_fitted = True
    _examine(case, result[case.pick(result)] if is_grouped else result, record)
    if is_grouped:
        record.refusals += [("group", reason) for reason in result.failures.values()]
        record.attempt("groups' summary", lambda: "\n".join([repr(result), *result.notes]))
        for name in ("groups", "measures", "coefficients", "strata", "differences"):
            record.attempt(f"groups' {name}", getattr(result, name), result)
        if case.chance(0.25):
            record.attempt("groups' plot", partial(_draw, result, case.pick(["measures", "strata"])))
    if case.chance(0.2):
        suffix = case.pick([*FORMATS, *[".json", ".csv", ".xlsx"] * 4])  # more of those without figures, for speed
        options = {"figures": 1} if FORMATS[suffix] == "images" else {}
        slow_or_unsuited = ["importance", "cross_validate", *["sensitivity"] * (not result.spec.is_bayes)]
        slow_or_unsuited += ["structured"] * (len(result.spec.strata) < 3)
        if case.chance(0.5):
            options["include"] = case.pick([name for name in FURTHER if name not in slow_or_unsuited])
        record.attempt(f"save {suffix}", partial(_save, result, suffix, **options))


def run(seed):
    case, record = generate(seed), Record()
    timer = threading.Timer(CAP, _thread.interrupt_main)
    timer.start()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            _analyse(case, record)
    except KeyboardInterrupt:
        if not timer.finished.wait(0.1):
            raise
        record.faults.append(f"{record.asked[-1]}: hang")
    finally:
        timer.cancel()
    if not case.awkward:
        # Rows that were repeated at random do make people who share two contexts alike, so that question is fair.
        is_repeated = "repeats" in case.columns
        refused = [name for name, why in record.refusals if not (is_repeated and "numbered afresh" in why)]
        record.faults += [f"{name}: ordinary data refused" for name in refused if name in OWED]
    return case, record


def _gist(message):
    return re.sub(r"(?<!\w)'[^']*'|\"[^\"]*\"|\d[\d,.]*", "…", message.split(". ")[0])[:130]


def main(seeds, verbose):
    outcomes, asked, ordinary = Counter(), Counter(), Counter()
    refusals, faults = defaultdict(list), defaultdict(list)
    for seed in seeds:
        start = time.process_time()
        case, record = run(seed)
        outcomes["fault" if record.faults else "result" if record.is_fitted else "refused"] += 1
        asked.update(record.asked)
        for gist in {f"{name.split()[0]}: {_gist(message)}" for name, message in record.refusals}:
            refusals[gist].append(seed)
            ordinary[gist] += not case.awkward
        for fault in set(record.faults):
            faults[fault].append(seed)
        if verbose:
            details = {"awkward": sorted(case.awkward), "keywords": case.keywords, **vars(record)}
            print(json.dumps({"seed": seed, "seconds": round(time.process_time() - start, 2), **details}), flush=True)
    print(
        f"{len(seeds):,} analyses:", ", ".join(f"{outcomes[name]:,} {name}" for name in ("result", "refused", "fault"))
    )
    print("\nAsked for:", ", ".join(f"{name} {count}" for name, count in asked.most_common()))
    print("\nRefusals (of which on ordinary data):")
    for gist, found in sorted(refusals.items(), key=lambda item: -len(item[1])):
        print(f"{len(found):5} ({ordinary[gist]}) {gist}; seeds {found[:4]}")
    print("\nFaults:" if faults else "\nNo faults.")
    for fault, found in sorted(faults.items()):
        print(f"{len(found):5} {fault}; seeds {found}")
    return bool(faults)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", type=int, nargs="*", help="only these")
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--verbose", action="store_true", help="also print each analysis as a line of JSON")
    given = parser.parse_args()
    sys.exit(main(given.seeds or range(given.first, given.first + given.count), given.verbose))
