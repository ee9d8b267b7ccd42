from tests.support.stores import *  # noqa: F403 - fixtures
