"""A plane steel beam of Euler-Bernoulli elements along x, with its exact response, and its files."""

from dataclasses import dataclass

import numpy as np
from scipy import fft, linalg

from twin.signals import Recording

RATE_HZ = 400.0
RATIO = 0.015


@dataclass(frozen=True)
class Beam:
    """Node n, from 1, has the DOFs z and ry in rows 2n - 2 and 2n - 1. Element e joins nodes e and e + 1."""

    elements: int = 10
    length_m: float = 1.5
    rigidity_n_m2: float = 400.0
    kg_per_m: float = 2.0
    softened: tuple[int, float] = (1, 0.0)
    clamped: bool = True

    def element(self):
        h = self.length_m / self.elements
        turn = np.outer(*[[1, -h, 1, -h]] * 2)  # A positive ry lowers z along x.
        mass = [[156, 22, 54, -13], [22, 4, 13, -3], [54, 13, 156, -22], [-13, -3, -22, 4]]
        stiffness = [[12, 6, -12, 6], [6, 4, -6, 2], [-12, -6, 12, -6], [6, 2, -6, 4]]
        return turn * mass * self.kg_per_m * h / 420, turn * stiffness * self.rigidity_n_m2 / h**3

    def matrices(self):
        """Without the clamp."""
        mass, stiffness = np.zeros((2, 2 * self.elements + 2, 2 * self.elements + 2))
        for e in range(self.elements):
            own = np.s_[2 * e : 2 * e + 4, 2 * e : 2 * e + 4]
            mass[own] += self.element()[0]
            stiffness[own] += self.element()[1] * (1 - self.softened[1] * (e + 1 == self.softened[0]))
        return mass, stiffness

    def modes(self):
        held = 2 * self.clamped
        mass, stiffness = (matrix[held:, held:] for matrix in self.matrices())
        squares, shapes = linalg.eigh(stiffness, mass)
        return np.sqrt(np.maximum(squares, 1e-4)), np.pad(shapes, ((held, 0), (0, 0)))

    def weights(self, **by_dof):
        """Such as z3=1, ry4=-2."""
        vector = np.zeros(2 * self.elements + 2)
        for name, weight in by_dof.items():
            vector[2 * int(name.lstrip("zry")) - 1 - name.startswith("z")] = weight
        return vector

    def record(self, loads, sensors, seconds, seed):
        """`loads` maps names to weights, or to "base"; those that start with _ are not recorded.
        `sensors` maps names to (weights, order)."""
        random, samples = np.random.default_rng(seed), int(seconds * RATE_HZ)
        hz, (omega, shapes) = fft.rfftfreq(samples, 1 / RATE_HZ), self.modes()
        s, band = 2j * np.pi * hz[:, None], 1 / np.hypot(1, (hz / 140) ** 12) * hz**2 / (1 + hz**2)
        channels, spectra, usual = {}, dict.fromkeys(sensors, 0), dict.fromkeys(sensors, 0)
        along = np.tile([1.0, 0.0], self.elements + 1)
        for name, pattern in loads.items():
            spectrum, base = fft.rfft(random.standard_normal(samples)) * band, isinstance(pattern, str)
            channels |= {} if name.startswith("_") else {name: fft.irfft(spectrum, samples)}
            force = -self.matrices()[0] @ along if base else pattern
            modal = force @ shapes / (omega**2 + 2 * RATIO * omega * s + s**2)
            for sensor, (weights, order) in sensors.items():
                gain = s**order * modal @ (weights @ shapes) + (base and order == 2) * weights @ along
                spectra[sensor] += gain * spectrum
                usual[sensor] += np.mean(np.abs(gain * band) ** 2)
        for sensor, spectrum in spectra.items():
            channels[sensor] = fft.irfft(spectrum, samples) + random.normal(
                0, 0.03 * usual[sensor] ** 0.5, samples
            )
        return Recording(channels, RATE_HZ)

    def write(self, folder, text, mm=False):
        """Abaqus matrices and a mesh, in SI or in mm and tonnes, and a structure.toml that ends in `text`."""
        scale = np.tile([1, 1e3 if mm else 1], self.elements + 1) / (1e3**0.5 if mm else 1)
        for name, matrix in zip(("MASS", "STIF"), self.matrices(), strict=True):
            matrix = matrix * np.outer(scale, scale)
            lines = [
                f"{i // 2 + 1},{3 + i % 2 * 2}, {j // 2 + 1},{3 + j % 2 * 2}, {matrix[i, j]: .15e}\n"
                for i, j in zip(*np.nonzero(np.tril(matrix)), strict=True)
            ]
            (folder / f"beam_{name}1.mtx").write_text("".join(lines))
        x = np.linspace(0, self.length_m * (1e3 if mm else 1), self.elements + 1)
        (folder / "beam.inp").write_text(
            "*Node\n" + "".join(f"{n}, {at}, 0., 0.\n" for n, at in enumerate(x, 1))
        )
        head = 'mass = "beam_MASS1.mtx"\nstiffness = "beam_STIF1.mtx"\nmesh = "beam.inp"\n'
        head += 'units = "mm-tonne-s"\n' * mm + "supports = [{ nodes = [1] }]\n" * self.clamped
        (folder / "structure.toml").write_text(head + text)
        return folder / "structure.toml"

    def write_shapes(self, path, count, factors, masses, complex_poles=False):
        """UFF 55, with each mode's shape times its factor."""
        lines = []
        for number, (omega, shape) in enumerate(
            zip(self.modes()[0][:count], self.modes()[1].T, strict=False)
        ):
            pole, mass = omega * (-RATIO + 1j * np.sqrt(1 - RATIO**2)), masses[number]
            reals = (
                [pole.real, pole.imag, 0, 2 * pole.imag * mass, 0, 0]
                if complex_poles
                else [omega / 2 / np.pi, mass, RATIO, 0]
            )
            kinds = (1, 2 + complex_poles, 2, 8, 5 if complex_poles else 2, 3), (2, len(reals), 1, number + 1)
            lines += ["    -1", "    55", *["NONE"] * 5, *("".join(f"{n:10}" for n in row) for row in kinds)]
            lines.append("".join(f"{x:13.5E}" for x in reals))
            for node, z in enumerate(shape[::2] * factors[number], 1):
                values = [0, 0, 0, 0, z.real, z.imag] if complex_poles else [0, 0, z]
                lines += [f"{node:10}", "".join(f"{x:13.5E}" for x in values)]
            lines.append("    -1")
        path.write_text("\n".join(lines) + "\n")
