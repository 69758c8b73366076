"""The step of a Network as one Triton kernel. `gpu_tiles` describes its columns and its weights.

A program takes BLOCK streams through all their samples, with their states in registers. A block of streams
with one model multiplies on the tensor cores; a single stream, which may have its own model, sums products.
"""

import triton
import triton.language as tl

from twin.models.dynamic.kernels import pieces

_SOFTNESS, _HARD_LIMIT = tl.constexpr(pieces.SIGN_SOFTNESS), tl.constexpr(pieces.HARD_LIMIT)


@triton.jit
def _matrix(matrices, index, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    places = tl.arange(0, ROWS)[:, None] * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    return tl.load(matrices + index * (ROWS * COLUMNS) + places)


@triton.jit
def _evens_first(tile):
    """Within each eight columns. Tensor cores read columns i and i + 4 where they wrote 2i and 2i + 1."""
    eights = tl.reshape(tile, (tile.shape[0], tile.shape[1] // 8, 4, 2))
    return tl.reshape(tl.permute(eights, (0, 1, 3, 2)), tile.shape)


@triton.jit
def _halves(tile):
    """The ten leading bits, which are all that tensor cores read of a float32, and the rest."""
    high = (tile.to(tl.int32, bitcast=True) & -(1 << 13)).to(tl.float32, bitcast=True)
    return high, tile - high


@triton.jit
def _times(rows, matrix, plus):
    if rows.shape[0] == 1:
        return plus + tl.sum(tl.trans(rows) * matrix, axis=0, keep_dims=True)
    else:
        # Both in the same new order: the product is unchanged, and no value has to move between threads.
        high, low = _halves(_evens_first(rows))
        coarse, fine = _halves(tl.trans(_evens_first(tl.trans(matrix))))
        # This is tf32x3 less its guards against infinities, which took a third of the step's instructions.
        plus = tl.dot(low, coarse, tl.dot(high, fine, plus, input_precision="tf32"), input_precision="tf32")
        return tl.dot(high, coarse, plus, input_precision="tf32")


@triton.jit
def _over(top, positive):
    """Half the instructions of a division."""
    root = tl.rsqrt(positive)
    return top * root * root


@triton.jit
def _factor(seen, picks, limit, exponent, DEGREE: tl.constexpr, HAS_SIGNS: tl.constexpr):
    """One factor of each term, as `kernel.expand` defines it."""
    feature = _times(seen, picks, tl.zeros((seen.shape[0], picks.shape[1]), tl.float32))
    feature = tl.minimum(tl.maximum(feature, -limit * _HARD_LIMIT), limit * _HARD_LIMIT)
    value = feature
    if DEGREE > 1:
        inside = tl.minimum(tl.maximum(feature, -limit), limit)
        value = inside + exponent * (feature - inside)
        for power in tl.static_range(1, DEGREE):
            value = tl.where(exponent > power, value * inside, value)
    if HAS_SIGNS:
        sign = _over(feature, tl.abs(feature) + _SOFTNESS)
        value = tl.where(exponent > DEGREE, tl.where(exponent == DEGREE + 1, feature * sign, sign), value)
    return tl.where(exponent == 0, 1.0, value)


@triton.jit(do_not_specialize=["streams", "samples"])
def step(
    tiles,
    models,
    state,
    given,
    predicted,
    trace,
    streams,
    samples,
    N: tl.constexpr,
    BLOCK: tl.constexpr,
    TRACED: tl.constexpr,
):
    """Advances `state` (streams, states). `models` has each stream's place in `tiles`."""
    S: tl.constexpr = N.state_columns
    V: tl.constexpr = N.signal_columns
    T: tl.constexpr = N.term_columns
    LAYERS: tl.constexpr = N.layers
    FACTORS: tl.constexpr = N.factors
    model = tl.load(models + tl.program_id(0) * BLOCK)
    own, partner = _matrix(tiles.rotation, 2 * model, 1, S), _matrix(tiles.rotation, 2 * model + 1, 1, S)
    of_state, of_signals = _matrix(tiles.of_state, model, S, V), _matrix(tiles.of_signals, model, V, V)
    drive, coefficients = _matrix(tiles.drive, model, V, S), _matrix(tiles.coefficients, model, T, V)
    layers, factors = (), ()
    for i in tl.static_range(LAYERS):
        at = model * LAYERS + i
        layers += ((_matrix(tiles.layers, at, V, V), _matrix(tiles.biases, at, 1, V)),)
    for i in tl.static_range(FACTORS):
        at = 2 * model + i
        limit, exponent = _matrix(tiles.limits, at, 1, T), _matrix(tiles.exponents, at, 1, T)
        factors += ((_matrix(tiles.picks, at, V, T), limit, exponent),)

    stream = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]
    place, column = tl.arange(0, S)[None, :], tl.arange(0, V)[None, :]
    output = column - N.first_output
    first_error: tl.constexpr = 1 + N.inputs + N.forces
    is_live = stream < streams
    is_state, is_input = is_live & (place < N.states), (column > 0) & (column <= N.inputs)
    is_sensor, is_output = (output >= 0) & (output < N.sensors), (output >= 0) & (output < N.outputs)
    is_given = is_live & (is_input | is_sensor)
    given_at = stream * (N.inputs + N.sensors) + tl.where(is_input, column - 1, N.inputs + output)
    traced_width: tl.constexpr = N.states + first_error + N.sensors + N.features

    x = tl.load(state + stream * N.states + place, is_state, 0.0)
    nothing = tl.zeros((BLOCK, V), tl.float32)
    coming = tl.load(given + given_at, is_given, 0.0)
    for k in tl.range(samples, num_stages=1):
        # The next sample is on its way while this one is worked on.
        sample, given = coming, given + tl.minimum(samples - 1 - k, 1) * streams * (N.inputs + N.sensors)
        coming = tl.load(given + given_at, is_given, 0.0)
        signals = tl.where(column == 0, 1.0, tl.where(is_input, sample, 0.0))
        seen = _times(x, of_state, _times(signals, of_signals, nothing))
        learned = nothing
        if LAYERS:
            learned = seen
            for i in tl.static_range(LAYERS):
                learned = _times(learned, layers[i][0], nothing + layers[i][1])
                if i + 1 < LAYERS:
                    learned = _over(learned, 1 + tl.exp2(-1.442695041 * learned))
        if FACTORS:
            terms = _factor(seen, *factors[0], N.degree, N.has_signs)
            if FACTORS == 2:
                terms *= _factor(seen, *factors[1], N.degree, N.has_signs)
            learned = _times(terms, coefficients, learned)
        prediction = seen + learned
        tl.store(predicted + (stream * N.outputs + output), prediction, is_live & is_output)
        predicted += streams * N.outputs
        error = sample - prediction
        signals = tl.where(output < 0, signals + learned, tl.where(is_sensor & (error == error), error, 0.0))
        if TRACED:
            row = trace + stream * traced_width
            tl.store(row + place, x, is_state)
            traced_at = N.states + tl.where(is_sensor, first_error + output, column)
            tl.store(row + traced_at, signals, is_live & ((column < first_error) | is_sensor))
            tl.store(row + (traced_width - N.features + column), seen, is_live & (column < N.features))
            trace += streams * traced_width
        first, second = tl.split(tl.reshape(x, (BLOCK, S // 2, 2)))
        # The tensor cores round towards zero, so the state is added outside them.
        pushed = _times(signals, drive, tl.zeros((BLOCK, S), tl.float32))
        x = x * own + (tl.reshape(tl.join(second, first), (BLOCK, S)) * partner + pushed)
    tl.store(state + stream * N.states + place, x, is_state)
