"""The works that a draft may cite, by the words that cite them."""

from collections.abc import Iterable

_MAIHDA = "multilevel analysis of individual heterogeneity and discriminatory accuracy (MAIHDA)"
_WORKS = {
    "Barnard and Rubin 1999": "Barnard J, Rubin DB (1999). Small-sample degrees of freedom with multiple imputation. "
    "Biometrika 86:948–955.",
    "Bell et al. 2019": "Bell A, Holman D, Jones K (2019). Using shrinkage in multilevel models to understand "
    "intersectionality. Methodology 15:88–96.",
    "Bell et al. 2024": f"Bell A, Evans C, Holman D, Leckie G (2024). Extending intersectional {_MAIHDA} to study "
    "individual longitudinal trajectories, with application to mental health in the UK. Social Science & Medicine "
    "351:116955.",
    "Breiman 2001": "Breiman L (2001). Random forests. Machine Learning 45:5–32.",
    "Breiman et al. 1984": "Breiman L, Friedman JH, Olshen RA, Stone CJ (1984). Classification and Regression Trees. "
    "Belmont, CA: Wadsworth.",
    "Duan 1983": "Duan N (1983). Smearing estimate: a nonparametric retransformation method. Journal of the American "
    "Statistical Association 78:605–610.",
    "Evans et al. 2018": "Evans CR, Williams DR, Onnela J-P, Subramanian SV (2018). A multilevel approach to modeling "
    "health inequalities at the intersection of multiple social identities. Social Science & Medicine 203:64–73.",
    "Evans et al. 2024": "Evans CR, Leckie G, Subramanian SV, Bell A, Merlo J (2024). A tutorial for conducting "
    f"intersectional {_MAIHDA}. SSM – Population Health 26:101664.",
    "Goldstein et al. 2002": "Goldstein H, Browne W, Rasbash J (2002). Partitioning variation in multilevel models. "
    "Understanding Statistics 1:223–231.",
    "Hothorn et al. 2006": "Hothorn T, Hornik K, Zeileis A (2006). Unbiased recursive partitioning: a conditional "
    "inference framework. Journal of Computational and Graphical Statistics 15:651–674.",
    "Kass 1980": "Kass GV (1980). An exploratory technique for investigating large quantities of categorical data. "
    "Applied Statistics 29:119–127.",
    "Larsen and Merlo 2005": "Larsen K, Merlo J (2005). Appropriate assessment of neighborhood effects on individual "
    "health: integrating random and fixed effects in multilevel logistic regression. American Journal of "
    "Epidemiology 161:81–88.",
    "Merlo 2018": f"Merlo J (2018). M{_MAIHDA[1:]} within an intersectional framework. Social Science & Medicine "
    "203:74–80.",
    "Nakagawa et al. 2017": "Nakagawa S, Johnson PCD, Schielzeth H (2017). The coefficient of determination R² and "
    "intra-class correlation coefficient from generalized linear mixed-effects models revisited and expanded. Journal "
    "of the Royal Society Interface 14:20170213.",
    "Rabe-Hesketh and Skrondal 2006": "Rabe-Hesketh S, Skrondal A (2006). Multilevel modelling of complex survey data. "
    "Journal of the Royal Statistical Society, Series A 169:805–827.",
    "Zou and Donner 2008": "Zou GY, Donner A (2008). Construction of confidence limits about effect measures: a "
    "general approach. Statistics in Medicine 27:1693–1702.",
}


def cited_in(paragraphs: Iterable[str]) -> tuple[str, ...]:
    text = " ".join(paragraphs)
    return tuple(work for citation, work in _WORKS.items() if citation in text)
