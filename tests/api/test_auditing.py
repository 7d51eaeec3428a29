import pytest

from graphworth.api.auditing import prepare_audit


@pytest.mark.parametrize(
    ("options", "expected_command"),
    [
        ({"guards": True, "seed": 1}, "graphworth audit digits --seed 1"),
        ({"guards": False}, None),
        ({"min_class_rows": 12}, None),
    ],
)
def test_command_is_recorded_only_if_every_option_has_a_flag(options, expected_command):
    assert prepare_audit("digits", **options).command == expected_command
