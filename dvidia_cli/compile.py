"""dvidia compile"""

from dvidia_cli.terminal import say


def compile() -> None:
    """Compile the simulation kernel now, so that the first run does not wait for it."""
    from dvidia_sim.kernel.cache import cache_folder
    from dvidia_sim.warm_up import warm_up

    warm_up()
    if folder := cache_folder():
        say(f"The kernel is compiled, and kept in {folder}.")
