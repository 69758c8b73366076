"""The twin of a structure whose linear matrices are known, corrected and completed from healthy data."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from twin.mechanics.structure import Structure
from twin.models.dynamic import closure, directions
from twin.models.dynamic.closure import Law
from twin.models.dynamic.gain import UNEXPLAINED_SHARES, gain_changes, with_unexplained, without_antidamping
from twin.models.dynamic.levels import sensor_noise
from twin.models.dynamic.misfit import held_out_errors
from twin.models.dynamic.network import Network
from twin.models.dynamic.physical.discretisation import Discretisation
from twin.models.dynamic.physical.moving_modes import modes_in_band
from twin.models.dynamic.refinement import refine
from twin.models.dynamic.training_data import Scaling, Segment, hold_out, sample_count, thinned
from twin.signals import Floats

# How far a finite-element model is believed: one standard deviation, relative to each quantity.
FREQUENCY_DOUBT, DAMPING_DOUBT, SHAPE_DOUBT = 0.03, 1.0, 0.03
MODAL_MASS_DOUBT = 0.5
COARSE_SAMPLES, FINE_SAMPLES, FINAL_SAMPLES = 50_000, 160_000, (400_000, 1_000_000)
MOST_WORK = 1.5e6
"""Sensors times the square of the weights fitted. Beyond it those numbers of samples shrink in proportion."""
FIRST_LAWS = (closure.STIFFNESS, closure.DAMPING, *closure.CUBIC)
LAWS_PER_LINK = ((2, 0), (3, 0), (5, 0))
"""These may differ between the links of a region; the other laws are the region's."""
SAME_NATS_PER_SAMPLE, BROKEN_NATS_PER_SAMPLE = 1e-4, 0.1
LEAST_NOISE = 0.02
"""Of a sensor's rms."""


class _Draft(NamedTuple):
    discretisation: Discretisation
    nominal: Network
    network: Network
    nats_per_sample: float


def _with_least_noise(segments: list[Segment]) -> list[Segment]:
    """Cleaner sensors would tempt the fit to a gain so high that the closure cannot bear it."""
    lacking = np.sqrt(np.maximum(LEAST_NOISE**2 - sensor_noise(thinned(segments, COARSE_SAMPLES)), 0))
    if not lacking.any():
        return segments
    random = np.random.default_rng(0)
    noises = (lacking * random.standard_normal(segment.measured.shape) for segment in segments)
    return [
        each._replace(measured=each.measured + noise.astype(np.float32))
        for each, noise in zip(segments, noises, strict=True)
    ]


def _law_changes(
    network: Network, discretisation: Discretisation, shared: Sequence[Law], own: Sequence[Law]
) -> list[Floats]:
    regions = discretisation.links.values()
    return [closure.law_change(network, links, law, 0.05) for links in regions for law in shared] + [
        closure.law_change(network, [link], law, 0.02) for links in regions for link in links for law in own
    ]


def _coarse_changes(nominal: Network, modes: int) -> list[Floats]:
    """Frequencies, damping, and each sensor's offset and sensitivity."""
    return [
        *directions.poles(nominal, range(modes), FREQUENCY_DOUBT, DAMPING_DOUBT),
        *(directions.direction(nominal, "readout", (i, nominal.states)) for i in range(len(nominal.readout))),
        *(directions.direction(nominal, "readout", i, 0.1 * row) for i, row in enumerate(nominal.readout)),
    ]


def _strength_changes(nominal: Network, modes: int, doubt: float) -> list[Floats]:
    """How hard each load drives each mode."""
    return [
        directions.direction(nominal, "drive", (pair, load), doubt * nominal.drive[pair, load])
        for load in range(1, 1 + nominal.packed.inputs)
        for pair in np.arange(2 * modes).reshape(-1, 2)
    ]


def _fine_changes(nominal: Network, discretisation: Discretisation) -> list[Floats]:
    """Those, and each mode's shape at the sensors and the loads, the feedthrough and the gain."""
    modes = discretisation.kept
    modal, loads = slice(2 * modes), nominal.packed.inputs
    shapes = directions.pair_norms(nominal.readout[:, modal].T).T
    readout = np.zeros_like(nominal.readout)
    # Free shapes would bend to the colour of an unmeasured load, and then point at the wrong region.
    if not discretisation.hidden_loads:
        readout[:, modal] = SHAPE_DOUBT * (shapes + 0.3 * shapes.max(axis=0))
    readout[:, modal.stop : modal.stop + 2 * loads] = readout[:, nominal.input_columns] = 0.01
    changes = _coarse_changes(nominal, modes) + directions.each_entry(nominal, "readout", readout)
    changes += gain_changes(nominal, modes, 2.0)
    return changes + _strength_changes(nominal, modes, SHAPE_DOUBT)


def _first_laws(structure: Structure) -> tuple[Law, ...]:
    """Without a measured load, a nonlinear force cannot be told from the load itself."""
    return FIRST_LAWS if structure.loads else ()


def _draft(discretisation: Discretisation, train: list[Segment], held: list[Segment]) -> _Draft:
    """A quick fit of the few weights that matter most, lowering the gain for as long as that helps."""
    modes, laws, network = (
        discretisation.kept,
        _first_laws(discretisation.structure),
        discretisation.network(),
    )
    network = nominal = closure.with_limits(
        closure.with_laws(network, range(network.packed.forces), laws), train
    )
    changes = _coarse_changes(nominal, modes) + _law_changes(nominal, discretisation, laws, ())
    if discretisation.structure.shapes is not None:
        changes += _strength_changes(nominal, modes, MODAL_MASS_DOUBT)
    noise = sensor_noise(train)
    drafts: list[_Draft] = []
    for share in UNEXPLAINED_SHARES:
        network = with_unexplained(network, modes, share, noise, discretisation.moving.modes.rigid)
        nominal = nominal.with_gain(network.gain)
        network = closure.with_limits(
            refine(network, changes, train, 8, prior=nominal, enough_nats=20), train
        )
        drafts.append(
            _Draft(discretisation, nominal, network, held_out_errors(network, held).nats_per_sample)
        )
        if drafts[-1].nats_per_sample > min(draft.nats_per_sample for draft in drafts):
            break
    return min(drafts, key=lambda draft: draft.nats_per_sample)


def fit_physical(
    structure: Structure,
    rate_hz: float,
    scaling: Scaling,
    segments: list[Segment],
    progress: Callable[[str], None],
) -> tuple[Network, Discretisation]:
    segments = _with_least_noise(segments)
    train, held = hold_out(segments)
    coarse, held = thinned(train, COARSE_SAMPLES), thinned(held, FINE_SAMPLES)
    progress("Finding the modes")
    unscaled = Discretisation.of(structure, rate_hz, coarse)
    most = modes_in_band(unscaled.moving.modes, rate_hz)
    unscaled = unscaled.with_modal_masses(most, scaling, coarse)
    best = None
    for kept in sorted({int(np.ceil(most * share)) for share in (1, 0.7, 0.5, 0.35, 0.25)}, reverse=True):
        progress(f"Correcting the matrices with {kept} modes")
        draft = _draft(unscaled.scaled_to(kept, scaling, coarse), coarse, held)
        # A tie keeps the modes: a nonlinearity feeds the high ones at its rare peaks.
        if best and draft.nats_per_sample > best.nats_per_sample - SAME_NATS_PER_SAMPLE:
            break
        best = draft
    assert best is not None
    discretisation, nominal, links = best.discretisation, best.nominal, range(best.network.packed.forces)

    def fitted(
        last: _Draft,
        laws: Sequence[Law],
        data: list[Segment],
        samples: int,
        iterations: int,
        *,
        shapes: bool = True,
    ) -> _Draft:
        start, prior = (closure.with_laws(each, links, laws) for each in (last.network, nominal))
        changes = (
            _fine_changes(prior, discretisation) if shapes else _coarse_changes(prior, discretisation.kept)
        )
        changes += _law_changes(prior, discretisation, laws, [law for law in laws if law in LAWS_PER_LINK])
        affordable = min(1, MOST_WORK / (len(changes) ** 2 * prior.packed.sensors))
        data = thinned(data, max(round(affordable * samples), min(samples, COARSE_SAMPLES)))
        refined = refine(start, changes, data, iterations, prior=prior, enough_nats=len(changes) / 20)
        refined = without_antidamping(refined, prior, len(data[0].inputs))
        nats_per_sample = held_out_errors(refined, held).nats_per_sample
        if nats_per_sample < last.nats_per_sample + BROKEN_NATS_PER_SAMPLE:
            return last._replace(network=refined, nats_per_sample=nats_per_sample)
        return last._replace(network=start)

    progress("Fitting the shapes and the gain")
    laws = list(_first_laws(structure))
    best = fitted(best, laws, train, FINE_SAMPLES, 6)
    for more in (closure.QUINTIC, closure.MIXED, closure.ROUGH) if links and laws else ():
        progress("Choosing the closure's terms")
        trial = fitted(best, [*laws, *more], train, FINE_SAMPLES, 2, shapes=False)
        if trial.nats_per_sample < best.nats_per_sample - SAME_NATS_PER_SAMPLE:
            best, laws = trial, [*laws, *more]
    progress("Fitting to all the data")
    best = best._replace(network=closure.with_limits(best.network, segments))
    # From so near the optimum, one step on more data lands on it.
    for samples in sorted({min(sample_count(segments), most) for most in FINAL_SAMPLES}):
        best = fitted(best, laws, segments, samples, 1)
    return closure.with_limits(best.network, segments), discretisation
