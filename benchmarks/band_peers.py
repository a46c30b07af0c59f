"""Concordance against scikit-survival's, and a Cox fit against lifelines', on the same cases.

`python -m benchmarks survival` runs this file in the peers' own environment for their side.
"""

import json
import subprocess
import time

import numpy as np

CASES, TERMS = 100_000, 20


def docket():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(CASES, TERMS))
    risk = x @ rng.normal(0, 0.15, TERMS)
    duration, follow_up = np.ceil(rng.exponential(500 * np.exp(-risk))), np.ceil(rng.uniform(0, 1500, CASES))
    return x, risk, np.minimum(duration, follow_up), duration <= follow_up


def timed(work, runs):
    """The least CPU time, and the answer."""
    seconds = []
    for _ in range(runs):
        start = time.process_time()
        answer = work()
        seconds.append(time.process_time() - start)
    return min(seconds), answer


def theirs():
    import pandas as pd
    from lifelines import CoxPHFitter
    from sksurv.metrics import concordance_index_censored

    x, risk, duration, closed = docket()
    frame = pd.DataFrame(x).rename(columns=str).assign(duration=duration, closed=closed)
    return (
        timed(lambda: float(concordance_index_censored(closed, duration, risk, tied_tol=0)[0]), 1),
        timed(lambda: CoxPHFitter().fit(frame, "duration", "closed").params_.tolist(), 3),
    )


def ours():
    from timecut.metrics.concordance import concordance
    from timecut.models.cox import cox_regression

    x, risk, duration, closed = docket()
    return (
        timed(lambda: concordance(duration, closed, -risk).value, 3),
        timed(lambda: cox_regression(x, duration, closed).coefficients, 3),
    )


def rows(python):
    peers = json.loads(subprocess.run([python, __file__], check=True, stdout=subprocess.PIPE).stdout)
    names = (f"Concordance, {CASES:,} cases (scikit-survival)", f"Cox fit, {CASES:,} by {TERMS} (lifelines)")
    yield "CPU time (peer)", "timecut", "Peer", "Times as fast", "Largest difference in the answer"
    for name, (seconds, answer), (peer_seconds, peer_answer) in zip(names, ours(), peers, strict=True):
        gap = np.abs(np.subtract(answer, peer_answer)).max()
        yield name, f"{seconds:.2f} s", f"{peer_seconds:.2f} s", f"{peer_seconds / seconds:.0f}", f"{gap:.0e}"


if __name__ == "__main__":
    print(json.dumps(theirs()))
