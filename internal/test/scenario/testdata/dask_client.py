"""A Dask client that does what each line of its input says, and answers with one line."""
import os
import sys
import time

from distributed import Client

client, scattered = None, None


def workers(n):
    while len(client.nthreads()) != n:
        time.sleep(0.1)
    return sorted(client.run(os.getpid).values())


for line in sys.stdin:
    match line.split():
        case ["connect", address]:
            client = Client(address, timeout=120)
            answer = "connected"
        case ["close"]:
            client.close()
            answer = "closed"
        case ["workers", n]:
            answer = len(workers(int(n)))
        case ["pids", n]:
            answer = client.run_on_scheduler(os.getpid), workers(int(n))
        case ["compute"]:
            answer = client.submit(sum, client.map(lambda n: n * n, range(100))).result()
        case ["scatter"]:
            # Nothing could compute these again. The answer is how many workers hold some.
            scattered = client.scatter(list(range(1000, 1040)), hash=False)
            answer = len({holder for holders in client.who_has(scattered).values() for holder in holders})
        case ["gather"]:
            answer = sum(client.gather(scattered))
    print(answer, flush=True)
