"""Fits the weights that rank places and companions."""

from collections.abc import Sequence

from whenwhere.fitting.choices import fit_choices
from whenwhere.fitting.lessons import Lesson
from whenwhere.forecast.adaptive.company import CompanyWeights
from whenwhere.forecast.adaptive.where import WhereWeights
from whenwhere.forecast.adaptive.where_features import PlaceWeights

PRIOR_STD = 0.2
"""How far a weight is expected to differ between populations. A hundred lessons move them only a little."""


def fit_where(lessons: Sequence[Lesson], prior: WhereWeights, prior_std: float = PRIOR_STD) -> WhereWeights:
    def part(within_a_day: bool, start: PlaceWeights) -> PlaceWeights:
        choices = [lesson.place_choice() for lesson in lessons if lesson.within_a_day == within_a_day]
        return PlaceWeights.from_vector(fit_choices(choices, start.vector(), prior_std))

    return WhereWeights(within_a_day=part(True, prior.within_a_day), later=part(False, prior.later))


def fit_company(lessons: Sequence[Lesson], prior: CompanyWeights, prior_std: float = PRIOR_STD) -> CompanyWeights:
    choices = [choice for lesson in lessons for choice in lesson.company_choices()]
    return CompanyWeights.from_vector(fit_choices(choices, prior.vector(), prior_std))
