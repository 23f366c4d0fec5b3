"""causalml's uplift forests, which split on how far the arms' outcomes diverge."""

import numpy as np
from causalml.inference.tree import UpliftRandomForestClassifier

from learners.contract import Task
from learners.named.classes import stand_in_for_amounts
from learners.named.forests import leaf_size
from learners.named.resampling import Bootstrapped, Predictor, balancing, bootstrap


def uplift_forest(task: Task, criterion: str) -> Bootstrapped:
    if not task.binary:
        return stand_in_for_amounts(task)

    def fit(rows: Task) -> Predictor:
        forest = UpliftRandomForestClassifier(
            control_name="00000",
            n_estimators=40,
            max_features=max(1, rows.x.shape[1] // 2),
            min_samples_leaf=leaf_size(rows),
            evaluationFunction=criterion,
            random_state=rows.seed,
            n_jobs=1,
        )
        # causalml orders its columns by label, so the codes are padded to sort as numbers.
        forest.fit(rows.x, y=rows.y, treatment=np.strings.zfill(rows.arm.astype(str), 5))
        return forest.predict

    return bootstrap(fit, task, balancing(task))
