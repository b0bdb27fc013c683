"""Without a file of items there is nothing to study, so a run of all the packs leaves this out."""

import pytest


def pytest_ignore_collect(config: pytest.Config) -> bool | None:
    return None if config.option.refute_items else True
