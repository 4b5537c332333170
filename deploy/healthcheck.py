"""`healthcheck.py PORT PATH` exits 0 on a 200. The images have no curl."""

import sys
from http.client import HTTPConnection

if __name__ == "__main__":
    connection = HTTPConnection("127.0.0.1", int(sys.argv[1]), timeout=4)
    try:
        connection.request("GET", sys.argv[2])
        status = connection.getresponse().status
    except OSError as error:
        sys.exit(str(error))
    sys.exit(0 if status == 200 else f"HTTP {status}")
