"""Five threads fill a queue, and stop when the `with` block ends."""

import numpy as np

import feedline as fl

queue = fl.FIFOQueue(100, "float32")
rng = np.random.default_rng()
fl.add_queue_runner(fl.QueueRunner(queue, [lambda: queue.enqueue(rng.normal(size=1))] * 5))

with fl.Coordinator() as coord:
    fl.start_queue_runners(coord)
    for _ in range(3):
        print(queue.dequeue())
