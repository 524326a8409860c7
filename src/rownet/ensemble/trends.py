"""Find the trends that the training rows support, and the form that suits them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rownet.data.examples import Examples
from rownet.ensemble.trend_checks import Effect
from rownet.ensemble.trend_design import Design, Sample, design_for
from rownet.ensemble.trend_model import MIN_ROWS_IN_SERIES, Fit
from rownet.features.encoder import Encoder
from rownet.features.encoders.base import indexes
from rownet.objectives.losses import Loss
from rownet.objectives.objective import Objective
from rownet.objectives.trend import Form, Trend
from rownet.tables.table import Array

MIN_ROWS, MAX_TARGETS = 20, 16
MIN_SCORE = 5.0
"""A slope must be this many standard errors from 0."""
MIN_RISE = 0.01
"""Over its column's range, a line must rise by the typical residual, plus this fraction of the
fitted values' spread."""
CLEAN = 0.15
"""Off the time axis, a line is taken out of the target, or followed in a column with a sparse
tail, only where at most this fraction of the target's spread is left unexplained."""
SPARSE = 0.01
"""A tail is sparse if fewer of the rows lie in that quarter of the column's range."""
BEND = 0.1
"""Shares that stray from 1 by less than this make a straight line."""
MOVES_WITH_TIME = 0.5
"""As a correlation."""
MAX_SHARE = 2.0
"""A steepening curve goes on at up to this many times its mean slope, but a spurt in time at 1."""
REACH = 3.0
"""How many times the target's training range a prediction may lie beyond that range."""


class Support(NamedTuple):
    """For one column."""

    slopes: Array
    """[series], or [1]."""
    below: float
    within: float
    above: float
    """The shares of those slopes that the trend takes, around the column's range."""
    bend: float
    """How far the outer rows stray from the line, beyond chance."""


def find_trends(encoder: Encoder, examples: Examples, objective: Objective) -> tuple[Trend, ...]:
    """One for each target, or none at all. A loss of the user's own is given the plain targets."""
    applies = objective.task == "regression" and isinstance(objective.loss, Loss)
    fits = len(examples) >= MIN_ROWS and objective.width <= MAX_TARGETS
    if not (applies and fits and encoder.schema.quantities):
        return ()
    sample, trends = Sample.of(encoder, examples), []
    for values, of_all_rows in zip(sample.values.T, examples.targets.values.T, strict=True):
        unit = 2.0 ** np.floor(np.log2(np.abs(values).max() or 1))  # which gives no target away
        design = design_for(sample, values / unit) if np.ptp(values / unit) else None
        found = design and _Search(sample, design, objective, values / unit).run(unit, of_all_rows)
        trends.append(found or Trend.flat())
    return tuple(trends) if any(len(each.source) for each in trends) else ()


@dataclass(frozen=True)
class _Search:
    """For one target."""

    sample: Sample
    design: Design
    objective: Objective
    values: Array

    def run(self, unit: float, of_all_rows: Array) -> Trend | None:
        fits = self._fits
        supports = {form: self._supports(fit) for form, fit in fits.items()}
        if not any(each.within for each in supports.get(Form.FACTOR, {}).values()):
            supports[Form.FACTOR] = {}  # its slope is relative to the middle of the range
        else:  # the other columns are factors too, as under growth
            others = supports[Form.GROWTH].items()
            supports[Form.FACTOR] = {
                at: each._replace(within=0) for at, each in others if at != self._lead
            } | supports[Form.FACTOR]
        first = next(
            (at for at in self.design.terms if any(at in s for s in supports.values())), None
        )
        if first is None:
            return None
        growth, precision = fits.get(Form.GROWTH), self.sample.weights
        precision = precision * growth.means**-growth.power if growth else precision

        def cost(form: Form) -> tuple[float, float]:
            """The straighter line wins, and then the closer fit. A tie goes to the sum."""
            bend = supports[form][first].bend // BEND if first in supports[form] else np.inf
            squares = precision @ (self.values - fits[form].means) ** 2
            return bend, squares * (1 + 4 * (form != Form.SUM) / len(self.values))

        form = min(fits, key=cost)
        return self._trend(fits[form], supports[form], unit, of_all_rows)

    @property
    def _lead(self) -> int:
        return int(next(iter(self.design.terms)))

    @property
    def _signs(self) -> dict[int, float]:
        monotone = self.sample.encoder.monotone
        return dict(zip(monotone.source, monotone.sign, strict=True)) if monotone else {}

    @property
    def _moving_with_time(self) -> list[int]:
        """The other columns that rise or fall with a leading time."""
        moves = self.sample.correlations(self.design.model.lead) > MOVES_WITH_TIME
        return [at for at in list(self.design.terms)[1:] if moves[at]]

    @cached_property
    def _fits(self) -> dict[Form, Fit]:
        """A target on the log link must stay positive when its trend is taken out."""
        model, values, is_amount = self.design.model, self.values, self.objective.link == "exp"
        fits = [] if is_amount else [model.fit_sum(values)]
        if is_amount or (np.mean(values < 0) < 0.1 and values.mean() > -values.min()):
            fits.append(growth := model.fit_growth(values))
            if self.sample.is_time[self._lead] and not self._moving_with_time:
                fits += filter(None, [model.fit_factor(values, growth)])
        return {each.form: each for each in fits}

    @cached_property
    def _whole_levels_off(self) -> bool:
        """What time adds to columns that move with it is no trend if their sum levels off."""
        if not (others := self._moving_with_time):
            return False
        plainest = self._fits[min(self._fits)]
        return not self._effect(plainest, self._lead, others).shares_onwards(is_time=True)

    def _effect(self, fit: Fit, column: int, along_with: list[int]) -> Effect:
        """Only the leading column has a slope for each series."""
        model, terms = self.design.model, (self.design.terms[at] for at in (column, *along_with))
        values = fit.residuals + sum(model.matrix[:, at] @ fit.coefficients[at] for at in terms)
        series, n_series = np.zeros_like(model.series), 1
        if column == self._lead:
            series, n_series = model.series, model.n_series
            values += fit.lead.slopes[series] * model.lead
        places = self.sample.places[:, column]
        kept = ~np.isnan(places)
        return Effect(places[kept], values[kept], fit.weights[kept], series[kept], n_series)

    def _supports(self, fit: Fit) -> dict[int, Support]:
        """By position among the quantities."""
        unexplained = np.average((self.values - fit.means) ** 2, weights=self.sample.weights)
        is_clean = unexplained < CLEAN**2 * self.values.var()
        spread = np.std(fit.means if fit.form == Form.SUM else np.log(fit.means))
        least = np.sqrt(np.average(fit.residuals**2, weights=fit.weights)) + MIN_RISE * spread
        supports = {}
        for column in [self._lead] if fit.form == Form.FACTOR else self.design.terms:
            effect, is_time = self._effect(fit, column, []), bool(self.sample.is_time[column])
            is_sparse = min(np.mean(effect.places < 0.25), np.mean(effect.places > 0.75)) < SPARSE
            slopes = effect.lines.slopes
            rise = np.sqrt(np.average(slopes[effect.series] ** 2, weights=effect.weights))
            if rise < least or (is_sparse and not is_time and not is_clean):
                continue
            if (whole := effect.share_within(slice(None), slopes)).value <= MIN_SCORE * whole.error:
                continue
            sides = [each.shares_onwards(is_time) for each in (effect.reversed(), effect)]
            if not any(sides) or (is_time and column == self._lead and self._whole_levels_off):
                continue
            most = 1 if is_time else MAX_SHARE
            below, above = (min(most, *each) if each else 0.0 for each in sides)
            bend = max(abs(share - 1) for share in sides[1] or sides[0])
            within = above > 0 if is_time else is_clean and all(sides) and bend < 2 * BEND
            if sign := self._signs.get(column):  # what a line left over would not be monotone
                slopes, within = slopes * (slopes * sign > 0), False
            if slopes.any():
                supports[column] = Support(slopes, below, float(within), above, bend)
        return supports

    def _trend(self, fit: Fit, supports: dict[int, Support], unit: float, values: Array) -> Trend:
        encoder, model, source = self.sample.encoder, self.design.model, list(supports)
        slopes = np.zeros((model.n_series, 3, len(source)))
        for place, (own, below, within, above, _) in enumerate(supports.values()):
            slopes[:, :, place] = np.outer(own, [below, within, above])
        # Each series' level goes too, so that the members meet all series at one height.
        levels = fit.lead.at(0.0, np.arange(model.n_series))
        is_short = np.bincount(model.series, None, model.n_series) < MIN_ROWS_IN_SERIES
        intercepts = np.where(is_short, 0, levels - levels[model.series].mean())
        slopes[is_short] = slopes[model.series].mean(axis=0)
        rate = np.abs(slopes).max() if fit.form == Form.GROWTH else 0
        reach = max(REACH, np.exp(min(rate, 10) / 3))  # fast growth needs more room than a line
        low, high = encoder.quantities.range[source].T
        return Trend(
            form=np.array(fit.form.value),
            source=indexes(source),
            low=low,
            high=high,
            fill=self.sample.filled[:, source].mean(axis=0),
            series_column=indexes(list(self.design.strides)),
            series_stride=indexes(list(self.design.strides.values())),
            slopes=slopes.reshape(model.n_series, -1),
            intercepts=intercepts * slopes[:, 1].any(),
            unit=np.array(unit),
            power=np.array(getattr(self.objective.loss, "power", fit.power)),
            bounds=self.objective.bounds(values[:, None], reach)[:, 0],
        )
