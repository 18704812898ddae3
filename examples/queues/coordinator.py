"""Five threads work until one of them asks all to stop."""

import random
import threading

import feedline as fl


def work():
    with coord.stop_on_exception():
        while not coord.wait_for_stop(0.01):
            if random.random() < 0.1:
                coord.request_stop()


threads = [threading.Thread(target=work) for _ in range(5)]
with fl.Coordinator() as coord:
    for thread in threads:
        coord.register_thread(thread)
        thread.start()
    coord.wait_for_stop()
print("stopped:", sum(not thread.is_alive() for thread in threads))
