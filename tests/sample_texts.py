"""Generated reviews, whose rating follows their words."""

import numpy as np
import pandas as pd

GOOD = ["excellent", "wonderful", "sturdy", "delightful", "reliable", "superb"]
BAD = ["terrible", "broken", "flimsy", "disappointing", "useless", "awful"]
FILLER = """
the parcel arrived on monday with a manual and two cables for my kitchen table which
stands near our window so we use it every morning before work or after dinner
""".split()  # noqa: SIM905


def reviews(n_rows=600, seed=0, good=GOOD, bad=BAD, filler=FILLER, space=" "):
    """The rating rises by 1 with each good word and falls with each bad one. The noise is 0.3."""
    rng, cells, ratings = np.random.default_rng(seed), [], []
    for _ in range(n_rows):
        praise = rng.random(3) < 0.5
        words = [rng.choice(good if each else bad) for each in praise]
        cells.append(space.join(rng.permutation([*words, *rng.choice(filler, 9)])))
        ratings.append(2 * praise.sum() - 3)
    price = rng.normal(size=n_rows)
    frame = pd.DataFrame({"review": cells, "price": price})
    return frame, ratings + 0.5 * price + rng.normal(0, 0.3, n_rows)
