pytest_plugins = ["refute.fixtures.plugin"]
