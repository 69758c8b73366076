import numpy as np

from twin.models.diagnosis.ledger import Ledger


def test_a_year_of_rows_stays_small_and_keeps_its_sums_and_the_onset():
    def rows(starts, length):
        return Ledger(starts, starts + length, np.ones((len(starts), 2, 3)), np.ones((len(starts), 5)))

    length, ledger = 256 * 65_536, rows(np.zeros(0, int), 0)
    onset = 1234 * length
    for first in range(0, 3840, 32):
        ledger = Ledger.joined(ledger, rows(length * np.arange(first, first + 32), length)).thinned(
            256, onset
        )
    assert len(ledger) < 70 and ledger.blocks == 3840 and (ledger.pull == 3840).all()
    assert onset in ledger.starts and ledger.ends[-1] - ledger.starts[-1] == length
