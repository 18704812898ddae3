"""`tf.train.queue_runner`."""

from feedline.compat.v1._names import refuse_other_names
from feedline.compat.v1._runners import QueueRunner, add_queue_runner, start_queue_runners

__all__ = ["QueueRunner", "add_queue_runner", "start_queue_runners"]

__getattr__ = refuse_other_names("tf.train.queue_runner")
