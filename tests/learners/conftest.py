from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from learners.contract import Trial


@pytest.fixture(scope="session")
def campaign():
    """Draws a trial from `rates(features) -> rows × arms`, with chances that may vary too."""

    def draw(rates, rows, seed=0, chances=None, noise=None, **extra):
        random = np.random.default_rng(seed)
        features = pd.DataFrame(random.normal(size=(rows, 4)), columns=list("abcd"))
        features["region"] = pd.Categorical(random.choice(["north", "south", "west"], rows))
        levels = np.column_stack([np.broadcast_to(rate, rows) for rate in rates(features)])
        count = levels.shape[1]
        shares = chances(features) if chances else [1] * count
        shares = np.column_stack([np.broadcast_to(share, rows) for share in shares])
        shares = shares / shares.sum(axis=1, keepdims=True)
        arm = (random.random((rows, 1)) > shares.cumsum(axis=1)[:, :-1]).sum(axis=1)
        own = levels[np.arange(rows), arm]
        if noise is None:
            extra["conversion"] = (random.random(rows) < own).astype(float)
        else:
            extra["revenue"] = own + random.normal(0, noise, rows)
        arms = ("none", *(f"offer{number}" for number in range(1, count)))
        return SimpleNamespace(
            trial=Trial(features, arm, arms, **extra),
            features=features,
            levels=levels,
            effect=levels[:, 1:] - levels[:, :1],
            propensity=shares,
            random=random,
        )

    return draw
