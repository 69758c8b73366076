"""Which channels are inputs, outputs and conditions."""

from collections.abc import Sequence
from typing import NamedTuple

from twin.errors import InputError
from twin.mechanics.structure import Structure
from twin.signals import Recording

MOST_CHANNELS, MOST_CONDITIONS = 128, 16


def _of_structure(
    structure: Structure, inputs: Sequence[str], outputs: Sequence[str]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    for given, named, option in (
        (inputs, structure.loads, "inputs"),
        (outputs, structure.sensors, "outputs"),
    ):
        if given and {name.casefold() for name in given} != {name.casefold() for name in named}:
            raise InputError(
                f"the structure file names the {option} ({', '.join(named)}); leave out --{option}"
            )
    return tuple(structure.loads), tuple(structure.sensors)


class Roles(NamedTuple):
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    conditions: tuple[str, ...] = ()

    @property
    def channels(self) -> tuple[str, ...]:
        return self.inputs + self.outputs + self.conditions

    @classmethod
    def listed(cls, inputs: str, outputs: str, conditions: str) -> "Roles":
        """From names with commas between them."""
        texts = inputs, outputs, conditions
        return cls(*(tuple(filter(None, map(str.strip, text.split(",")))) for text in texts))

    @classmethod
    def of(
        cls,
        first: Recording,
        inputs: Sequence[str],
        outputs: Sequence[str],
        conditions: Sequence[str],
        structure: Structure | None,
    ) -> "Roles":
        """As the structure file or the recording spells them. Outputs are by default all the rest."""
        conditions = tuple(map(first.name_of, conditions))
        if structure:
            inputs, outputs = _of_structure(structure, inputs, outputs)
        else:
            inputs = tuple(map(first.name_of, inputs))
            taken = {*inputs, *conditions, *first.auxiliary}
            outputs = tuple(map(first.name_of, outputs or [n for n in first.channels if n not in taken]))
        if not outputs:
            raise InputError(f"{first.source}: no channel is left as an output")
        if (count := len(inputs + outputs)) > MOST_CHANNELS:
            raise InputError(
                f"{count} channels exceed the limit of {MOST_CHANNELS}; choose some with --outputs"
            )
        if len(conditions) > MOST_CONDITIONS:
            raise InputError(f"{len(conditions)} conditions exceed the limit of {MOST_CONDITIONS}")
        own = list(map(first.name_of, inputs + outputs + conditions))
        if repeated := [name for name in own if own.count(name) > 1]:
            raise InputError(f"{repeated[0]} is named twice among the inputs, outputs and conditions")
        return cls(inputs, outputs, conditions)
