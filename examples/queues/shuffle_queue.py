"""Ten times, takes a random number from a queue and puts it back one larger."""

import numpy as np

import feedline as fl

queue = fl.RandomShuffleQueue(capacity=4, min_after_dequeue=2, dtypes="int32")
queue.enqueue_many(np.array([0, 10, 6, 8]))
for _ in range(10):
    x = queue.dequeue()
    print(x)
    queue.enqueue(x + 1)
queue.close()
print("left:", sum(queue))
