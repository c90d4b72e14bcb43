"""Checks of the adjusted model's assumptions."""

from maihda.analysis.checks.diagnostics import SIZE
from maihda.disclosure.protected import Protected
from maihda.present.document import P_VALUE, Column, Finding, Section, Style, Table
from maihda.present.sections.shared_columns import flags
from maihda.present.text.prose import capital


def diagnostics(result: Protected) -> Section:
    table = result.diagnostics()
    findings = [
        Finding("Diagnostics", f"The check of {check.removesuffix(' check')} is flagged. {advice}")
        for check, advice in table.filter("flagged").select("check", "advice").iter_rows()
    ]
    passed = Finding(
        "Diagnostics",
        f"None of the {len(table)} checks of the adjusted model shows a problem.",
        "With little data a check can miss one.",
    )
    columns = (
        Column("Check", table["check"].map_elements(capital, table["check"].dtype)),
        Column("Statistic", table["statistic"]),
        Column("Observed", table["observed"], Style(3)),
        Column("Expected", table["expected"], Style(3)),
        Column("p-value", table["p_value"], P_VALUE),
        flags(table),
    )
    note = (
        f"Expected is the statistic's value if the model is right. A check is flagged below p = {SIZE}, and its advice "
        "is among the findings. Most p-values are posterior predictive: they compare the data with replicas drawn from "
        "the model."
    )
    checks = Table("diagnostics", "Checks of the adjusted model", columns, note)
    return Section(tuple(findings or [passed]), (checks,), data={"diagnostics": result.diagnostics})
