"""A replica that picks its own port, and moves to another when the test says so."""
import http.client, http.server, json, os, signal, socket, sys, threading, time


def discovery(method, path, body=None):
    connection = http.client.HTTPConnection("am")
    connection.sock = socket.socket(socket.AF_UNIX)
    connection.sock.connect(os.environ["YARNAM_DISCOVERY"])
    connection.request(method, path, body)
    reply = connection.getresponse()
    if reply.status >= 300:
        raise RuntimeError(reply.read())
    return reply.read()


def serve():
    server = http.server.HTTPServer((os.environ["NM_HOST"], 0), http.server.SimpleHTTPRequestHandler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    discovery("PUT", "/addresses/own", f":{server.server_port}")


def leave(*_):
    time.sleep(1)  # longer than a node would allow without a grace
    with open("left", "w") as file:
        print(len(json.loads(discovery("GET", "/services/python"))["replicas"]), "ready", file=file)
    sys.exit()


signal.signal(signal.SIGTERM, leave)
os.chdir(sys.argv[1])
serve()
while not os.path.exists("move"):
    time.sleep(0.05)
serve()
signal.pause()
