"""Keeps channels in step that have neither counter nor time, by the order in which their messages come."""

from twin.wire.tracks import Track

_TRUSTED_ROUNDS = 32


class Turns:
    """A publisher that sends its channels strictly in turn shows a lost message by a skipped turn."""

    def __init__(self) -> None:
        self._last: int | None = None
        self._in_turn: float = 0
        self._places: dict[int, int] = {}

    def place(self, tracks: list[Track], track: Track, begun: bool) -> int:
        """The index of that track's next reading."""
        if len(self._places) != len(tracks):
            self._places = {id(each): place for place, each in enumerate(tracks)}
        last, self._last = self._last, self._places[id(track)]
        if last is None or (track.next is None and not begun):
            return track.next or 0
        if track.next is None or track.stopped:
            return (tracks[last].next or 0) - (last < self._last)
        between = (tracks[last + 1 :] + tracks)[: (self._last - last - 1) % len(tracks)]
        if not (skipped := [each for each in between if not each.stopped]):
            self._in_turn += 1
        elif self._in_turn >= _TRUSTED_ROUNDS * len(tracks):
            self._in_turn = _TRUSTED_ROUNDS * len(tracks) - len(tracks)
            for each in skipped:
                each.next = (each.next or 0) + each.samples
        else:
            self._in_turn = -float("inf")
        return track.next
