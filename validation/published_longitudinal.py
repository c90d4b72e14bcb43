"""Every figure that the R package MAIHDA's vignette on longitudinal analysis prints for its likelihood fits.

The data are that package's `maihda_long_data`, as a CSV file. Prints a Markdown table.
"""

import argparse

import polars as pl

import maihda

STRATA = ["gender", "ethnicity", "education"]
VPC_RANGE = "0.3985 0.6628"  # at the first and the last wave
YARDSTICK_RANGE = "0.0006 0.0025"
MEASURES = {
    ("vpc_intercept", "null"): "0.6146997",
    ("vpc_slope", "null"): "0.6887613",
    ("pcv", "adjusted"): "0.919",
    ("pcv_slope", "adjusted"): "0.866",
    ("yardstick", "null"): "0.0014",
}
VARIANCES = {  # with the SD, where it is printed
    ("null", "stratum", "intercept"): "0.40774 0.6385",
    ("null", "stratum", "wave"): "0.04284 0.2070",
    ("null", "stratum", "intercept:wave"): "0.08848",
    ("null", "person", "intercept"): "0.25558 0.5055",
    ("null", "person", "wave"): "0.01936 0.1391",
    ("null", "person", "intercept:wave"): "-0.00110",
    ("null", "residual", "intercept"): "0.35982 0.5999",
    ("adjusted", "stratum", "intercept"): "0.0332",
    ("adjusted", "stratum", "wave"): "0.0058",
}
COEFFICIENTS = {
    "intercept": "4.986465 0.1870 26.6719 10 0.000000000127 4.5699 5.4030",
    "wave": "-0.006306 0.0607 -0.1039 10 0.919 -0.1415 0.1289",
}
EFFECTS = {
    "Men EthB Low": "-0.63793 0.08953 -0.81340 -0.4625",
    "Women EthB Low": "-0.06461 0.08594 -0.23306 0.1038",
    "Men EthA High": "0.86073 0.07782 0.70820 1.0133",
    "Men EthB High": "0.09123 0.10259 -0.10985 0.2923",
    "Women EthA High": "0.93600 0.08804 0.76344 1.1086",
    "Women EthC High": "0.35847 0.13544 0.09300 0.6239",
    "Men EthC High": "-0.11459 0.13286 -0.37500 0.1458",
    "Men EthA Low": "-0.32848 0.07050 -0.46665 -0.1903",
    "Women EthA Low": "0.15991 0.07326 0.01633 0.3035",
    "Men EthC Low": "-0.82706 0.13286 -1.08747 -0.5667",
}


def figures(path):
    """(what, the printed figures, ours)"""
    result = maihda.fit(path, outcome="wellbeing", strata=STRATA, person="id", time="wave", intervals="conventional")

    def measures(model, *names):
        ours = [result.measures().filter(measure=name, model=model)["estimate"].item() for name in names]
        return " ".join(MEASURES[name, model] for name in names), ours

    vpcs = result.over_time([0, 4]).filter(measure="vpc", model="null")["estimate"]
    yield "VPC at waves 0 and 4", VPC_RANGE, list(vpcs)
    yield "Trajectory VPCs: intercept, slope", *measures("null", "vpc_intercept", "vpc_slope")
    yield "PCVs: intercept, slope", *measures("adjusted", "pcv", "pcv_slope")
    (printed, mean), each = measures("null", "yardstick"), result.yardstick()["sampling_variance"]
    sampling = [*mean, each.min(), each.max()]
    yield "Sampling variance of a slope: mean, least, most", f"{printed} {YARDSTICK_RANGE}", sampling
    for (model, level, term), printed in VARIANCES.items():
        value = result.variances().filter(model=model, level=level, term=term)["estimate"].item()
        what = "variance, SD" if " " in printed else "covariance" if ":" in term else "variance"
        yield (
            f"{model.capitalize()} model, {level} {term}: {what}",
            printed,
            [value, value**0.5][: len(printed.split())],
        )
    statistic = (pl.col("estimate") / pl.col("std_error")).alias("t")
    for term, printed in COEFFICIENTS.items():
        row = result.coefficients().filter(model="null", term=term)
        ours = row.select("estimate", "std_error", statistic, "df", "p_value", "conf_low", "conf_high").row(0)
        yield f"Coefficient of {term}: estimate, SE, t, df, p, limits", printed, ours
    for stratum, printed in EFFECTS.items():
        row = result.interactions(model="null").filter(**dict(zip(STRATA, stratum.split(), strict=True)))
        effect, low, high = row.select("estimate", "conf_low", "conf_high").row(0)
        yield f"{stratum} at wave 0: effect, SE, limits", printed, [effect, (high - low) / (2 * 1.959964), low, high]


def compared(path):
    """(what, the printed figures, ours to as many digits)"""
    for what, printed, ours in figures(path):
        pairs = zip(printed.split(), ours, strict=True)
        yield what, printed.split(), [f"{value:.{len(text.partition('.')[2])}f}" for text, value in pairs]


def main(panel):
    pairs = []
    print("| Figure | Published | Ours |\n|---|---|---|")
    for what, printed, ours in compared(panel):
        print(f"| {what} | {', '.join(printed)} | {', '.join(ours)} |")
        pairs += zip(printed, ours, strict=True)
    same, most = sum(a == b for a, b in pairs), max(abs(float(a) - float(b)) for a, b in pairs)
    print(f"\n{same} of {len(pairs)} figures agree in every printed digit. The largest difference is {most:.4f}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("panel", help="the CSV file")
    main(**vars(parser.parse_args()))
