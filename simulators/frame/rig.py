"""The frame under random loads. Its response is the sum of CalculiX's own modes, exact at each frequency."""

import re
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from scipy import fft

from simulators.frame.deck import JOINTS, PortalFrame
from twin.signals import Floats, Recording

RATE_HZ, CUTOFF_HZ, MODES = 1024.0, 350.0, 40
FORCE_N, BASE_M_PER_S2, LEVEL_STEP_S = 5.0, 1.0, 5.0
Place = tuple[tuple[float, float, float], str]
"""A point in mm, and a direction."""
SENSORS: dict[str, Place] = {
    "left_low": ((0, 15, 260), "x"),
    "left_high": ((0, 15, 520), "x"),
    "beam_left": ((230, 15, 700), "z"),
    "beam_right": ((620, 15, 700), "z"),
    "beam_side": ((700, 0, 690), "-y"),
    "right": ((900, 15, 400), "-x"),
}
SHAKER: Place = ((0, 0, 430), "x")
HIDDEN_LOADS: tuple[Place, ...] = (((900, 15, 550), "x"), ((500, 15, 700), "z"), ((150, 30, 690), "y"))
Excitation = Literal["shaker", "ambient", "base"]


class Eigenmodes(NamedTuple):
    frequencies_hz: Floats
    shapes: Floats
    """(modes, nodes, 3), for a modal mass of 1 kg."""
    participations: Floats
    """(modes,): in a motion of the base along x."""


@cache
def eigenmodes(frame: PortalFrame) -> Eigenmodes:
    with tempfile.TemporaryDirectory() as folder:
        frame.solve(Path(folder), "*FREQUENCY", f"{MODES}", "*NODE PRINT, NSET=EVERY", "U")
        printed = (Path(folder) / "frame.dat").read_text()
    # Fortran drops the E before an exponent of three digits.
    head, *shapes = re.sub(r"(?<=\d)(?=-\d{3})", "E", printed).split("displacements")

    def rows(text: str, numbers: int) -> Floats:
        return np.loadtxt(re.findall(rf"^ +\d+((?: +\S+E\S+){{{numbers}}}) *$", text, re.MULTILINE))

    root_kg = np.sqrt(1000)
    return Eigenmodes(
        rows(head, 4)[:, 2],
        np.array([rows(text, 3) for text in shapes]) / root_kg,
        rows(head, 6)[:MODES, 0] * root_kg,
    )


def _vector(direction: str) -> Floats:
    return np.asarray(np.eye(3)["xyz".index(direction[-1])] * (-1 if "-" in direction else 1))


@dataclass(frozen=True)
class Rig:
    """A `shaker` or the `base` is recorded, as a channel of that name; `ambient` loads are not."""

    excitation: Excitation = "shaker"
    frame: PortalFrame = field(default_factory=PortalFrame)
    sensors: Mapping[str, Place] = field(default_factory=SENSORS.copy)
    noise: float = 0.03
    """Of each sensor's usual rms."""
    hidden_share: float = 0.05
    """Beside a recorded load: the size of the ambient ones, over their usual size."""

    def _shapes(self, frame: PortalFrame, places: list[Place]) -> Floats:
        shapes = eigenmodes(frame).shapes
        return np.array([shapes[:, frame.node_at(*point) - 1] @ _vector(way) for point, way in places])

    def _response(self, frame: PortalFrame, loads: Floats) -> Floats:
        """(sensors, samples), from the recorded load and the hidden ones, which repeat."""
        modes, spectra = eigenmodes(frame), fft.rfft(loads)
        omega = 2 * np.pi * fft.rfftfreq(loads.shape[1], 1 / RATE_HZ)
        pushes, probes = (
            self._shapes(frame, [SHAKER, *HIDDEN_LOADS]),
            self._shapes(frame, [*self.sensors.values()]),
        )
        total = np.zeros((len(probes), len(omega)), complex)
        if self.excitation == "base":
            pushes[0] = -modes.participations
            total += np.outer([_vector(way)[0] for _, way in self.sensors.values()], spectra[0])
        for mode, rad_s in enumerate(np.maximum(2 * np.pi * modes.frequencies_hz, 1e-3)):
            ratio = 0.008 + 0.003 * (mode % 4)
            gain = -(omega**2) / (rad_s**2 - omega**2 + 2j * ratio * rad_s * omega)
            total += np.outer(probes[:, mode], gain * (pushes[:, mode] @ spectra))
        return np.asarray(fft.irfft(total, loads.shape[1]))

    @cached_property
    def _noise_m_per_s2(self) -> Floats:
        usual = self._response(self.frame, self._loads(np.random.default_rng(0), 1 << 15))
        return np.asarray(self.noise * usual.std(axis=1, keepdims=True))

    def _loads(self, random: np.random.Generator, samples: int) -> Floats:
        time_s, hz = np.arange(samples) / RATE_HZ, fft.rfftfreq(samples, 1 / RATE_HZ)
        knots_s = np.arange(0, time_s[-1] + 2 * LEVEL_STEP_S, LEVEL_STEP_S)
        level = np.interp(time_s, knots_s, random.uniform(0.6, 1.4, len(knots_s)))
        white = random.standard_normal((1 + len(HIDDEN_LOADS), samples)) * level
        loads = fft.irfft(fft.rfft(white) / np.hypot(1, (hz / CUTOFF_HZ) ** 12), samples)
        loads[0] *= {"shaker": FORCE_N, "base": BASE_M_PER_S2, "ambient": 0}[self.excitation]
        loads[1:] *= FORCE_N * (1 if self.excitation == "ambient" else self.hidden_share)
        return np.asarray(loads)

    def record(
        self,
        seconds: float,
        seed: int,
        loose: str | None = None,
        loosening: float = 0.3,
        onset_s: float = 0.0,
    ) -> Recording:
        """In the half second from `onset_s`, a bolt of the joint `loose` loses that share of its grip."""
        random, samples = np.random.default_rng(seed), max(2, round(seconds * RATE_HZ))
        loads = self._loads(random, samples)
        response = self._response(self.frame, loads)
        if loose:
            loosened = self._response(replace(self.frame, loose=loose, loosening=loosening), loads)
            response += (loosened - response) * np.clip(2 * (np.arange(samples) / RATE_HZ - onset_s), 0, 1)
        response += self._noise_m_per_s2 * random.standard_normal(response.shape)
        channels, units = dict(zip(self.sensors, response, strict=True)), dict.fromkeys(self.sensors, "m/s2")
        if self.excitation != "ambient":
            channels = {self.excitation: loads[0], **channels}
            units[self.excitation] = "N" if self.excitation == "shaker" else "m/s2"
        return Recording(channels, RATE_HZ, units=units)

    def write_structure(self, folder: Path) -> Path:
        """The model that an engineer would have: its steel is 6 % too stiff, and its joints 40 %."""
        frame = self.frame
        believed = replace(
            frame, modulus_mpa=1.06 * frame.modulus_mpa, joint_modulus_mpa=1.4 * frame.joint_modulus_mpa
        )
        believed.solve(folder, "*FREQUENCY, SOLVER=MATRIXSTORAGE")

        def at(place: Place) -> str:
            return f'node = {frame.node_at(*place[0])}, direction = "{place[1]}"'

        lines = [
            'stiffness = "frame.sti"',
            'mass = "frame.mas"',
            'mesh = "frame.inp"',
            'units = "mm-tonne-s"',
        ]
        if self.excitation != "ambient":
            load = at(SHAKER) if self.excitation == "shaker" else 'base = "x"'
            lines += ["", "[loads]", f"{self.excitation} = {{ {load} }}"]
        lines += ["", "[sensors]"]
        lines += [
            f'{name} = {{ {at(place)}, quantity = "acceleration" }}' for name, place in self.sensors.items()
        ]
        for name in JOINTS:
            lines += ["", "[[regions]]", f'name = "{name}"', f'nodes = "{name.upper()}"']
        path = folder / "structure.toml"
        path.write_text("\n".join([*lines, ""]))
        return path
