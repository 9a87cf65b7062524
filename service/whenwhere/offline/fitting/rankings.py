"""Fits the weights that rank places and companions."""

from collections.abc import Sequence

from whenwhere.forecast.company.ranking import CompanyWeights
from whenwhere.forecast.where.features import PlaceWeights
from whenwhere.forecast.where.ranking import WhereWeights
from whenwhere.offline.fitting.choices import fit_choices
from whenwhere.offline.fitting.examples import Example

PRIOR_STD = 0.2
"""How far a weight is expected to differ between populations. A hundred examples move them only a little."""


def fit_where(examples: Sequence[Example], prior: WhereWeights, prior_std: float = PRIOR_STD) -> WhereWeights:
    def part(within_a_day: bool, start: PlaceWeights) -> PlaceWeights:
        choices = [example.place_choice() for example in examples if example.within_a_day == within_a_day]
        return PlaceWeights.from_vector(fit_choices(choices, start.vector(), prior_std))

    return WhereWeights(within_a_day=part(True, prior.within_a_day), later=part(False, prior.later))


def fit_company(examples: Sequence[Example], prior: CompanyWeights, prior_std: float = PRIOR_STD) -> CompanyWeights:
    choices = [choice for example in examples for choice in example.company_choices()]
    return CompanyWeights.from_vector(fit_choices(choices, prior.vector(), prior_std))
