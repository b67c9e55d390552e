"""The classifier's AUC beside five-fold gradient boosting's. Higher is better, except under no change."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
import pandas as pd
from numpy.random import Generator

import monitoring
from benchmarks.contenders import recipe_auc
from benchmarks.harness import TARGET, Table, at_least, met, parser_of
from benchmarks.tables import FLIGHT_COLUMNS, Tables, flights, normal

Edit = Callable[[pd.DataFrame], pd.DataFrame]
Shift = Callable[[Generator, int], Tables]
ROUTE_COLUMNS = ["carrier", "origin", "dest", "dep_delay", "air_time", "distance", "hour"]
all_flights = cache(flights)


def edited(columns: int, edit: Edit, random: Generator, rows: int) -> Tables:
    return normal(random, rows, columns), edit(normal(random, rows, columns))


def unlinked(
    draw: Callable[[Generator, int], pd.DataFrame], column: str, random: Generator, rows: int
) -> Tables:
    """Shuffling one column of the window changes no column's own distribution."""
    reference, current = draw(random, rows), draw(random, rows)
    return reference, current.assign(**{column: random.permutation(current[column].to_numpy())})


def linked(columns: int, link: Callable[[pd.DataFrame], pd.Series]) -> Shift:
    return partial(unlinked, lambda random, rows: normal(random, rows, columns).assign(x0=link), "x0")


def some_flights(
    random: Generator, rows: int, month: int | None = None, columns: list[str] = ROUTE_COLUMNS
) -> pd.DataFrame:
    pool = all_flights().query("month == @month") if month else all_flights()
    return pool.sample(rows, random_state=random)[columns]


def with_gaps(shift: Shift, random: Generator, rows: int) -> Tables:
    reference, current = (side.mask(random.random(side.shape) < 0.25) for side in shift(random, rows))
    return reference, current


def bound_moved(random: Generator, rows: int) -> Tables:
    reference, current = (
        pd.DataFrame(side).add_prefix("x") for side in random.exponential(size=(2, rows, 30))
    )
    return reference, current + 0.03


def newly_shared(random: Generator, rows: int) -> Tables:
    shared = 0.3**0.5 * random.standard_normal((rows, 1))
    return edited(100, lambda x: 0.7**0.5 * x + shared, random, rows)


def priced_by_shop(random: Generator, rows: int) -> pd.DataFrame:
    shops = random.integers(30, size=rows)
    return normal(random, rows, 30).assign(x0=shops.astype(str), x1=lambda x: x.x1 + 2 * np.sin(shops))


def months(before: int, after: int, columns: list[str], sizes: tuple[int, int] | None = None) -> Shift:
    def draw(random: Generator, rows: int) -> Tables:
        n, m = sizes or (rows, rows)
        return some_flights(random, n, before, columns), some_flights(random, m, after, columns)

    return draw


SHIFTS: dict[str, Shift] = {
    "No change, 40 columns": partial(edited, 40, lambda x: x),
    "Mean: one of 4 columns +1.2": partial(edited, 4, lambda x: x.assign(x0=x.x0 + 1.2)),
    "Mean: one of 40 columns +0.15": partial(edited, 40, lambda x: x.assign(x0=x.x0 + 0.15)),
    "Mean: all 40 columns +0.15": partial(edited, 40, lambda x: x + 0.15),
    "Mean: all 30 exponential columns +0.03": bound_moved,
    "Spread: one of 10 columns ×2": partial(edited, 10, lambda x: x.assign(x0=x.x0 * 2)),
    "Spread: all 40 columns ×1.1": partial(edited, 40, lambda x: x * 1.1),
    "Spread: all 30 columns ×1.2, a quarter missing": partial(
        with_gaps, partial(edited, 30, lambda x: x * 1.2)
    ),
    "Dependence: a correlation of 0.8 lost, 10 columns": linked(10, lambda x: 0.6 * x.x0 + 0.8 * x.x1),
    "Dependence: the same, 40 columns": linked(40, lambda x: 0.6 * x.x0 + 0.8 * x.x1),
    "Dependence: a new correlation of 0.3 among all 100 columns": newly_shared,
    "Dependence: a category's effect on a number lost, 30 columns": partial(unlinked, priced_by_shop, "x0"),
    "Dependence: a sine lost, 25 columns": linked(25, lambda x: 0.3 * x.x0 + np.sin(4 * x.x1)),
    "Dependence: an exact sum of two skewed columns lost, 10 columns": linked(
        10, lambda x: np.exp(x.x1) + np.exp(x.x2)
    ),
    "Dependence: a parabola lost, 20 columns": linked(20, lambda x: 0.5 * x.x0 + x.x1**2),
    "Dependence: a three-way parity lost, 5 columns": linked(5, lambda x: x.x0.abs() * np.sign(x.x1 * x.x2)),
    "Flights: carriers shuffled": partial(unlinked, some_flights, "carrier"),
    "Flights: January against July": months(1, 7, ROUTE_COLUMNS),
    "Flights: the same, 12 columns, 20,000 / 500 rows": months(1, 7, FLIGHT_COLUMNS, (20_000, 500)),
    "Flights: March against October, delays and routes": months(3, 10, FLIGHT_COLUMNS[:7]),
}


def main() -> None:
    options = parser_of(__doc__, rows=2_000, seeds=3).parse_args()
    table = Table("Change", "Spia", "Five-fold boosting", "Difference", *TARGET)
    for name, shift in SHIFTS.items():
        draws = [shift(np.random.default_rng(seed), options.rows) for seed in range(options.seeds)]
        ours = np.mean([monitoring.compare(*tables).classifier.auc for tables in draws])
        theirs = np.mean([recipe_auc(*tables) for tables in draws])
        at_chance = "0.5 ± 0.02", met(abs(ours - 0.5) <= 0.02)
        target = at_chance if name.startswith("No change") else at_least(ours - theirs, -0.02)
        table.row(name, f"{ours:.3f}", f"{theirs:.3f}", f"{ours - theirs:+.3f}", *target)


if __name__ == "__main__":
    main()
