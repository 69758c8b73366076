"""The Skoltech pump rig, fitted on each file's first 400 rows, against the levels' Mahalanobis distance."""

import warnings
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score, roc_auc_score

import twin
from twin.errors import DataWarning

FAULTS = ("other_5", "other_6", "other_7", "valve1_0", "valve2_0")
BASELINE_ROWS = 400


def split(shared, name):
    """The channels' names, the baseline, the rest, and the rest's labels. Gaps are rows of NaN."""
    recording = twin.read(shared / f"data/skab/{name}.csv")
    names = tuple(name for name in recording.channels if name not in ("anomaly", "changepoint"))
    labels, cut = recording.channels.get("anomaly", np.zeros(len(recording))), recording.rows[BASELINE_ROWS]
    return names, *np.split(recording.matrix(names), [cut]), labels[cut:]


def compare(shared, name):
    """For the rows after the baseline: labels, `twin`'s scores, its open alarm, and the peer's scores."""
    names, baseline, rest, labels = split(shared, name)
    model = twin.fit(dict(zip(names, baseline.T, strict=True)), rate_hz=1)
    report, is_open = twin.Monitor(model).feed(rest), np.zeros(len(rest), bool)
    for finding in report.findings:
        is_open[finding.index - 1 :] = finding.change == "raised"
    onset, *_, end = np.flatnonzero(labels == 1) if (labels == 1).any() else (0, 0)
    told = [
        f"{each.kind} {each.change} at {each.index - (onset if each.change == 'raised' else end):+} s"
        for each in report.findings
    ]
    print(f"{name}: highest score {np.nanmax(report.score):.2f};", ", ".join(told) or "no alarm")
    baseline, rows = baseline[~np.isnan(baseline[:, 0])], ~np.isnan(rest[:, 0])
    away = rest[rows] - baseline.mean(axis=0)
    distances = np.sum(away @ np.linalg.inv(np.cov(baseline.T)) * away, axis=1)
    return labels[rows], report.score[rows], is_open[rows], distances


def later_baselines(shared):
    names, *parts, _ = split(shared, "anomaly-free")
    table, found = np.vstack(parts), []
    for start in range(0, 9000, 600):
        model = twin.fit(dict(zip(names, table[start : start + 420].T, strict=True)), rate_hz=1)
        findings = twin.Monitor(model).feed(table[start + 420 :]).findings
        found += [start + 420 + each.index for each in findings[:1]]
    print(f"anomaly-free, 15 baselines of 420 s: {len(found)} alarm, first at {found} s")


def main():
    warnings.simplefilter("ignore", DataWarning)
    shared, found = Path(__file__).resolve().parents[2] / "shared", []
    for name in FAULTS:
        found.append(compare(shared, name))
        labels, scores, _, distances = found[-1]
        print(f"  AUC {roc_auc_score(labels, scores):.3f}, the peer's {roc_auc_score(labels, distances):.3f}")
    drifting = compare(shared, "anomaly-free")[3]
    labels, _, is_open, distances = map(np.concatenate, zip(*found, strict=True))
    false_share = is_open[labels == 0].mean()
    threshold = np.quantile(distances[labels == 0], 1 - false_share)
    print(
        f"With {100 * false_share:.1f} % of healthy rows in alarm: F1 {f1_score(labels, is_open):.2f}, the "
        f"peer's {f1_score(labels, distances > threshold):.2f}, which then flags "
        f"{100 * np.mean(drifting > threshold):.0f} % of anomaly-free"
    )
    later_baselines(shared)


if __name__ == "__main__":
    main()
