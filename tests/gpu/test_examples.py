"""Each example's wasteful version fires its rule, and its mended version does not."""

import pytest
from nvcc_programs import EXAMPLE_OPTIONS, ROOT

EXAMPLES = sorted(
    path.stem for path in (ROOT / "examples").glob("*.cu") if "mended" in path.read_text()
)


@pytest.mark.parametrize("name", EXAMPLES)
def test_rule_fires_only_before_the_fix(nvcc, profile, name):
    rule, options = name.replace("_", "-"), EXAMPLE_OPTIONS.get(name, [])
    runs = [profile(*options, nvcc(f"examples/{name}.cu"), way) for way in ("wasteful", "mended")]
    assert runs[0].stdout.split()[:2] == runs[1].stdout.split()[:2]
    assert [rule in [finding["rule"] for finding in run.process["findings"]] for run in runs] == [
        True,
        False,
    ]
