"""How the Flax systems compile: for repeatable results, and with a cache that spares new workers the work."""

from collections.abc import Callable
from typing import Any

import jax

from callmark import cache_folder

_SHORTEST_CACHED_COMPILE_SECONDS = 0.05


def use_compilation_cache() -> None:
    """Store compiled programs in callmark's cache folder, unless JAX already has a folder for them."""
    if jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", str(cache_folder("jax")))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", _SHORTEST_CACHED_COMPILE_SECONDS)


def repeatable_jit(function: Callable[..., Any], donate_argnums: int | None = None) -> Any:
    """`jax.jit`, without the atomic sums and timed choices of kernel that make a GPU's results vary."""
    options = {"xla_gpu_deterministic_ops": True}
    return jax.jit(function, donate_argnums=donate_argnums, compiler_options=options)
