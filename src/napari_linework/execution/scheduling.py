"""Run blocks, planes or files on dask: on its threads, or on a cluster if a client is active."""

import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

Item = TypeVar("Item")
_BATCH = 128  # tasks in one graph, so that a long series needs no more memory than a short one


def active_client() -> Any:
    """The current dask.distributed client, or None. Inside one of its tasks there is none."""
    distributed = sys.modules.get("distributed")
    if distributed is None:
        return None
    try:
        distributed.get_worker()
    except ValueError:
        try:
            return distributed.default_client()
        except ValueError:
            pass
    return None


def run_each(
    work: Callable[..., Any],
    items: Sequence[Item],
    arguments: Callable[[Item], tuple[Any, ...]],
    threads: int,
    done: Callable[[Item, Any], None],
) -> None:
    """Call ``work(*arguments(item))`` for each item, and `done` in this thread as each ends.

    Dask arrays among the arguments are computed first, where the task runs. `done` may raise to
    stop the rest.
    """
    import dask  # slow to import, and a single plane does not need it

    client = active_client()
    for first in range(0, len(items), _BATCH):
        batch = items[first : first + _BATCH]
        tasks = [dask.delayed(work)(*map(_whole, arguments(item))) for item in batch]
        if client is None:
            _on_threads(tasks, batch, threads, done)
        else:
            _on_cluster(client, tasks, batch, done)


def _whole(argument: Any) -> Any:
    """Keep dask from taking an argument apart in search of its own collections."""
    import dask

    return argument if dask.is_dask_collection(argument) else dask.delayed(argument, traverse=False)


def _on_threads(tasks: list[Any], items: Sequence[Item], threads: int, done: Callable) -> None:
    from concurrent.futures import ThreadPoolExecutor

    import dask

    item_of = {task.key: item for task, item in zip(tasks, items, strict=True)}

    def after_task(key: Any, result: Any, *_: Any) -> None:
        if key in item_of:
            done(item_of[key], result)

    # Dask's own pools outlive the run, one for each thread that ever called it.
    with ThreadPoolExecutor(threads, thread_name_prefix="linework-task") as pool:
        callbacks = [(None, None, None, after_task, None)]
        dask.compute(
            *tasks, scheduler="threads", pool=pool, optimize_graph=False, callbacks=callbacks
        )


def _on_cluster(client: Any, tasks: list[Any], items: Sequence[Item], done: Callable) -> None:
    from distributed import as_completed

    futures = client.compute(tasks)
    item_of = {future.key: item for future, item in zip(futures, items, strict=True)}
    try:
        for future in as_completed(futures):
            done(item_of[future.key], future.result())
    finally:
        client.cancel(futures)
