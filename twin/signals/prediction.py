"""What any kind of twin says about a stretch of samples."""

from collections.abc import Callable
from dataclasses import dataclass, field

from twin.signals.arrays import Floats, Mask
from twin.signals.picture import Picture
from twin.signals.surroundings import Surroundings
from twin.signals.wear import Wear

FREE_RUN_START_SAMPLES = 50
"""A free run reads the outputs of so many rows, for its starting state."""
REGIONS = "regions"
"""The group of sensitivities of a structure with several regions."""


@dataclass(frozen=True)
class Sensitivity:
    """A way in which the structure could change, such as a joint's stiffness."""

    name: str
    group: str
    """Sensitivities of one group are tested together."""
    channels: tuple[str, ...]
    """The outputs that show it best."""
    frequency_hz: float | None = field(default_factory=lambda: None)
    """Where it shows, if at one frequency. A plain default would drop None from stored models' checksums."""
    localised: bool = False
    """True for a region that the user suspects: it gets a test of its own too."""
    harmless: bool = False
    """True for a change that is not damage: the tests are made blind to it. These come last."""


@dataclass(frozen=True)
class Prediction:
    """The first four are (samples, names) in the channels' own units: the outputs, then derived channels."""

    measured: Floats
    mean: Floats
    low: Floats
    high: Floats
    virtual: Floats
    """(samples, virtual sensors): the response where nothing measures it."""
    valid: Mask
    """False where the residual says nothing about the structure: at a start, in and after a hole."""
    residual: Floats
    """(samples, outputs): white and of unit variance while the structure is healthy; 0 where not valid."""
    sensitivities: Floats
    """(samples, outputs, sensitivities): how the residual would move under each change."""
    load: Floats
    """(samples, channels), standardised: the inputs, or the outputs where no input is measured."""
    response: Floats
    """(samples, outputs): the standardised mean."""
    activity: Floats
    """(samples,): a power that the twin's own error varies with. If `driven`, that of the response to the
    inputs alone; else that of the recent past."""
    driven: bool
    reach: Floats
    """(samples,): how hard the load drives the twin's nonlinear parts, with 1 at the end of their range."""
    weight: Floats | None = None
    """(samples,): below 1 where the data would show changes finer than the twin can vouch for."""
    steady: bool = False
    """True where a constant load tells as much as a changing one: levels are then sizes, not fluctuations."""
    outside: Mask | None = None
    """(samples, inputs), from a twin with a stated envelope: which inputs lie beyond it."""
    idle: Mask | None = None
    """(samples,): the asset is out of use, so that silent sensors are no fault."""
    picture: Callable[[int], Picture | None] | None = None
    """Draws what the twin infers in the block that ends with this sample."""
    wear: tuple[Wear, ...] = ()
    """The flights that these samples belong to, counted from the first of these samples."""
    surroundings: Surroundings | None = None
    noise: Floats | None = None
    """(samples,): what the residual was divided by to keep its variance at 1, and the sensitivities not."""
