"""The script that an analyst would write: econml's default causal forest and a greedy sort.

Run it in a folder with campaign.toml. It writes plain.csv.
"""

import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
from econml.dml import CausalForestDML
from lightgbm import LGBMClassifier

spec = tomllib.loads(Path("campaign.toml").read_text())
data, offers = spec["data"], spec["offers"]
history, customers = pd.read_csv(data["history"]), pd.read_csv(data["customers"])
past, future = (pd.get_dummies(t[data["features"]], dtype=float) for t in (history, customers))
past, future = past.fillna(past.median()), future[past.columns].fillna(past.median())

labels = np.array([data["control"], *offers])
arm, bought = pd.Index(labels).get_indexer(history["offer"]), history[data["conversion"]]
forest = CausalForestDML(discrete_treatment=True, random_state=0).fit(bought, arm, X=past)
effect = forest.const_marginal_effect(future)

# A coupon is paid to every buyer, so the cost needs the chance of buying anyway.
anyway = LGBMClassifier(verbose=-1).fit(past[arm == 0], bought[arm == 0])
buys = np.clip(anyway.predict_proba(future)[:, 1:] + effect, 0, 1)
terms = pd.DataFrame(offers)
cost = terms.loc["send_cost"].to_numpy() + terms.loc["amount_off"].to_numpy() * buys

rows = np.arange(len(customers))
best = (effect / cost).argmax(axis=1)
order = np.argsort(-(effect / cost)[rows, best])
within = np.cumsum(cost[order, best[order]]) <= spec["plan"]["budget"]
sent = order[within & (effect[order, best[order]] > 0)]
choice = np.zeros(len(customers), int)
choice[sent] = best[sent] + 1
customers[[data["id"]]].assign(offer=labels[choice]).to_csv("plain.csv", index=False)
