"""The batch size and the number of steps, which the PKG model and its baselines compute the same way."""

from pkgraph.config import ModelSettings

MIN_BATCH_SIZE = 64
MIN_STEPS_PER_EPOCH = 100  # a small shop gets smaller batches, and repeats its examples
MIN_TASK_FRACTION = 0.1  # the minimum sampling weight of a task, without which a small task would be underfitted


def compute_batch_size(example_count: int, settings: ModelSettings) -> int:
    """Return the batch size for `example_count` training examples, which is at most `settings.batch_size`."""
    return min(settings.batch_size, max(example_count // MIN_STEPS_PER_EPOCH, MIN_BATCH_SIZE))


def limit_step_count(steps_per_epoch: int, batch_size: int, settings: ModelSettings) -> int:
    """Return the number of steps that `settings.epochs` and `settings.max_examples` allow, which is at least 1."""
    return max(min(settings.epochs * steps_per_epoch, settings.max_examples // batch_size), 1)


def compute_step_count(example_count: int, settings: ModelSettings) -> int:
    """Return the maximum number of steps for `example_count` training examples."""
    batch_size = compute_batch_size(example_count, settings)
    return limit_step_count(max(example_count // batch_size, MIN_STEPS_PER_EPOCH), batch_size, settings)
