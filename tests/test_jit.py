import subprocess
import sys

HELPER = "from twin.compute.lanes import inlined\n\n@inlined\ndef scaled(x):\n    return {} * x\n"
CALLER = """
from helper import scaled
from twin.compute.jit import compiled

@compiled()
def answer():
    return scaled(7)

print(answer(), sum(answer.stats.cache_hits.values()))
"""


def test_cached_code_is_kept_until_a_function_that_it_calls_changes(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    printed = []
    for factor in (2, 2, 3):
        (tmp_path / "helper.py").write_text(HELPER.format(factor))
        command = [sys.executable, "-B", tmp_path / "caller.py"]
        printed.append(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    assert printed == [["14", "0"], ["14", "1"], ["21", "0"]]
