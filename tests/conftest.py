import contextlib

import jax
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

VERDICTS = ("claims", "checks", "release")  # these folders run the machine code that users run


@pytest.fixture(autouse=True, scope="module")
def _optimisation(request):
    """The other tests are small, so their time is compile time. They ask XLA for less."""
    is_as_users_run = request.path.parent.name in VERDICTS
    if jax.config.read("jax_disable_most_optimizations") == is_as_users_run:
        jax.config.update("jax_disable_most_optimizations", not is_as_users_run)
        jax.clear_caches()


@pytest.fixture
def x64():
    with jax.enable_x64(True):
        yield


@pytest.fixture(scope="session")
def mnist(pytestconfig):
    """The folder of MNIST's IDX files, which the repository does not hold."""
    folder = pytestconfig.rootpath.parent / "shared" / "mnist"
    if not folder.is_dir():
        pytest.skip(f"MNIST is not at {folder}")
    return folder


@pytest.fixture
def compilations():
    """`with compilations() as count:` counts XLA's compilations, read as `count()`."""

    @contextlib.contextmanager
    def counting():
        events = []

        def listen(event, duration, **_):
            events.append(event == "/jax/core/compile/backend_compile_duration")

        jax.monitoring.register_event_duration_secs_listener(listen)
        try:
            jax.jit(lambda: 0)()
            assert sum(events) == 1, "JAX has renamed the event, so nothing would be counted"
            yield lambda: sum(events) - 1
        finally:
            jax.monitoring.unregister_event_duration_listener(listen)

    return counting
